import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { application, charmFrom } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { isAlive } from '../support/processes.js';
import { eventually } from '../support/wait.js';

test('a failed hook shows its name, exit code and last lines of stderr, and is retried by itself', async () => {
  const model = await startModel();
  const install = `[ -e '${model.path('mended')}' ] && exit 0; seq 50 >&2; printf '\\033[31mno disk\\033[0m\\n' >/dev/stderr; exit 7`;
  await model.apply(model.charm({ install }), application('web'));
  const message = 'hook "install" failed with exit code 7: 42 | 43 | 44 | 45 | 46 | 47 | 48 | 49 | 50 | no disk';
  await model.unready('Application', 'web', 'HookFailed', `web/0: ${message}`);
  await eventually(() => expect(model.get('Unit', 'web-0').status.agent).toMatchObject({ state: 'Error', message }));

  model.open('mended');
  expect((await model.ready('Unit', 'web-0')).status.lastFailure).toMatchObject({ reason: 'HookFailed', message });
  await eventually(async () =>
    expect(await model.events()).toContainEqual(
      expect.objectContaining({ type: 'Warning', message, involvedObject: { kind: 'Unit', name: 'web-0' } }),
    ),
  );
});

test('retry runs the failed hook again now, skip-hook counts it as done, and status echoes both', async () => {
  const model = await startModel();
  await model.apply(model.charm({ install: 'exit 1' }), application('web'));
  await model.unready('Unit', 'web-0', 'HookFailed');
  // Four runs take 35 s by backoff alone, and each retry makes the backoff longer.
  for (const attempt of [1, 2, 3, 4, 5, 6]) {
    const runs = model.hooks().length;
    await model.annotate('Unit', 'web-0', 'retry', `try-${attempt}`);
    await eventually(() =>
      expect(model.get('Unit', 'web-0').status).toMatchObject({
        handledRetry: `try-${attempt}`,
        agent: { state: 'Error' },
      }),
    );
    await eventually(() => expect(model.hooks().length).toBeGreaterThan(runs));
  }
  await model.annotate('Unit', 'web-0', 'skip-hook', 'once');
  expect((await model.ready('Unit', 'web-0')).status.handledSkipHook).toBe('once');
  expect(model.hooks('web/0').slice(-3)).toEqual(['install', 'config-changed', 'start']);
});

test('a unit in error takes a corrected config or charm, with no annotation (S11)', async () => {
  const model = await startModel();
  await model.apply(model.charm({ 'config-changed': '[ "$(config-get port)" = 80 ]' }), application('web'));
  await model.unready('Application', 'web', 'HookFailed', 'config-changed');
  await model.patch('Application', 'web', { spec: { config: { port: 80 } } });
  await model.ready('Application', 'web');
  await model.patch('Application', 'web', { spec: { config: { port: 81 } } });
  await model.unready('Application', 'web', 'HookFailed', 'config-changed');
  await model.apply(model.charm());
  await eventually(() => expect(model.hooks('web/0').slice(-2)).toEqual(['upgrade-charm', 'config-changed']));
  await model.ready('Application', 'web');
  expect(model.hooks('web/0').filter((hook) => hook === 'upgrade-charm')).toHaveLength(1);
});

test('a hook that cannot start says why', async () => {
  const model = await startModel();
  await model.apply(
    charmFrom({ files: { 'metadata.yaml': 'name: x', 'hooks/install': '#!/usr/bin/nonesuch\n' } }),
    application('web'),
  );
  await model.unready(
    'Application',
    'web',
    'HookFailed',
    'the interpreter of hooks/install is missing (#!/usr/bin/nonesuch)',
  );
  await model.delete('Application', 'web');
  await model.gone('Application', 'web');
});

test('a daemon that a hook leaves behind holds up nothing, and ends with its instance', async () => {
  const model = await startModel();
  await model.apply(
    model.charm({ start: `setsid sleep 100000 & echo $! >'${model.path('daemon')}'` }),
    application('web'),
  );
  await model.ready('Application', 'web');
  const daemon = Number(model.read('daemon'));
  expect(isAlive(daemon)).toBe(true);
  await model.delete('Application', 'web');
  await eventually(() => expect(model.instances()).toEqual([]));
  expect(isAlive(daemon)).toBe(false);
});

test('hook tools keep text as text, answer calls made at once, and exit as charm libraries expect', async () => {
  const model = await startModel();
  const text = `it's "$(touch pwned)" \`x\` \\n %s é\nsecond line ${'long '.repeat(20_000)}`;
  const options =
    'options: {text: {}, flag: {type: boolean, default: yes}, big: {type: int, default: 9223372036854775807}, word: {default: "on"}, unset: {}}';
  const start = `cd '${model.folder}'
    config-get text >text; config-get --format=json >json; config-get --all --format yaml -o yaml
    { config-get flag; config-get nope --format json; config-get unset; } >small
    for n in $(seq 100); do config-get word >>parallel & done; wait
    status-set --application=False blocked -- -dash; status-get --include-data --format=json >status
    for call in 'status-set error' 'config-get --nope' 'juju-log' 'juju-log --help'; do $call >/dev/null 2>&1; echo $? >>codes; done
    status-set active`;
  await model.apply(model.charm({ start }, { 'config.yaml': options }), application('web', { config: { text } }));
  await model.ready('Application', 'web');

  expect(model.read('text')).toBe(`${text}\n`);
  expect(model.read('json')).toBe(
    `{"big":9223372036854775807,"flag":true,"text":${JSON.stringify(text)},"word":"on"}\n`,
  );
  expect(parse(model.read('yaml'), { version: '1.1', intAsBigInt: true })).toEqual({
    big: 2n ** 63n - 1n,
    flag: true,
    text,
    unset: null,
    word: 'on',
  });
  expect(model.read('small')).toBe('True\nnull\n');
  expect(model.read('parallel')).toBe('on\n'.repeat(100));
  expect(JSON.parse(model.read('status'))).toEqual({ status: 'blocked', message: '-dash', 'status-data': {} });
  expect(model.read('codes')).toBe('2\n2\n2\n0\n');
});
