import { withoutWebhookText } from '../model/snapshot/error-text.js';
import { definitionOf, type ItemOf, type PartName } from '../model/snapshot/parts.js';
import { createFieldFilter, type FieldFilter, type Part, type Snapshot, setPart } from '../model/snapshot/snapshot.js';
import { remember } from '../util/collections.js';
import { messageOf } from '../util/errors.js';
import { describeFailure, type Failure, safeLine } from './failures.js';

interface Entry {
  items: Map<string, unknown>;
  failure?: Failure;
}

/** Gathers the items and failures of many reads into parts, and derives each part's status from them. */
export class Recorder {
  readonly #entries = new Map<PartName, Entry>();
  readonly #filters = new Map<PartName, FieldFilter<PartName>>();

  /** Cuts a page to the allow-list and keeps the first copy of each item. One malformed item costs only itself. */
  add(name: PartName, rawItems: Iterable<unknown> = []): void {
    const { keyOf } = definitionOf(name);
    const { items } = this.#entry(name);
    const cut = remember(this.#filters, name, () => createFieldFilter(name));
    for (const raw of rawItems) {
      try {
        for (const item of cut([raw])) {
          const key = keyOf(item);
          if (!items.has(key)) items.set(key, item);
        }
      } catch (error) {
        const reason = `left out ${safeLine(messageOf(error).replace(/^item \d+ of (.*?) has/, 'one of $1 with'))}`;
        this.fail(name, { code: 'BadItem', reason, denied: false });
      }
    }
  }

  /** The first failure is the one reported. */
  fail(name: PartName, failure: Failure): void {
    this.#entry(name).failure ??= failure;
  }

  /** Runs one read of a part. A failure marks the part instead of escaping. */
  async attempt(name: PartName, read: () => Promise<void>): Promise<void> {
    this.#entry(name);
    try {
      await read();
    } catch (error) {
      this.fail(name, describeFailure(error));
    }
  }

  /** For a part that is looked up from another: it cannot be whole unless its source is. */
  dependsOn(name: PartName, source: PartName): void {
    const failure = this.failureOf(source);
    if (!failure) return;
    this.fail(name, { ...failure, reason: `needs ${definitionOf(source).label}: ${failure.reason}` });
  }

  /** Forgets a part, so that its listing can start again. */
  clear(name: PartName): void {
    this.#entries.delete(name);
  }

  items<Name extends PartName>(name: Name): ItemOf<Name>[] {
    return [...(this.#entries.get(name)?.items.values() ?? [])] as ItemOf<Name>[];
  }

  has(name: PartName): boolean {
    return this.#entries.has(name);
  }

  failureOf(name: PartName): Failure | undefined {
    return this.#entries.get(name)?.failure;
  }

  get flawless(): boolean {
    return [...this.#entries.values()].every(({ failure }) => !failure);
  }

  /** Takes the other's items, and leaves its failures. */
  absorb(other: Recorder): void {
    for (const name of other.#entries.keys()) this.add(name, other.items(name));
  }

  /** Parts that no read touched stay as they are. */
  writeTo(snapshot: Snapshot): void {
    for (const name of this.#entries.keys()) setPart(snapshot, name, this.#part(name));
  }

  #part<Name extends PartName>(name: Name): Part<ItemOf<Name>> {
    const items = this.items(name);
    const failure = this.failureOf(name);
    if (!failure) return { status: 'complete', items };
    const whenEmpty = failure.denied ? 'denied' : 'failed';
    // A listing of custom resources calls their conversion webhook.
    const reason = withoutWebhookText(failure.reason);
    const { lacks } = failure;
    return { status: items.length > 0 ? 'partial' : whenEmpty, reason, ...(lacks && { lacks }), items };
  }

  #entry(name: PartName): Entry {
    return remember(this.#entries, name, () => ({ items: new Map() }));
  }
}
