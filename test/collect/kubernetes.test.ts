import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { collectKubernetes, type KubernetesOptions } from '../../lib/collect/kubernetes/collect.js';
import { readSample } from '../../lib/collect/kubernetes/metrics.js';
import { Recorder } from '../../lib/collect/recorder.js';
import { createTransport } from '../../lib/collect/transport.js';
import { emptySnapshot } from '../../lib/model/snapshot/snapshot.js';
import { base64Pem } from '../support/certificates.js';
import { type FakeKubernetes, reply, startKubernetes } from '../support/fake-kubernetes.js';
import { defaults, flaws, PODS, pod } from './world.js';

const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const API_SERVICES = '/apis/apiregistration.k8s.io/v1/apiservices';
const manyPods = (count: number) => Array.from({ length: count }, (_, index) => pod(`pod-${index}`));

async function collect(server: FakeKubernetes, options: Partial<KubernetesOptions> = {}) {
  const endpoint = {
    server: new URL(server.url),
    ca: server.ca.pem,
    credentials: async () => ({ authorization: 'Bearer sesame' }),
    advice: { unreachable: 'Try the VPN', unauthorized: 'Add an entry' },
  };
  const recorder = new Recorder();
  const limits = { backoffMs: 1, ...options.limits };
  await collectKubernetes(endpoint, createTransport({ env: {} }), recorder, {
    settings: defaults,
    seenFrom: 'test',
    ...options,
    limits,
  });
  const snapshot = emptySnapshot('shop', null);
  recorder.writeTo(snapshot);
  return snapshot;
}

describe('listings', () => {
  it('reads 5,000 pods in pages, with GETs only and at most 40 requests', async () => {
    const server = await startKubernetes({ [PODS]: manyPods(5000) });
    const snapshot = await collect(server);
    expect(snapshot.parts.pods.items).toHaveLength(5000);
    expect(flaws(snapshot)).toEqual({});
    expect(server.requests.length).toBeLessThanOrEqual(40);
    expect(new Set(server.requests.map(({ method }) => method))).toEqual(new Set(['GET']));
    expect(server.asked('/api/v1/events')[0].url.searchParams.get('fieldSelector')).toBe('type=Warning');
  });

  it('holds one copy of what replicas have in common, and keeps what differs', async () => {
    const pods = ['v1', 'v1', 'v2'].map((image, index) =>
      pod(`web-${index}`, { containers: [{ name: 'web', image }] }),
    );
    const { items } = (await collect(await startKubernetes({ [PODS]: pods }))).parts.pods;
    expect(items.map(({ spec }) => spec.containers[0].image)).toEqual(['v1', 'v1', 'v2']);
    expect(items[0].spec.containers).toBe(items[1].spec.containers);
  });

  it('keeps nothing outside the allow-list', async () => {
    const env = [
      { name: 'PASSWORD', value: 'hunter2' },
      { name: 'HTTPS_PROXY', value: 'http://me:hunter2@proxy:3128' },
    ];
    const snapshot = await collect(
      await startKubernetes({ [PODS]: [pod('web', { containers: [{ name: 'web', env }] })] }),
    );
    expect(JSON.stringify(snapshot)).toContain('http://proxy:3128');
    expect(JSON.stringify(snapshot)).not.toMatch(/hunter2|sesame/);
  });

  it('leaves out only a malformed object, and marks the part', async () => {
    const { parts } = await collect(
      await startKubernetes({ [PODS]: [pod('bad', { podIP: 'nonsense' }), pod('good')] }),
    );
    expect(parts.pods).toMatchObject({
      status: 'partial',
      reason: expect.stringContaining('status.podIP'),
      items: [{ metadata: { name: 'good' } }],
    });
  });

  it.each<[string, Parameters<FakeKubernetes['on']>[1]]>([
    ['a 429', (response) => reply(response, 429, 'Too many requests', { 'retry-after': '0' })],
    ['a 503', (response) => reply(response, 503)],
    ['a reset', (response) => response.destroy()],
    ['cut-off JSON', (response) => reply(response, 200, '{"items":[{"meta')],
    ['a connection lost in the body', (response) => response.write('{"items":[', () => response.destroy())],
    [
      'cut-off gzip',
      (response) => response.setHeader('content-encoding', 'gzip').end(gzipSync('{"items":[]}').subarray(0, 15)),
    ],
    ['a reply that is no list', (response) => reply(response, 200, {})],
  ])('retries after %s, and marks the part when it lasts', async (_fault, fault) => {
    const server = await startKubernetes({ [PODS]: manyPods(501) });
    server.on(PODS, (response, count, url) => count === 2 && fault(response, count, url));
    server.on('/api/v1/nodes', fault);
    const snapshot = await collect(server);
    expect(snapshot.parts.pods.items).toHaveLength(501);
    expect(flaws(snapshot)).toEqual({ nodes: 'failed' });
    expect(server.asked('/api/v1/nodes')).toHaveLength(5);
  });

  it('survives a reset of its first handshake', async () => {
    const server = await startKubernetes();
    server.listener.prependOnceListener('connection', (socket) => setImmediate(() => socket.destroy()));
    const snapshot = await collect(server);
    expect([flaws(snapshot), snapshot.parts.handshakes.items.length]).toEqual([{}, 1]);
  });

  it('waits as long as Retry-After asks', async () => {
    const server = await startKubernetes();
    const times: number[] = [];
    server.on(
      PODS,
      (response) => times.push(performance.now()) === 1 && reply(response, 429, '', { 'retry-after': '1' }),
    );
    await collect(server);
    expect(times[1] - times[0]).toBeGreaterThan(900);
  });

  it('gives up on a reply that hangs, before or in its body', async () => {
    const server = await startKubernetes();
    server.on(PODS, () => {});
    server.on('/api/v1/nodes', (response) => response.write('{"items":['));
    const snapshot = await collect(server, { limits: { idleMs: 1500 } });
    expect(flaws(snapshot)).toEqual({ pods: 'failed', nodes: 'failed' });
    expect(snapshot.parts.nodes.reason).toMatch(/did not finish/);
    expect(server.asked(PODS)).toHaveLength(2);
  });

  it('stops when the time for the cluster is up', async () => {
    const { parts } = await collect(await startKubernetes(), { limits: { clusterMs: 0 } });
    expect(parts.pods).toMatchObject({ status: 'failed', reason: expect.stringContaining('limit') });
  });

  it('starts again after a 410, and forgets the first pass', async () => {
    const server = await startKubernetes({ [PODS]: manyPods(501) });
    server.on(PODS, (response, count) => {
      if (count !== 2) return false;
      server.objects[PODS] = [pod('survivor')];
      return reply(response, 410);
    });
    expect((await collect(server)).parts.pods).toMatchObject({
      status: 'complete',
      items: [{ metadata: { name: 'survivor' } }],
    });
  });

  it.each<[string, (count: number) => string | undefined, RegExp]>([
    ['keep expiring', (count) => (count % 2 ? 'next' : undefined), /410/],
    ['repeat', () => 'same', /repeated/],
    ['never end', (count) => `page-${count}`, /limit of 7 pages/],
  ])('keeps what it read when page tokens %s', async (_fault, tokenFor, reason) => {
    const server = await startKubernetes();
    server.on(PODS, (response, count) =>
      reply(response, tokenFor(count) ? 200 : 410, { metadata: { continue: tokenFor(count) }, items: [pod('web')] }),
    );
    const { parts } = await collect(server, { limits: { maxPages: 7 } });
    expect(parts.pods).toMatchObject({ status: 'partial', reason: expect.stringMatching(reason), items: [{}] });
  });

  it('asks for smaller pages when one inflates past the limit', async () => {
    const server = await startKubernetes({ [PODS]: manyPods(300), '/api/v1/nodes': [{ filler: 'x'.repeat(20_000) }] });
    const snapshot = await collect(server, { limits: { maxBytes: 10_000 } });
    expect(snapshot.parts.pods.items).toHaveLength(300);
    expect(flaws(snapshot)).toEqual({ nodes: 'failed' });
  });

  it('follows no redirect', async () => {
    const [server, elsewhere] = [await startKubernetes(), await startKubernetes()];
    server.on(PODS, (response) => reply(response, 302, '', { location: elsewhere.url + PODS }));
    expect(flaws(await collect(server))).toEqual({ pods: 'failed' });
    expect(elsewhere.requests).toEqual([]);
  });

  it('marks a forbidden kind denied, says how to grant it, and goes on', async () => {
    const server = await startKubernetes();
    server.on('/api/v1/namespaces', (response) => reply(response, 403));
    const snapshot = await collect(server);
    expect(flaws(snapshot)).toEqual({ namespaces: 'denied' });
    expect(snapshot.parts.namespaces.reason).toContain('manifests/cluster-role.yaml');
  });

  it('stops after one request that gets no answer', async () => {
    const server = await startKubernetes();
    server.on('*', () => {});
    const { parts } = await collect(server, { limits: { idleMs: 500 } });
    expect(parts.pods).toMatchObject({ status: 'failed', reason: expect.stringContaining('Try the VPN') });
    expect(server.requests).toHaveLength(1);
  });
});

describe('custom kinds', () => {
  const pools = (version: string) => `/apis/karpenter.sh/${version}/nodepools`;

  it('asks only for installed kinds, in a version that is served', async () => {
    const crd = {
      metadata: { name: 'nodepools.karpenter.sh' },
      spec: { versions: [{ name: 'v1beta1', served: true }] },
    };
    const server = await startKubernetes({
      [CRDS]: [crd],
      [pools('v1beta1')]: [{ metadata: { name: 'spot' }, spec: { template: { spec: {} } } }],
    });
    const { parts } = await collect(server);
    expect(parts.nodePools.items).toHaveLength(1);
    expect(parts.ciliumPolicies).toEqual({ status: 'complete', items: [] });
    expect(server.requests.filter(({ url }) => url.pathname.includes('cilium.io'))).toEqual([]);
  });

  it('lists the network policies of kinds that it does not know, where it may', async () => {
    const spec = { group: 'mesh.example.com', names: { kind: 'MeshNetworkPolicy' }, versions: [{ name: 'v2' }] };
    const path = '/apis/mesh.example.com/v2/meshnetworkpolicies';
    const policy = { apiVersion: 'mesh.example.com/v2', kind: 'MeshNetworkPolicy', metadata: { name: 'own' } };
    const server = await startKubernetes({
      [CRDS]: [{ metadata: { name: 'meshnetworkpolicies.mesh.example.com' }, spec }],
      [path]: [{ ...policy, spec: { token: 'secret' } }],
    });
    expect((await collect(server)).parts.otherPolicies).toEqual({
      status: 'complete',
      items: [{ ...policy, spec: {} }],
    });
    server.on(path, (response) => reply(response, 403));
    expect(flaws(await collect(server))).toEqual({ otherPolicies: 'denied' });
  });

  it('tries each kind when the CRDs cannot be listed: a 404 is none, a 403 is denied', async () => {
    const server = await startKubernetes();
    for (const path of [CRDS, pools('v1')]) server.on(path, (response) => reply(response, 403));
    expect(flaws(await collect(server))).toEqual({ customResourceDefinitions: 'denied', nodePools: 'denied' });
  });
});

describe('objects read by name', () => {
  const at = (kind: string, name: string, namespace = 'default') => `/api/v1/namespaces/${namespace}/${kind}/${name}`;
  const named = (name: string, data = {}) => ({ metadata: { name, namespace: 'default' }, data });

  it('reads the ConfigMaps behind proxy settings, and leaves out one that is forbidden', async () => {
    const container = {
      name: 'web',
      env: [{ name: 'NO_PROXY', valueFrom: { configMapKeyRef: { name: 'egress', key: 'NO_PROXY' } } }],
      envFrom: ['corp-proxy', 'locked-proxy', 'database'].map((name) => ({ configMapRef: { name } })),
    };
    const maps = ['egress', 'corp-proxy', 'database'].map((name) => [at('configmaps', name), named(name)]);
    const server = await startKubernetes({
      [PODS]: [pod('web', { containers: [container] })],
      ...Object.fromEntries(maps),
    });
    server.on(at('configmaps', 'locked-proxy'), (response) => reply(response, 403));
    const { configMaps, secrets } = (await collect(server)).parts;
    expect(configMaps.status).toBe('complete');
    expect(configMaps.items.map(({ metadata }) => metadata.name).sort()).toEqual(['corp-proxy', 'egress']);
    expect(secrets.status).toBe('absent');
  });

  it('does not take a forbidden aws-auth for a missing one', async () => {
    const server = await startKubernetes();
    server.on(at('configmaps', 'aws-auth', 'kube-system'), (response) => reply(response, 403));
    expect(flaws(await collect(server))).toEqual({ configMaps: 'denied' });
  });

  it('lets no name from the cluster steer a request', async () => {
    const envFrom = [{ configMapRef: { name: '../secrets/proxy' } }];
    const server = await startKubernetes({ [PODS]: [pod('web', { containers: [{ name: 'web', envFrom }] })] });
    await collect(server);
    expect(server.requests.filter(({ url }) => url.pathname.includes('secrets'))).toEqual([]);
  });

  it('reads the named Secrets and those of webhook pods, and keeps only their certificates', async () => {
    const mounting = (secretName: string) => ({ volumes: [{ secret: { secretName } }] });
    const webhooks = [{ name: 'hook', clientConfig: { service: { namespace: 'default', name: 'hook' } } }];
    const server = await startKubernetes({
      [PODS]: [pod('hook', { labels: { app: 'hook' }, ...mounting('hook-tls') }), pod('db', mounting('db-tls'))],
      '/api/v1/services': [{ metadata: { name: 'hook', namespace: 'default' }, spec: { selector: { app: 'hook' } } }],
      '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations': [
        { metadata: { name: 'hook' }, webhooks },
      ],
    });
    const data = { 'tls.crt': base64Pem(server.serving), 'tls.key': btoa(server.serving.keyPem) };
    for (const name of ['hook-tls', 'db-tls', 'chosen']) server.objects[at('secrets', name)] = named(name, data);
    const { items } = (
      await collect(server, { settings: { ...defaults, mountedSecrets: true, secrets: ['default/chosen'] } })
    ).parts.secrets;
    expect(items.map(({ metadata }) => metadata.name).sort()).toEqual(['chosen', 'hook-tls']);
    expect(Object.keys(items[0].data)).toEqual(['tls.crt']);
  });
});

describe('observations', () => {
  it('probes each aggregated API once, and takes a silent one as not known', async () => {
    const service = { namespace: 'kube-system', name: 'adapter' };
    const apiService = (group: string, spec: object = { service }) => ({
      metadata: { name: `v1.${group}` },
      spec: { group, version: 'v1', ...spec },
    });
    const server = await startKubernetes({
      [API_SERVICES]: [apiService('apps', {}), apiService('good'), apiService('bad'), apiService('silent')],
      '/apis/good/v1': {},
    });
    server.on('/apis/bad/v1', (response) => reply(response, 503, 'error trying to reach service: x509: s3cr3t\n'));
    server.on('/apis/silent/v1', () => {});
    const { apiProbes } = (await collect(server, { limits: { probeMs: 1500 } })).parts;
    expect(apiProbes).toMatchObject({ status: 'partial', reason: expect.stringContaining('v1.silent') });
    expect(apiProbes.items.toSorted((a, b) => a.status - b.status)).toEqual([
      { apiService: 'v1.good', status: 200 },
      { apiService: 'v1.bad', status: 503, message: 'error trying to reach service: x509: […]' },
    ]);
    expect(server.asked('/apis/bad/v1')).toHaveLength(1);
  });

  it('keeps the words of an aggregated API or a conversion webhook out of why a read failed', async () => {
    const spec = { group: 'shy', version: 'v1', service: { namespace: 'kube-system', name: 'adapter' } };
    const server = await startKubernetes({ [API_SERVICES]: [{ metadata: { name: 'v1.shy' }, spec }] });
    const failure = 'conversion webhook for karpenter.sh/v1, Kind=NodePool failed';
    server.on('/apis/shy/v1', (response) => reply(response, 403, 'bad token s3cr3t'));
    server.on('/apis/networking.k8s.io/v1/ingresses', (response) =>
      reply(response, 400, `${failure}: bad token s3cr3t`),
    );
    const { apiProbes, ingresses } = (await collect(server)).parts;
    expect(apiProbes.reason).toBe('could not probe v1.shy: the API server answered HTTP 403: […]');
    expect(ingresses.reason).toContain(`${failure}: […]`);
    expect(ingresses.reason).not.toContain('s3cr3t');
  });

  it("samples the metrics before and after the listings, behind the previous run's last sample", async () => {
    const server = await startKubernetes();
    const previous = await collect(server);
    const { items } = (await collect(server, { earlierSamples: previous.parts.metricSamples.items })).parts
      .metricSamples;
    expect(items).toHaveLength(3);
    expect(items[0]).toEqual(previous.parts.metricSamples.items[1]);
    const lastListing = server.requests.findLastIndex(({ url }) => url.searchParams.has('limit'));
    expect(server.requests.findLastIndex(({ url }) => url.pathname === '/metrics')).toBeGreaterThan(lastListing);
  });

  it.each([1, 37, 10_000])('sums only failed calls from metrics that arrive in chunks of %i bytes', async (size) => {
    const metrics = Buffer.from(`# HELP apiserver_admission_webhook_fail_open_count [ALPHA] 9
apiserver_admission_webhook_rejection_count{error_type="calling_webhook_error",name="a.io",operation="CREATE"} 2
apiserver_admission_webhook_rejection_count{error_type="calling_webhook_error",name="a.io",operation="UPDATE"} 3
apiserver_admission_webhook_rejection_count{error_type="no_error",name="a.io",operation="CREATE"} 100
apiserver_admission_webhook_fail_open_count{name="b.io",type="admit"} 1e+06
apiserver_crd_conversion_webhook_duration_seconds_count{crd_name="w.c.io",succeeded="false"} 7
apiserver_crd_conversion_webhook_duration_seconds_count{crd_name="w.c.io",succeeded="true"} 100
apiserver_crd_conversion_webhook_duration_seconds_sum{crd_name="w.c.io",succeeded="false"} 100
process_start_time_seconds 1.79818786e+09`);
    async function* chunks() {
      for (let start = 0; start < metrics.length; start += size) yield metrics.subarray(start, start + size);
    }
    expect(await readSample(chunks())).toMatchObject({
      processStart: 1798187860,
      failures: [
        { type: 'admission', name: 'a.io', count: 5 },
        { type: 'admission', name: 'b.io', count: 1e6 },
        { type: 'conversion', name: 'w.c.io', count: 7 },
      ],
    });
  });
});
