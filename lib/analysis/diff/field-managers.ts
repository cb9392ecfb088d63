import { qualifiedName } from '../../engine/cluster/workloads/pods.js';
import type { Author, Cause, ConfigurationChange } from '../../model/findings/cause.js';
import { fieldsOf } from '../../model/snapshot/files/listing.js';
import { definitionOf, PART_NAMES } from '../../model/snapshot/parts.js';
import type { Metadata } from '../../model/snapshot/schemas/metadata.js';
import type { Snapshot } from '../../model/snapshot/snapshot.js';
import { derived, indexBy, sortBy } from '../../util/collections.js';
import { clip } from '../../util/escape.js';

/** The API server's own limit, which a snapshot made by hand need not keep. */
const MAX_NAME_LENGTH = 128;

const metadataByName = derived((items: readonly unknown[]) =>
  indexBy(
    items.map((item) => fieldsOf(item).metadata as Metadata),
    qualifiedName,
  ),
);

/** Of the object called `Kind namespace/name`. */
function metadataOf({ parts }: Snapshot, label: string): Metadata | undefined {
  const [kind, name = ''] = label.split(' ');
  return PART_NAMES.filter((part) => definitionOf(part).resource?.kind === kind)
    .map((part) => metadataByName(parts[part].items).get(name))
    .find((metadata) => metadata !== undefined);
}

/** Undefined when the snapshot has no managers for it, as kubectl leaves them out unless asked. */
export function lastWriterOf(
  snapshot: Snapshot,
  label: string,
  isNews: (manager: string, at: string) => boolean,
): Author | undefined {
  const writers = metadataOf(snapshot, label)?.writers;
  if (!writers) return undefined;
  const recent = Object.entries(writers).filter(([manager, at]) => isNews(manager, at));
  const [manager, at] = sortBy(recent, ([, time]) => time).at(-1) ?? [];
  // Whoever only takes a field away leaves no entry.
  if (manager === undefined || at === undefined) return { source: 'field-manager', status: 'not-found' };
  const [status, note] = recent.length > 1 ? (['probable', 'others wrote to it too'] as const) : (['found'] as const);
  return {
    source: 'field-manager',
    status,
    identity: clip(manager, MAX_NAME_LENGTH),
    at: clip(at, MAX_NAME_LENGTH),
    note,
  };
}

/** Names, for each Kubernetes object in a cause, the field manager that wrote to it between the two snapshots. */
export function withFieldManagers(cause: Cause, old: Snapshot, current: Snapshot): Cause {
  const withAuthor = (change: ConfigurationChange): ConfigurationChange => {
    const earlier = metadataOf(old, change.resource);
    const isNews = (manager: string, at: string): boolean =>
      earlier?.writers
        ? new Map(Object.entries(earlier.writers)).get(manager) !== at
        : !earlier || Date.parse(at) >= Date.parse(old.collectedAt ?? '');
    const author = lastWriterOf(current, change.resource, isNews);
    return author ? { ...change, author } : change;
  };
  return { ...cause, changes: cause.changes.map(withAuthor) };
}
