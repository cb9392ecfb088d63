import type { Cluster } from '../../engine/cluster/cluster.js';
import type { ConfigurationChange } from '../../model/findings/cause.js';
import { SnapshotDraft } from '../../model/snapshot/draft.js';
import type { ItemOf, PartName } from '../../model/snapshot/parts.js';

/** One cluster at two times. */
export interface Sides {
  before: Cluster;
  after: Cluster;
}

/** When reverting either of two differences would do, the earlier kind here is blamed: the later one follows from it. */
export const DEPTHS = [
  'coverage',
  'setting',
  'object',
  'interface',
  'presence',
  'readiness',
  'placement',
  'time',
] as const;

/** One way in which the later snapshot differs, and how to take it back. */
export interface Difference extends ConfigurationChange {
  depth: (typeof DEPTHS)[number];
  /** The words by which a finding would name what it touches. */
  names: string[];
  /** It happens all day, so it is named only once it is confirmed. */
  routine?: boolean;
  revert(draft: Draft): void;
}

/** The later snapshot, and its time, while differences are taken back. */
export class Draft extends SnapshotDraft {
  now: Date;

  constructor({ snapshot, now }: Cluster) {
    super(snapshot);
    this.now = now;
  }

  /** Puts the earlier copy back, or takes away an item that had none. */
  restore<Name extends PartName>(name: Name, { key, before }: { key: string; before?: ItemOf<Name> }): void {
    if (before) this.put(name, before);
    else this.remove(name, key);
  }
}
