import pMap from 'p-map';
import type { CollectSettings } from '../../model/config/schema.js';
import { definitionOf, PART_NAMES, PARTS, type PartName } from '../../model/snapshot/parts.js';
import { otherPolicyDefinitions } from '../../model/snapshot/policy-kinds.js';
import type { MetricSample } from '../../model/snapshot/schemas/observations.js';
import { InputError } from '../../util/errors.js';
import { describeFailure, type Failure } from '../failures.js';
import { Recorder } from '../recorder.js';
import type { Routing } from '../routing.js';
import { KUBE_LIMITS, type KubeLimits } from './client.js';
import { type Connection, connect, type KubeEndpoint } from './connection.js';
import { listAll, servedResource } from './listing.js';
import { readConfigMaps, readCorefile, readSecrets, wantsSecrets } from './named.js';
import { probeAggregatedApis, sampleMetrics } from './probes.js';
import { KubeReader, LISTED_PARTS } from './reader.js';

export interface KubernetesOptions {
  settings: CollectSettings;
  seenFrom: string;
  earlierSamples?: MetricSample[];
  limits?: Partial<KubeLimits>;
}

/** Most kinds fit in one small page, so the time goes to round trips. */
const LISTINGS_AT_ONCE = 12;
const UNREACHABLE = /^(ETIMEDOUT|ECONN\w+|E(HOST|NET)UNREACH|ENOTFOUND|EAI_AGAIN|ProxyRefused)$/;

/** Marks every Kubernetes part that would have been read with one reason. A handshake that was seen is kept. */
export function failKubernetes(recorder: Recorder, failure: Failure, settings: CollectSettings): void {
  for (const name of PART_NAMES) {
    if (PARTS[name].side !== 'kubernetes' || name === 'webhookHandshakes') continue;
    if (name === 'secrets' && !wantsSecrets(settings)) continue;
    if (name === 'handshakes' && recorder.items(name).length > 0) continue;
    recorder.clear(name);
    recorder.fail(name, failure);
  }
}

function withAdvice(failure: Failure, { advice }: Pick<KubeEndpoint, 'advice'>): Failure {
  if (failure.code === 'Http401')
    return {
      ...failure,
      reason: `the API server refused the credentials (HTTP 401). ${advice.unauthorized}`,
      lacks: advice.lacks?.unauthorized,
    };
  if (!UNREACHABLE.test(failure.code)) return failure;
  return { ...failure, reason: `${failure.reason}. ${advice.unreachable}`, lacks: advice.lacks?.unreachable };
}

function listPart(reader: KubeReader, recorder: Recorder, name: PartName, impatient?: boolean): Promise<void> {
  return recorder.attempt(name, async () => {
    const defined = definitionOf(name).resource;
    const resource = defined?.custom ? servedResource(recorder, defined) : defined;
    if (resource) await listAll(reader, recorder, { name, resource, impatient });
  });
}

/** No ClusterRole can name these beforehand, but an identity that may list them shows which pods they leave alone. */
function listOtherPolicies(reader: KubeReader, recorder: Recorder): Promise<void> {
  return recorder.attempt('otherPolicies', async () => {
    for (const { metadata, spec } of otherPolicyDefinitions(recorder.items('customResourceDefinitions'))) {
      const [plural = ''] = metadata.name.split('.');
      const defined = {
        group: spec.group ?? '',
        version: 'v1',
        kind: spec.names?.kind ?? '',
        plural,
        custom: true as const,
      };
      const resource = servedResource(recorder, defined) ?? defined;
      // A listing that starts again clears its part, so each kind has a recorder of its own.
      const own = new Recorder();
      await listAll(reader, own, { name: 'otherPolicies', resource });
      recorder.absorb(own);
      const failure = own.failureOf('otherPolicies');
      if (failure) recorder.fail('otherPolicies', failure);
    }
  });
}

/** The first listing stands for all: when it gets no answer or a 401, asking again would only be slow. */
async function knock(reader: KubeReader, recorder: Recorder): Promise<Failure | undefined> {
  await listPart(reader, recorder, 'namespaces', true);
  const failure = recorder.failureOf('namespaces');
  const shutOut = failure && (failure.code === 'Http401' || UNREACHABLE.test(failure.code));
  return shutOut && recorder.items('namespaces').length === 0 ? failure : undefined;
}

async function readEverything(reader: KubeReader, recorder: Recorder, options: KubernetesOptions): Promise<void> {
  const listParts = (names: PartName[]): Promise<unknown> =>
    pMap(names, (name) => listPart(reader, recorder, name), { concurrency: LISTINGS_AT_ONCE });
  const isCustom = (name: PartName): boolean => Boolean(definitionOf(name).resource?.custom);
  const readAllButPods = async (): Promise<unknown> => {
    await Promise.all([
      sampleMetrics(reader, recorder),
      listParts(LISTED_PARTS.filter((name) => name !== 'namespaces' && name !== 'pods' && !isCustom(name))),
    ]);
    return Promise.all([
      listParts(LISTED_PARTS.filter(isCustom)),
      listOtherPolicies(reader, recorder),
      readCorefile(reader, recorder),
      probeAggregatedApis(reader, recorder),
    ]);
  };

  recorder.add('metricSamples', options.earlierSamples?.slice(-1));
  // The pages of pods come one after another and take the longest, so they start first and little waits for them.
  await Promise.all([listPart(reader, recorder, 'pods'), readAllButPods()]);
  await Promise.all([
    sampleMetrics(reader, recorder),
    readConfigMaps(reader, recorder),
    readSecrets(reader, recorder, options.settings),
  ]);
}

/** Fills every Kubernetes part but the handshakes, through a reader that is already connected. */
export async function readKubernetes(
  reader: KubeReader,
  endpoint: Pick<KubeEndpoint, 'advice'>,
  recorder: Recorder,
  options: KubernetesOptions,
): Promise<void> {
  const shutOut = await knock(reader, recorder);
  if (shutOut) failKubernetes(recorder, withAdvice(shutOut, endpoint), options.settings);
  else await readEverything(reader, recorder, options);
}

/** Fills every Kubernetes part. Throws only an InputError, for credentials that a kubeconfig cannot give. */
export async function collectKubernetes(
  endpoint: KubeEndpoint,
  transport: Routing,
  recorder: Recorder,
  options: KubernetesOptions,
): Promise<void> {
  const { settings, seenFrom } = options;
  let connection: Connection;
  try {
    connection = await connect(endpoint, transport, (handshake) =>
      recorder.add('handshakes', [{ ...handshake, seenFrom }]),
    );
  } catch (error) {
    if (error instanceof InputError) throw error;
    return failKubernetes(recorder, withAdvice(describeFailure(error), endpoint), settings);
  }
  const reader = new KubeReader(endpoint.server, connection, { ...KUBE_LIMITS, ...options.limits });
  try {
    await readKubernetes(reader, endpoint, recorder, options);
  } finally {
    connection.agent.destroy();
  }
}
