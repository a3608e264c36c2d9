/**
 * The first process of a local instance: it runs the Cloud's boot script once, then becomes the agent, whose command
 * line is in "$@". It writes its own pid, so an operator that dies just after starting it leaves no unknown process,
 * and a second copy finds the file and leaves.
 */
export const INIT_SCRIPT = `set -C
echo $$ >pid || exit 0
set +C
if [ -e boot-script ]; then
  ./boot-script 2>boot.stderr || { echo $? >boot.failed; exit 1; }
  mv boot-script boot-script.done
fi
exec "$@"
`;

export function asExecutable(bootScript: string): string {
  const text = bootScript.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');
  return text.startsWith('#!') ? text : `#!/bin/sh\n${text}`;
}
