import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import type { KubernetesResource } from '../../../lib/model/snapshot/part-definition.js';
import { definitionOf, PART_NAMES } from '../../../lib/model/snapshot/parts.js';
import { audit } from '../harness/cli.js';
import { startApiServer } from '../harness/kube/api-server.js';
import { kubeconfig } from '../harness/kube/kubeconfig.js';
import { Servers, waitFor } from '../harness/processes.js';
import { scratchFile } from '../harness/sandbox.js';

interface Rule {
  verbs: string[];
  apiGroups?: string[];
  resources?: string[];
  resourceNames?: string[];
  nonResourceURLs?: string[];
}

/** One line of the API server's audit log. */
interface Request {
  verb: string;
  requestURI: string;
  objectRef?: { apiGroup?: string; resource: string; name?: string };
  annotations?: Record<string, string>;
}

const LAST_PATH = '/end-of-audit';
const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', userGroups: ['eks-auditor'] }],
};
const AGGREGATED_API = {
  apiVersion: 'apiregistration.k8s.io/v1',
  kind: 'APIService',
  metadata: { name: 'v1beta1.metrics.k8s.io' },
  spec: {
    group: 'metrics.k8s.io',
    version: 'v1beta1',
    groupPriorityMinimum: 100,
    versionPriority: 100,
    service: { namespace: 'kube-system', name: 'metrics-server' },
  },
};

const servers = new Servers();
const manifest = parseAllDocuments(readFileSync('manifests/cluster-role.yaml', 'utf8')).map((each) => each.toJS());
let requests: Request[];

/** An add-on's objects are listed only where it is installed. */
function definition({ group, version, kind, plural }: KubernetesResource) {
  const schema = { openAPIV3Schema: { type: 'object' } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    // The API server refuses a CRD in a group of k8s.io without this.
    metadata: { name: `${plural}.${group}`, annotations: { 'api-approved.kubernetes.io': 'unapproved, for a test' } },
    spec: {
      group,
      scope: 'Cluster',
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema }],
    },
  };
}

/** One for each verb and resource, and for each name where the rule has names. */
function grantsOf({ verbs, apiGroups = [], resources = [], resourceNames = ['*'], nonResourceURLs = [] }: Rule) {
  const objects = apiGroups.flatMap((group) =>
    resources.flatMap((resource) => resourceNames.map((name) => `${group}/${resource}/${name}`)),
  );
  return verbs.flatMap((verb) => [...objects, ...nonResourceURLs].map((target) => `${verb} ${target}`));
}

function uses({ verb, requestURI, objectRef }: Request, grant: string): boolean {
  const { apiGroup = '', resource, name = '' } = objectRef ?? {};
  const made = `${verb} ${resource ? `${apiGroup}/${resource}/${name}` : requestURI.split('?')[0]}`;
  return grant.endsWith('*') ? made.startsWith(grant.slice(0, -1)) : made === grant;
}

beforeAll(async () => {
  const log = scratchFile('');
  const { url, caPem, auditorToken, admin, auditor } = await startApiServer(servers, {
    hostName: 'roles.eks.test',
    authenticate: () => expect.unreachable('only static tokens are used'),
    flags: [`--audit-policy-file=${scratchFile(JSON.stringify(AUDIT_POLICY))}`, `--audit-log-path=${log}`],
  });
  const addOns = PART_NAMES.flatMap((name) => definitionOf(name).resource ?? []).filter(({ custom }) => custom);
  await admin.apply(...manifest, ...addOns.map(definition), AGGREGATED_API);
  await audit(['--no-aws', '--kubeconfig', scratchFile(kubeconfig({ server: url, caPem, token: auditorToken }))]);
  await auditor.request('GET', LAST_PATH);
  await waitFor('the audit log', async () => readFileSync(log, 'utf8').includes(LAST_PATH));
  const lines = readFileSync(log, 'utf8').trim().split('\n');
  requests = lines.filter((line) => !line.includes(LAST_PATH)).map((line) => JSON.parse(line));
});
afterAll(() => servers.stop());

describe("the shipped ClusterRole, by the API server's audit log", () => {
  const grants: string[] = manifest.find(({ kind }) => kind === 'ClusterRole').rules.flatMap(grantsOf);

  it('allows every request of an audit', () => {
    const refused = requests.filter(({ annotations }) => annotations?.['authorization.k8s.io/decision'] !== 'allow');
    expect(refused.map(({ requestURI }) => requestURI)).toEqual([]);
  });

  it('grants nothing that an audit leaves unused', () => {
    expect(grants).toContain('list /pods/*');
    expect(grants.filter((grant) => !requests.some((request) => uses(request, grant)))).toEqual([]);
  });
});
