// Run by against-kubectl.ts inside the lab's sandbox. Prints its rows as JSON.
import { readFileSync } from 'node:fs';
import pMap from 'p-map';
import { parseAllDocuments } from 'yaml';
import { type ApiServer, startApiServer } from '../test/lab/harness/kube/api-server.js';
import { kubeconfig } from '../test/lab/harness/kube/kubeconfig.js';
import { Servers } from '../test/lab/harness/processes.js';
import { scratchFile } from '../test/lab/harness/sandbox.js';
import { tool } from '../test/lab/harness/tools.js';
import { ClusterBuilder } from '../test/support/cluster.js';
import { asKubectlPrints } from './full-size-pod.js';
import { atMost, CLI, measure, NO_EXTRA_CAS, type Row, sideBySide, type Usage } from './measure.js';

const [PODS, NAMESPACES, NODES] = [5000, 100, 100];
const ROUNDS = 7;
const PLANTED = 'webhook-backend-missing planted';
const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', users: ['auditor'] }, { level: 'None' }],
};

/** Without AWS data no connection can be judged, so the planted fault is a webhook with no ready pod. */
function objects(): ClusterBuilder['objects'] {
  const cluster = new ClusterBuilder();
  const nodes = cluster.nodeGroup('general', { size: NODES });
  for (const pod of cluster.vpcCni().pods) pod.metadata.name = `aws-node-${pod.spec.nodeName}`;
  cluster.coreDns(nodes.slice(0, 2));
  cluster.webhook('team-0/healthy', nodes.slice(2, 4));
  cluster.webhook('team-0/planted', nodes.slice(4, 6), { ready: false });
  let podsLeft = PODS - cluster.objects.filter(({ kind }) => kind === 'Pod').length;
  for (let team = 0; team < NAMESPACES; team++) {
    const replicas = Math.floor(podsLeft / (NAMESPACES - team));
    podsLeft -= replicas;
    const app = cluster.workload(`team-${team}/app`, nodes.slice((team % 2) * 50).slice(0, replicas));
    cluster.service(`team-${team}/app`, app, [['http', 80, 8080]]);
  }
  return cluster.objects;
}

/** With what the API server insists on, and without what it assigns. */
function creatable(object): object {
  const full = object.kind === 'Pod' ? asKubectlPrints(object) : structuredClone(object);
  const { uid: _uid, resourceVersion: _version, creationTimestamp: _created, ...metadata } = full.metadata;
  for (const container of full.spec?.template?.spec.containers ?? []) container.image = 'registry.example/app';
  for (const hook of full.webhooks ?? []) Object.assign(hook, { sideEffects: 'None', admissionReviewVersions: ['v1'] });
  if (object.kind === 'DaemonSet') delete full.spec.replicas;
  // The server works out a pod's class itself.
  if (object.kind === 'Pod') delete full.status.qosClass;
  if (object.kind === 'Pod') full.spec.serviceAccountName ??= 'default';
  return { ...full, metadata, ...(object.kind === 'EndpointSlice' && { addressType: 'IPv4' }) };
}

async function fill({ admin }: ApiServer): Promise<void> {
  const role = readFileSync(new URL('../manifests/cluster-role.yaml', import.meta.url), 'utf8');
  const all = objects().map(creatable);
  const [namespaces, others] = [true, false].map((wanted) =>
    all.filter(({ kind }) => (kind === 'Namespace') === wanted),
  );
  await admin.apply(...parseAllDocuments(role).map((document) => document.toJS()), ...namespaces);
  await pMap(others, (object) => admin.apply(object), { concurrency: 16 });
}

async function audit(config: string): Promise<Usage> {
  const flags = ['--kubeconfig', config, '--no-aws', '--format', 'json'];
  const result = await measure([process.execPath, CLI, 'audit', ...flags], NO_EXTRA_CAS);
  const [report] = JSON.parse(result.stdout).clusters;
  const found = report.findings.map(({ rule, subject }) => `${rule} ${subject.name}`).join(', ');
  if (found !== PLANTED || !report.coverage.complete)
    throw new Error(`Expected a whole read and only the planted fault, and found: ${found}\n${result.stderr}`);
  return result;
}

async function kubectl(config: string): Promise<Usage> {
  const result = await measure([tool('kubectl'), '--kubeconfig', config, 'get', 'pods', '-A', '-o', 'json']);
  if (JSON.parse(result.stdout).items.length !== PODS) throw new Error(`kubectl did not list ${PODS} pods`);
  return result;
}

async function compare(servers: Servers): Promise<Row[]> {
  const requestLog = scratchFile('');
  const api = await startApiServer(servers, {
    hostName: 'api.bench.test',
    authenticate: (): never => {
      throw new Error('only static tokens are known');
    },
    flags: [`--audit-policy-file=${scratchFile(JSON.stringify(AUDIT_POLICY))}`, `--audit-log-path=${requestLog}`],
  });
  await fill(api);
  const config = scratchFile(kubeconfig({ server: api.url, caPem: api.caPem, token: api.auditorToken }));
  const used = await sideBySide(ROUNDS, { audit: () => audit(config), kubectl: () => kubectl(api.adminKubeconfig) });
  const requests = readFileSync(requestLog, 'utf8').trim().split('\n').length / ROUNDS;
  const against = (field: keyof Usage): string =>
    `${used.audit[field].toFixed(1)} s against ${used.kubectl[field].toFixed(1)} s`;
  const detail = `${against('seconds')}; CPU ${against('cpuSeconds')}`;
  return [
    atMost('Live audit of 5,000 pods, against kubectl', used.audit.seconds / used.kubectl.seconds, 0.12, '×', detail),
    atMost("Its requests, by the API server's own log", requests, 40, ''),
  ];
}

const servers = new Servers();
try {
  console.log(JSON.stringify(await compare(servers)));
} finally {
  await servers.stop();
}
