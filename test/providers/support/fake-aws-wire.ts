import { createHash, createHmac, randomUUID } from 'node:crypto';
import type { FakeReply, FakeRequest } from './fake-cloud.js';

const XML = { 'content-type': 'text/xml' };

export function ec2Error(status: number, code: string, message: string): FakeReply {
  const error = `<Error><Code>${code}</Code><Message>${message}</Message></Error>`;
  return {
    status,
    headers: XML,
    body: `<Response><Errors>${error}</Errors><RequestID>${randomUUID()}</RequestID></Response>`,
  };
}

export function stsError(status: number, code: string, message: string): FakeReply {
  const error = `<Error><Type>Sender</Type><Code>${code}</Code><Message>${message}</Message></Error>`;
  return { status, headers: XML, body: `<ErrorResponse>${error}</ErrorResponse>` };
}

export function reservationsReply(reservations: string[], nextToken?: string): FakeReply {
  const fields = `<reservationSet>${reservations.join('')}</reservationSet>${nextToken ? `<nextToken>${nextToken}</nextToken>` : ''}`;
  return { status: 200, headers: XML, body: `<DescribeInstancesResponse>${fields}</DescribeInstancesResponse>` };
}

/** The text of the first element with this name. */
export function textOf(xml: string, name: string) {
  return new RegExp(`<${name}>([^<]*)</${name}>`).exec(xml)?.[1] ?? '';
}

/** The outermost `item` elements. */
export function itemsOf(xml: string) {
  const items: string[] = [];
  let [depth, start] = [0, 0];
  for (const { 0: tag, index } of xml.matchAll(/<\/?item>/g)) {
    if (tag === '<item>' && depth++ === 0) start = index;
    if (tag === '</item>' && --depth === 0) items.push(xml.slice(start, index + tag.length));
  }
  return items;
}

/** The values of `Name.1`, `Name.2` and so on. */
export function listOf(fields: URLSearchParams, name: string) {
  return [...fields].flatMap(([field, value]) => (field.startsWith(`${name}.`) ? [value] : []));
}

/** Signature Version 4, over the request as it arrived. moto checks none. */
export function isSignedWith(secret: string, { method, url, headers, text }: FakeRequest) {
  const [, scope = '', names = '', signature] =
    /Credential=\w+\/(\S+), SignedHeaders=(\S+), Signature=(\w+)/.exec(headers.authorization ?? '') ?? [];
  const hash = (value: string) => createHash('sha256').update(value).digest('hex');
  const sign = (key: Buffer, value: string) => createHmac('sha256', key).update(value).digest();
  const lines = names.split(';').map((name) => `${name}:${headers[name]}`);
  const canonical = [method, url.pathname, '', ...lines, '', names, hash(text)].join('\n');
  const key = scope.split('/').reduce(sign, Buffer.from(`AWS4${secret}`));
  return (
    sign(key, ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, hash(canonical)].join('\n')).toString('hex') ===
    signature
  );
}
