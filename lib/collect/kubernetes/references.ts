import { PROXY_VARIABLE } from '../../model/snapshot/redact.js';
import { serviceOfSlice } from '../../model/snapshot/schemas/services.js';
import type { Container, Pod } from '../../model/snapshot/schemas/workloads.js';
import { derived, gather } from '../../util/collections.js';
import type { Recorder } from '../recorder.js';

// Objects are named NAMESPACE/NAME throughout.

function proxyConfigMapsOf({ env, envFrom }: Container): (string | undefined)[] {
  return [
    ...env.filter(({ name }) => PROXY_VARIABLE.test(name)).map(({ valueFrom }) => valueFrom?.configMapKeyRef?.name),
    ...envFrom.map(({ configMapRef }) => configMapRef?.name).filter((name) => name?.includes('proxy')),
  ];
}

function qualified(namespace: string | undefined, names: (string | undefined)[]): string[] {
  return names.filter(Boolean).map((name) => `${namespace}/${name}`);
}

/** The ConfigMaps that hold, or look as if they hold, some pod's proxy settings. */
export function proxyConfigMaps(recorder: Recorder): string[] {
  const workloads = [...recorder.items('daemonSets'), ...recorder.items('deployments')];
  const templates = workloads.map(({ metadata, spec }) => ({ metadata, spec: spec.template.spec }));
  const namesIn = derived((containers: Container[]) => containers.flatMap(proxyConfigMapsOf));
  return gather([...templates, ...recorder.items('pods')], ({ metadata, spec }) =>
    qualified(metadata.namespace, namesIn(spec.containers)),
  );
}

/** The Services that the API server calls: admission and conversion webhooks, and aggregated APIs. */
export function serviceReferences(recorder: Recorder): { namespace: string; name: string; port?: number }[] {
  const configurations = [...recorder.items('mutatingWebhooks'), ...recorder.items('validatingWebhooks')];
  return [
    ...configurations.flatMap(({ webhooks }) => webhooks.map(({ clientConfig }) => clientConfig.service)),
    ...recorder.items('customResourceDefinitions').map(({ spec }) => spec.conversion?.webhook?.clientConfig?.service),
    ...recorder.items('apiServices').map(({ spec }) => spec.service),
  ].filter((service) => service !== undefined);
}

function podsBehind(recorder: Recorder, called: Set<string>): Pod[] {
  const services = recorder
    .items('services')
    .filter(({ metadata }) => called.has(`${metadata.namespace}/${metadata.name}`));
  const endpointPods = new Set(
    recorder
      .items('endpointSlices')
      .filter((slice) => called.has(serviceOfSlice(slice)))
      .flatMap(({ metadata, endpoints }) =>
        qualified(
          metadata.namespace,
          endpoints.map(({ targetRef }) => targetRef?.name),
        ),
      ),
  );
  const isSelected = (pod: Pod): boolean =>
    services.some(({ metadata, spec }) => {
      if (metadata.namespace !== pod.metadata.namespace) return false;
      const wanted = Object.entries(spec.selector ?? {});
      return wanted.length > 0 && wanted.every(([key, value]) => pod.metadata.labels?.[key] === value);
    });
  return recorder
    .items('pods')
    .filter((pod) => endpointPods.has(`${pod.metadata.namespace}/${pod.metadata.name}`) || isSelected(pod));
}

/** The Secrets mounted by the pods that the API server calls. */
export function mountedSecrets(recorder: Recorder): string[] {
  const called = new Set(serviceReferences(recorder).map(({ namespace, name }) => `${namespace}/${name}`));
  return podsBehind(recorder, called).flatMap(({ metadata, spec }) =>
    spec.volumes.flatMap(({ secret, projected }) =>
      qualified(metadata.namespace, [
        secret?.secretName,
        ...(projected?.sources ?? []).map((source) => source.secret?.name),
      ]),
    ),
  );
}
