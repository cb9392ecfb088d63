import { setImmediate } from 'node:timers/promises';
import type { KubernetesResource } from '../../model/snapshot/part-definition.js';
import { definitionOf, type PartName } from '../../model/snapshot/parts.js';
import { describeFailure, ReadError } from '../failures.js';
import type { Recorder } from '../recorder.js';
import { hasStatus } from './exchange.js';
import type { KubeReader, Page } from './reader.js';

export interface Listing {
  name: PartName;
  resource: KubernetesResource;
  impatient?: boolean;
}

const PAGE_SIZE = 500;
/** A CRD carries its whole schema, often hundreds of kilobytes. */
const PAGE_SIZES: Partial<Record<PartName, number>> = { customResourceDefinitions: 100 };
const MAX_RESTARTS = 2;

const APPLY_CLUSTER_ROLE =
  "apply eks-auditor's manifests/cluster-role.yaml with kubectl, and put this identity in the group eks-auditor";

export function forbidden(what: string): ReadError {
  return new ReadError('Forbidden', `not allowed to ${what}; ${APPLY_CLUSTER_ROLE}`, true);
}

export function pageSizeOf(part: PartName): number {
  return PAGE_SIZES[part] ?? PAGE_SIZE;
}

/** Asks for fewer items while the reply is too large. */
async function fetchPage(
  reader: KubeReader,
  listing: Listing,
  limit: number,
  token?: string,
): Promise<Page & { limit: number }> {
  try {
    const { name: part, resource, impatient } = listing;
    return {
      ...(await reader.page({ part, resource, version: resource.version, limit, next: token, impatient })),
      limit,
    };
  } catch (error) {
    if (describeFailure(error).code !== 'TooLarge' || limit === 1) throw error;
    return fetchPage(reader, listing, Math.ceil(limit / 10), token);
  }
}

async function readPages(reader: KubeReader, recorder: Recorder, listing: Listing): Promise<void> {
  const seen = new Set<string>();
  const record = (page: Page): void => {
    recorder.add(listing.name, page.items);
    // Or they would be held until the next page has come.
    page.items = [];
  };
  let page = await fetchPage(reader, listing, pageSizeOf(listing.name));
  while (page.next && !seen.has(page.next) && seen.size + 1 < reader.limits.maxPages) {
    const { next, limit } = page;
    seen.add(next);
    // The server prepares the next page while this one is cut. The pause lets the request leave first.
    const cut = setImmediate(page).then(record);
    page = await fetchPage(reader, listing, limit, next).finally(() => cut);
  }
  record(page);
  if (!page.next) return;
  if (seen.has(page.next)) throw new ReadError('RepeatedToken', 'the API server repeated a page token; run again');
  throw new ReadError('TooManyPages', `stopped at the limit of ${reader.limits.maxPages} pages`);
}

/** Lists one kind across all namespaces into its part. An expired page token starts the listing again. */
export async function listAll(reader: KubeReader, recorder: Recorder, listing: Listing): Promise<void> {
  const { name, resource } = listing;
  for (let restarts = 0; ; restarts++) {
    try {
      return await readPages(reader, recorder, listing);
    } catch (error) {
      if (hasStatus(error, 404) && resource.custom) return;
      if (hasStatus(error, 403)) throw forbidden(`list ${definitionOf(name).label}`);
      if (!hasStatus(error, 410) || restarts === MAX_RESTARTS) throw error;
      recorder.clear(name);
      recorder.add(name, []);
    }
  }
}

/** The version of a custom kind to ask for, or undefined when the CRD list shows that it is not installed. */
export function servedResource(recorder: Recorder, resource: KubernetesResource): KubernetesResource | undefined {
  const crdName = `${resource.plural}.${resource.group}`;
  const crd = recorder.items('customResourceDefinitions').find(({ metadata }) => metadata.name === crdName);
  if (!crd) return recorder.failureOf('customResourceDefinitions') ? resource : undefined;
  const served = crd.spec.versions.filter((version) => version.served !== false);
  const version =
    served.find(({ name }) => name === resource.version) ?? served.find(({ storage }) => storage) ?? served[0];
  return { ...resource, version: version?.name ?? resource.version };
}
