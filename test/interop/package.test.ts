import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath, packageVersion } from '../../src/operator/package-files.js';
import { startDev } from '../support/dev.js';
import { run } from '../support/run.js';
import { scratchFolder } from '../support/scratch.js';
import { succeeds } from '../support/verbs.js';

const CONTROLLER = `import { isReady, watchModel } from 'billet';

for await (const event of watchModel({ namespace: 'default' })) {
  if (event.type === 'synced') break;
  if (event.type === 'change' && event.kind === 'unit') console.log(event.entity.workload.message, isReady(event.entity));
}
`;

test('the packed package, with none of the development tools, runs the example and serves a typed controller', async () => {
  const cwd = scratchFolder();
  const env = { ...process.env, KUBECONFIG: join(cwd, '.billet/kubeconfig') };
  const succeed = async (program: string, ...args: string[]) =>
    (await succeeds(run(program, args, { cwd, env }))).stdout;
  writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
  await succeed('npm', 'pack', packagePath('.'));
  await succeed('npm', 'install', '--no-audit', `./billet-${packageVersion()}.tgz`, '@types/node@26');

  const billet = join(cwd, 'node_modules/.bin/billet');
  await startDev(billet, ['dev', '-f', 'node_modules/billet/examples/hello.yaml'], cwd);
  expect(await succeed(billet, 'status')).toMatch(/hello\/0\* +active +idle/);

  writeFileSync(join(cwd, 'controller.ts'), CONTROLLER);
  const flags = ['--strict', '--module', 'nodenext', '--types', 'node'];
  await succeed(packagePath('node_modules/.bin/tsc'), ...flags, 'controller.ts');
  expect(await succeed(process.execPath, 'controller.js')).toBe('Hello from hello/0 true\n');
});
