import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { expect, it } from 'vitest';
import { MESSAGES } from '../../lib/collect/kubernetes/protobuf.js';
import { readPage } from '../../lib/collect/kubernetes/reader.js';
import { cutItems } from '../../lib/model/snapshot/snapshot.js';
import { ALLOWED_POD_PATHS } from '../support/every-field-pod.js';
import { PODS, startWorld } from './world.js';

const recorded = JSON.parse(readFileSync(new URL('recorded-pods.json', import.meta.url), 'utf8'));
const LIST = Buffer.from(recorded.protobuf, 'base64');
const read = async (body: Buffer) => [...(await readPage(Readable.from([body]), 'pods')).items];

async function podsFrom(body: Buffer) {
  const { kubernetes, collect } = await startWorld();
  kubernetes.on(PODS, (response) => response.req.headers.accept?.includes('protobuf') && response.end(body));
  return (await collect()).parts.pods;
}

function messagePaths(message: string, parent = ''): string[] {
  return MESSAGES.lookupType(message).fieldsArray.flatMap(({ name, type }) => {
    const path = name === 'inline' ? parent : `${parent}.${name}`;
    const inner = /^[A-Z]/.test(type) && type !== 'Time' ? messagePaths(type, path) : [];
    return name === 'inline' ? inner : [path, ...inner];
  });
}

it("has a number for each field of a pod's allow-list, and for no other", () => {
  expect(messagePaths('Pod').sort()).toEqual(ALLOWED_POD_PATHS);
});

it("asks for pods as protobuf, and keeps what it would of a real server's JSON", async () => {
  const items = cutItems('pods', recorded.json.items);
  expect(items).toMatchObject([{ metadata: { deletionTimestamp: expect.any(String) } }]);
  expect(await podsFrom(LIST)).toEqual({ status: 'complete', items });
});

it('reads a pod with a byte that is not UTF-8, as JSON would give it', async () => {
  const { dnsPolicy } = recorded.json.items[0].spec;
  const at = LIST.indexOf(dnsPolicy);
  expect(await podsFrom(Buffer.from(LIST).fill(0xff, at, at + 1))).toMatchObject({
    status: 'complete',
    items: [{ spec: { dnsPolicy: `\ufffd${dnsPolicy.slice(1)}` } }],
  });
});

it('says that it left out a pod that is damaged', async () => {
  const length = LIST.indexOf(recorded.json.items[0].spec.dnsPolicy) - 1;
  expect(await podsFrom(Buffer.from(LIST).fill(0xff, length, length + 3))).toMatchObject({
    status: 'failed',
    reason: expect.stringContaining('left out one of Pods'),
  });
});

it("gives the server's own words for a refusal", async () => {
  const { kubernetes, collect } = await startWorld();
  kubernetes.on(PODS, (response) => response.writeHead(400).end(Buffer.from(recorded.refusal, 'base64')));
  expect((await collect()).parts.pods.reason).toMatch(/^the API server answered HTTP 400: invalid continue token/);
});

it('never takes a list that is cut off for a shorter one', async () => {
  // The envelope ends in two empty fields of two bytes each.
  for (let length = 0; length < LIST.length - 4; length++) {
    await expect(read(LIST.subarray(0, length))).rejects.toMatchObject({ code: 'BadReply' });
  }
});

it('fails only with its own error, whichever byte is damaged', async () => {
  const codes = new Set<unknown>();
  for (let at = 0; at < LIST.length; at++) {
    await read(Buffer.from(LIST).fill(0xff, at, at + 1)).catch((error) => codes.add(error.code));
  }
  expect([...codes]).toEqual(['BadReply']);
});
