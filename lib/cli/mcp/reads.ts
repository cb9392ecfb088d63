// What the MCP server has read, kept for the next questions.

import type { Report } from '../../model/findings/types.js';
import { dataServiceOf } from '../../model/snapshot/data-hosts.js';
import { InputError } from '../../util/errors.js';
import { auditSources } from '../audit-run.js';
import { settingsFor } from '../settings.js';
import { forEachSnapshot, type SourceFlags } from '../sources.js';
import { isNamed, leftOutOf, nameIn, type Read, type Selection, type ServerFlags } from './selection.js';

/** When the facts behind a reply were true. Null for files that do not say. */
export interface Age {
  source: 'live' | 'snapshot' | 'deployment';
  collectedAt: string | null;
  ageSeconds: number | null;
}

interface Dated<Result> {
  result: Result;
  age: Age;
}

interface Kept {
  reading: Promise<Read>;
  /** A live read looks up only the databases that the cluster or a question names, so a new one needs a new read. */
  hosts: string[];
}

export const KEEP_MINUTES = 5;
const ALL = '';

function noSuchCluster({ cluster }: Selection): InputError {
  const which = cluster === undefined ? 'No cluster' : `No cluster ${cluster}`;
  return new InputError(`${which} is within this server's flags. Call audit with no cluster to list those that are.`);
}

export class Reads {
  readonly #flags: ServerFlags;
  readonly #kept = new Map<string, Kept>();
  readonly #source: Age['source'];

  constructor(flags: ServerFlags) {
    this.#flags = flags;
    this.#source = flags.stack !== undefined ? 'deployment' : flags.snapshot ? 'snapshot' : 'live';
  }

  /** Runs one of the command line's own functions, with flags by which it reads through what is kept. */
  async through<Result>(selection: Selection, run: (flags: SourceFlags) => Promise<Result>): Promise<Dated<Result>> {
    let times: (string | null)[] = [];
    const read: SourceFlags['read'] = async (use, destinations) => {
      const { clusters: all, ...leftOut } = await this.#read(selection, destinations);
      const clusters = all.filter(([snapshot]) => isNamed(snapshot, selection.cluster));
      const { gaps, excluded } = leftOutOf(leftOut, selection.cluster, clusters.length > 0);
      if (clusters.length === 0 && gaps.length === 0) throw noSuchCluster(selection);
      times = clusters.map(([{ collectedAt }]) => collectedAt);
      for (const cluster of clusters) await use(...cluster);
      return { gaps, excluded };
    };
    const result = await run({ ...this.#flags, read });
    return { result, age: this.#age(times) };
  }

  /** A deployment's own report has what a new audit would lack: its owners, suppressions and what changed. */
  async report(selection: Selection): Promise<Dated<Report>> {
    const { stack } = this.#flags;
    if (stack === undefined) return this.through(selection, auditSources);
    const { lastReport } = await import('./deployment.js');
    const report = await lastReport({ ...this.#flags, stack }, selection.cluster);
    if (report.clusters.length === 0 && report.gaps.length === 0) throw noSuchCluster(selection);
    return { result: report, age: this.#age(report.clusters.map(({ observedAt }) => observedAt)) };
  }

  /** Of several clusters, that of the oldest. */
  #age(times: (string | null)[]): Age {
    const [collectedAt = null] = times.includes(null) ? [] : times.toSorted();
    const ageSeconds = collectedAt === null ? null : Math.round((Date.now() - Date.parse(collectedAt)) / 1000);
    return { source: this.#source, collectedAt, ageSeconds };
  }

  async #read({ cluster, refresh }: Selection, destinations: readonly string[] = []): Promise<Read> {
    if (refresh) this.#kept.clear();
    const name = cluster === undefined ? ALL : nameIn(cluster);
    const { snapshot, kubeconfig, cluster: allowed } = this.#flags;
    if (name !== ALL && allowed && !allowed.includes(name)) throw noSuchCluster({ cluster });
    // Files and a kubeconfig are read whole, whichever cluster is asked for.
    const key = snapshot || kubeconfig ? ALL : name;
    const hosts = this.#source === 'live' ? destinations.filter(dataServiceOf) : [];
    const kept = this.#kept.get(key) ?? this.#kept.get(ALL);
    if (kept && hosts.every((host) => kept.hosts.includes(host))) return kept.reading;

    hosts.push(...(kept?.hosts ?? []));
    const reading = this.#fetch(key === ALL ? undefined : key, hosts);
    const forget = (): void => {
      if (this.#kept.get(key)?.reading === reading) this.#kept.delete(key);
    };
    this.#kept.set(key, { reading, hosts });
    // After a read that got nothing, the user signs in again and asks again.
    reading.then(
      ({ clusters }) => (clusters.length > 0 ? setTimeout(forget, KEEP_MINUTES * 60_000).unref() : forget()),
      forget,
    );
    return reading;
  }

  async #fetch(name: string | undefined, destinations: string[]): Promise<Read> {
    const { stack } = this.#flags;
    if (stack !== undefined) return (await import('./deployment.js')).lastSnapshots({ ...this.#flags, stack }, name);
    const flags = { ...this.#flags, destinations, ...(name !== undefined && { cluster: [name] }) };
    const clusters: Read['clusters'] = [];
    const leftOut = await forEachSnapshot(flags, settingsFor(flags), (...cluster) => void clusters.push(cluster));
    return { ...leftOut, clusters };
  }
}
