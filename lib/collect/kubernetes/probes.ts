import pMap from 'p-map';
import type { ApiService } from '../../model/snapshot/schemas/webhooks.js';
import { describeFailure, ReadError } from '../failures.js';
import type { Recorder } from '../recorder.js';
import { hasStatus, StatusError } from './exchange.js';
import { forbidden } from './listing.js';
import type { KubeReader } from './reader.js';

const MAX_PROBES = 100;
const PROBES_AT_ONCE = 8;
/** These are about the auditor, and say nothing of the aggregated API. */
const OWN_REFUSALS = new Set([401, 403, 429]);

async function probe(reader: KubeReader, { metadata, spec }: ApiService): Promise<object> {
  const apiService = metadata.name;
  try {
    await reader.discovery(spec.group ?? '', spec.version ?? '');
    return { apiService, status: 200 };
  } catch (error) {
    if (error instanceof StatusError && !OWN_REFUSALS.has(error.status)) {
      return { apiService, status: error.status, message: error.detail };
    }
    const { code, reason, denied } = describeFailure(error);
    throw new ReadError(code, `could not probe ${apiService}: ${reason}`, denied);
  }
}

/** Asks each aggregated API for its discovery document, which makes the API server verify its certificate. */
export async function probeAggregatedApis(reader: KubeReader, recorder: Recorder): Promise<void> {
  const aggregated = recorder.items('apiServices').filter(({ spec }) => spec.service);
  recorder.add('apiProbes', []);
  recorder.dependsOn('apiProbes', 'apiServices');
  const probeOne = (apiService: ApiService): Promise<void> =>
    recorder.attempt('apiProbes', async () => recorder.add('apiProbes', [await probe(reader, apiService)]));
  await pMap(aggregated.slice(0, MAX_PROBES), probeOne, { concurrency: PROBES_AT_ONCE });
  if (aggregated.length > MAX_PROBES) {
    const reason = `probed only the first ${MAX_PROBES} aggregated APIs`;
    recorder.fail('apiProbes', { code: 'TooMany', reason, denied: false });
  }
}

/** After one sample has failed, no other is tried. */
export async function sampleMetrics(reader: KubeReader, recorder: Recorder): Promise<void> {
  if (recorder.failureOf('metricSamples')) return;
  await recorder.attempt('metricSamples', async () => {
    try {
      recorder.add('metricSamples', [await reader.metrics()]);
    } catch (error) {
      throw hasStatus(error, 403) ? forbidden('get /metrics') : error;
    }
  });
}
