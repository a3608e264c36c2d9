import { execFile } from 'node:child_process';

export interface Result {
  code: number;
  stdout: string;
  stderr: string;
}

/** Runs a program to its end. A non-zero exit is a result, not an error. */
export function run(
  program: string,
  args: string[],
  options: { input?: string; cwd?: string; env?: NodeJS.ProcessEnv } = {},
) {
  return new Promise<Result>((resolve) => {
    const { input, ...rest } = options;
    const child = execFile(program, args, { maxBuffer: 2 ** 28, ...rest }, (error, stdout, stderr) =>
      resolve({ code: error ? Number(error.code ?? 1) : 0, stdout, stderr }),
    );
    child.stdin?.on('error', () => {}).end(input);
  });
}
