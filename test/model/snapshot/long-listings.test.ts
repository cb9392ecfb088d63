import { describe, expect, it } from 'vitest';
import { COMPILE_AFTER, cutItems } from '../../../lib/model/snapshot/snapshot.js';
import { ClusterBuilder } from '../../support/cluster.js';
import { EVERY_FIELD_POD } from '../../support/every-field-pod.js';

const cluster = new ClusterBuilder();
cluster.webhook('default/hook', cluster.nodeGroup('general'));
const SLICE = cluster.objects.find(({ kind }) => kind === 'EndpointSlice');

/** A copy for each field and list item, with that one replaced. */
function withEach(value, replacement): unknown[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) =>
    [replacement, ...withEach(value[key], replacement)].map((inner) =>
      Array.isArray(value) ? value.with(Number(key), inner) : { ...value, [key]: inner },
    ),
  );
}

describe.each([
  ['pods', EVERY_FIELD_POD],
  ['endpointSlices', SLICE],
] as const)('an item far into a listing of %s', (part, whole) => {
  function outcome(item, place: number) {
    try {
      return cutItems(part, [...Array(place).fill(whole), item]).at(-1);
    } catch (error) {
      return error.message.replace(/^item \d+/, '');
    }
  }

  it('is cut as the first is', () => {
    expect(outcome(whole, COMPILE_AFTER)).toStrictEqual(cutItems(part, [whole])[0]);
  });

  it.each([null, 1.5])('is taken or refused as the first is, with %s in any field', (replacement) => {
    const items = withEach(whole, replacement);
    expect(items.map((item) => outcome(item, COMPILE_AFTER))).toStrictEqual(items.map((item) => outcome(item, 0)));
  });
});
