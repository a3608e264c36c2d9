import { expect, test } from 'vitest';
import { scrubber } from '../../src/controllers/cloud/scrub.js';
import { plain, steady } from '../../src/controllers/verdict.js';

test.each([
  ['quota (RequestId: abc-1)', 'quota (RequestId: xyz-2)'],
  ['no room (req-1a)', 'no room (req-2b)'],
  ['i-0123456789abcdef0 failed at 2027-01-02T03:04:05.678Z', 'i-0fedcba9876543210 failed at 2027-01-02T03:09:00.1Z'],
  ['op 1b4e28ba-2fa1-11d2-883f-0016d3cca427', 'op 6fa459ea-ee8a-3ca4-894e-db77e160355e'],
])('"%s" has the same cause as "%s"', (first, second) => expect(steady(first, second)).toBe(first));

test.each([
  ['no room in us-east-1a', 'no room in us-east-1b'],
  ['exit code 1', 'exit code 2'],
  ['limit of 20', 'limit of 32'],
])('"%s" has another cause than "%s"', (first, second) => expect(steady(first, second)).toBe(second));

test('a message is one bounded line, with nothing in it for a terminal to obey', () => {
  expect(plain('\x1b]0;title\x07\x1b[2Jone\r\ntwo\x9b\x00 \ud800')).toBe('one | two   \ufffd');
  expect(plain('x'.repeat(100_000))).toHaveLength(4096);
});

test('a secret from inside a credentials file is taken out, however it is quoted', () => {
  const secret = 'Zx9/very+secret=value';
  const scrub = scrubber({ 'clouds.yaml': `auth:\n  region: eu\n  secret: "${secret}"\n` });
  const quoted = [secret, encodeURIComponent(secret), btoa(`a:${secret}`), btoa(`ab:${secret}`)];
  expect(scrub(`region eu refused ${quoted.join(' and ')}.`)).toBe(
    `region eu refused ${quoted.map(() => '[redacted]').join(' and ')}.`,
  );
});
