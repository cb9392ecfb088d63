import { Readable } from 'node:stream';
import { expect, it } from 'vitest';
import { readPage } from '../../lib/collect/kubernetes/reader.js';
import { cutItems } from '../../lib/model/snapshot/snapshot.js';

const TIME = '2026-12-01T11:00:00Z';

function object() {
  const managedFields = [{ manager: 'helm', time: TIME, fieldsV1: { 'f:env': { 'k:{"name":"web"}': {} } } }];
  const spec = { containers: [{ name: 'web' }], template: { spec: {} } };
  const metadata = { name: 'web', managedFields, labels: { app: 'web' } };
  return { metadata, spec, involvedObject: {}, message: 'failed calling webhook "a.io": EOF' };
}

const listOf = (...items: object[]) => Buffer.from(JSON.stringify({ metadata: { continue: 'more' }, items }));
const itemsRead = async (part) => [...(await readPage(Readable.from([listOf(object())]), part)).items];

it.each(['pods', 'nodes', 'deployments', 'endpointSlices', 'events'] as const)(
  'loses nothing that is kept of %s',
  async (part) => {
    const items = await itemsRead(part);
    expect(cutItems(part, items)).toEqual(cutItems(part, [object()]));
    expect(items).toHaveLength(1);
  },
);

it("keeps the time of a webhook's last change", async () => {
  const items = await itemsRead('validatingWebhooks');
  expect(cutItems('validatingWebhooks', items)).toMatchObject([{ metadata: { changedAt: TIME } }]);
});

it('refuses a list that ends inside the managed fields', async () => {
  const cutOff = listOf(object()).subarray(0, 100);
  await expect(readPage(Readable.from([cutOff]), 'pods')).rejects.toThrow(/cut off/);
});
