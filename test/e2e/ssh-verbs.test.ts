import { expect, test } from 'vitest';
import { splitOptions } from '../../src/cli/ssh/openssh.js';
import { cloud, machine } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { refuses, succeeds } from '../support/verbs.js';

const KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIJxEyHoMg24kt9xfk35tRvYted/SOkxXbWJgpwOu6zG';
/** As ssh-keygen prints it. */
const FINGERPRINT = 'SHA256:F5tbWrISdRUHSZ7yBTVIPRaTYKwP5MUkJfNe1JZHC8U';
const OTHER = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIN3rcjBRervGr2vX9Uazs8SKa1Qiy7u4cbiMtXyIuRoK';

test('keys are added to and taken from every Cloud of the model', async () => {
  const model = await startModel();
  await model.apply(cloud({}, 'second'));
  const keysOf = async (name: string) => (await model.fetch('Cloud', name)).spec.authorizedKeys;
  await succeeds(model.billet(['add-ssh-key', `\ufeff# the team\r\n${KEY}\tann@laptop\r\n\r\n${KEY} again\r\n`]));
  await succeeds(model.billet(['add-ssh-key', '--cloud', 'second', `${OTHER} bob`]));
  expect([await keysOf('default'), await keysOf('second')]).toEqual([
    [`${KEY} ann@laptop`],
    [`${KEY} ann@laptop`, `${OTHER} bob`],
  ]);
  const { stdout } = await succeeds(model.billet(['ssh-keys', '--cloud', 'default']));
  expect(stdout).toBe(`Keys used in model: ${model.namespace}\n${FINGERPRINT} (ann@laptop)\n`);

  await Promise.all([
    refuses(model.billet(['add-ssh-key', KEY.slice(0, -8)]), 'not a whole public key'),
    refuses(
      model.billet(['add-ssh-key', '-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaA']),
      /^error: that is a private key;/,
    ),
    refuses(model.billet(['remove-ssh-key', 'bob', 'carol']), 'no key has the fingerprint or comment "carol"'),
  ]);
  await succeeds(model.billet(['remove-ssh-key', FINGERPRINT, 'bob']));
  expect([await keysOf('default'), await keysOf('second')]).toEqual([undefined, undefined]);
});

test('ssh and scp say why there is nothing to log in to', async () => {
  const model = await startModel();
  await model.apply(machine('box'), machine('unmet', { constraints: { cores: 4096 } }));
  await model.ready('Machine', 'box');
  await Promise.all([
    refuses(model.billet(['ssh', 'box', 'true']), 'is a local process, and has no sshd; use billet exec'),
    refuses(model.billet(['ssh', 'unmet']), 'has no address yet'),
    refuses(model.billet(['scp', 'file', 'web/0:']), 'unit "web/0" not found'),
    refuses(model.billet(['scp', 'file', './box:copy']), 'with one on a machine'),
  ]);
});

test("OpenSSH's options are told from a command, and from paths", () => {
  expect(splitOptions('ssh', ['-vi', 'my key', '-L80:x:80', 'ls', '-l', '--', '-i'])).toEqual({
    options: [['-v'], ['-i', 'my key'], ['-L', '80:x:80']],
    words: ['ls', '-l', '--', '-i'],
  });
  expect(splitOptions('scp', ['a', '-rp', '-o', 'Host=a:b', '--', '-b'])).toEqual({
    options: [['-r'], ['-p'], ['-o', 'Host=a:b']],
    words: ['a', '-b'],
  });
  expect(() => splitOptions('ssh', ['-i'])).toThrow('-i of ssh needs a value');
});
