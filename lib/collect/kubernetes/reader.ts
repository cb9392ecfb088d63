import type { KubernetesResource } from '../../model/snapshot/part-definition.js';
import { definitionOf, PART_NAMES, type PartName } from '../../model/snapshot/parts.js';
import type { MetricSample } from '../../model/snapshot/schemas/observations.js';
import { NODE_LEASES } from '../../model/snapshot/schemas/rbac.js';
import { ReadError } from '../failures.js';
import { KubeClient, parseJson, readJson, segment } from './client.js';
import { readBytes } from './exchange.js';
import { readSample } from './metrics.js';
import { decodePods, decodeReply, isProtobuf, PROTOBUF } from './protobuf.js';

export type NamedPart = 'configMaps' | 'corefiles' | 'secrets';

interface PageRequest {
  part: PartName;
  /** The API version, which for a custom kind is the cluster's choice. */
  version: string;
  /** For a part that holds several kinds. */
  resource?: KubernetesResource;
  limit: number;
  next?: string;
  /** Give up at the first timeout. */
  impatient?: boolean;
}

export interface Page {
  /** To be gone through once. */
  items: Iterable<unknown>;
  next?: string;
}

export const LISTED_PARTS = PART_NAMES.filter((name) => {
  const { resource } = definitionOf(name);
  return resource && !resource.byName;
});

const FIELD_SELECTORS: Partial<Record<PartName, string>> = {
  leases: `metadata.namespace!=${NODE_LEASES}`,
  events: 'type=Warning',
};

export async function readPage(chunks: AsyncIterable<Buffer>, part?: PartName): Promise<Page> {
  const body = await readBytes(chunks);
  const isEncoded = part === 'pods' && isProtobuf(body);
  const parsed = isEncoded ? { items: [], ...decodeReply(body, 'PodList') } : parseJson(body.toString());
  const list = parsed as { items?: unknown; metadata?: { continue?: unknown } } | null;
  // Anything but a list must not pass for an empty one.
  if (!Array.isArray(list?.items) && list?.items !== null) throw new ReadError('BadReply', 'the reply is not a list');
  const next = list.metadata?.continue;
  const items = list.items ?? [];
  return {
    items: isEncoded ? decodePods(items) : items,
    next: typeof next === 'string' && next !== '' ? next : undefined,
  };
}

function pathOf({ part, version, resource, limit, next }: PageRequest): string {
  const { group, plural = '' } = resource ?? definitionOf(part).resource ?? {};
  const fieldSelector = FIELD_SELECTORS[part];
  const query = new URLSearchParams({
    limit: String(limit),
    ...(fieldSelector && { fieldSelector }),
    ...(next && { continue: next }),
  });
  return `${group ? `/apis/${segment(group)}` : '/api'}/${segment(version)}/${segment(plural)}?${query}`;
}

/** All that an audit asks of an API server, directly or through a relay. */
export class KubeReader extends KubeClient {
  page(request: PageRequest): Promise<Page> {
    return this.get(pathOf(request), (chunks) => readPage(chunks, request.part), {
      timeouts: request.impatient ? 1 : undefined,
      // Pods are most of a cluster, and protobuf takes the API server a quarter of the CPU time.
      prefer: request.part === 'pods' ? PROTOBUF : undefined,
    });
  }

  object(part: NamedPart, namespace: string, name: string): Promise<unknown> {
    const plural = definitionOf(part).resource?.plural;
    return this.get(`/api/v1/namespaces/${segment(namespace)}/${plural}/${segment(name)}`, readJson);
  }

  metrics(): Promise<MetricSample> {
    return this.get('/metrics', readSample, { attempts: 2, timeouts: 1 });
  }

  /** Resolves when the group's discovery document is served. */
  async discovery(group: string, version: string): Promise<void> {
    const limits = { attempts: 1, totalMs: this.limits.probeMs };
    await this.get(`/apis/${segment(group)}/${segment(version)}`, readBytes, limits);
  }
}
