import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { AuthorizedKey } from '../../src/api/cloud.js';
import { MAX_USER_DATA_BYTES, userData } from '../../src/controllers/instance/user-data.js';
import { createAuthority } from '../../src/gateway/certificates.js';

const { certificate } = await createAuthority('billet gateway CA', new Date());
const boot = {
  gateway: `${'g'.repeat(100)}:17070`,
  caCertificate: certificate,
  machine: `${'n'.repeat(63)}/${'m'.repeat(63)}`,
  joinToken: 't'.repeat(60),
};
const RSA_KEY = `ssh-rsa ${'A'.repeat(544)} someone@example.org`;
const script = (recipe: object) => userData(boot, { joinTimeoutSeconds: 1800, ...recipe });

/** Calls one of the script's functions in place of `main`. */
const call = (name: string, recipe: object) =>
  execFileSync('sh', { input: script(recipe).replace(/main <\/dev\/null\n$/, name), encoding: 'utf8' });

test('the longest boot script and three RSA keys fit, and more is refused with what to do', () => {
  const bootScript = `#!/bin/sh\n${"'".repeat(8182)}`;
  const fitting = script({ bootScript, authorizedKeys: Array(3).fill(RSA_KEY) });
  expect(Buffer.byteLength(fitting)).toBeLessThanOrEqual(MAX_USER_DATA_BYTES);
  expect(() => script({ bootScript, authorizedKeys: Array(9).fill(RSA_KEY) })).toThrow(
    /bootScript and authorizedKeys are \d+ bytes too long .* shorten the script, or remove a key/,
  );
});

test('a boot script and keys reach the machine as the text that they are', async () => {
  const piece = fc.constantFrom('|END', '|', '\n', "'", '"', '$(exit 1)', '`', '\\', 'é', '}', ' ', '$&');
  const text = fc.array(piece, { size: 'medium' }).map((pieces) => pieces.join(''));
  await fc.assert(
    fc.property(text, (body) => {
      const [bootScript, key] = [`#!/bin/sh\n${body}\n`, `ssh-ed25519 AAAA ${body.replaceAll('\n', '')}.`];
      expect(call('script; keys', { bootScript, authorizedKeys: [key] })).toBe(`${bootScript}${key}\n`);
    }),
    { seed: 1, numRuns: 15 },
  );
});

test('a boot script and a key that were saved on Windows read as clean ones', () => {
  const saved = { bootScript: '\uFEFFtrue\r\nfalse\r\n', authorizedKeys: [`${RSA_KEY}\r\n`] };
  expect(script(saved)).toBe(script({ bootScript: 'true\nfalse\n', authorizedKeys: [RSA_KEY] }));
});

test.each([`${RSA_KEY}\n${RSA_KEY}`, `command="x" ${RSA_KEY}`, '-----BEGIN OPENSSH PRIVATE KEY-----', ''])(
  'what is not one public key is refused (%#)',
  (text) => expect(AuthorizedKey.safeParse(text).success).toBe(false),
);
