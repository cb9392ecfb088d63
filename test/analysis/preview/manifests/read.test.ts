import { Readable } from 'node:stream';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { readManifests } from '../../../../lib/analysis/preview/manifests/read.js';
import { InputError } from '../../../../lib/util/errors.js';
import { healthyCluster, NOW } from '../../../support/cluster.js';
import { chart, manifest, proposalOf, workload, yamlOf } from '../../../support/manifests.js';
import { fileOf, folderOf } from '../../../support/scratch.js';

const snapshot = healthyCluster().cluster.snapshot();
const CHART = ['Deployment team/hook', 'Service team/hook', 'ValidatingWebhookConfiguration hook'];

const projectionOf = async (proposal) => (await proposal).applyTo(snapshot, { now: NOW });
const editsOf = async (proposal) => (await projectionOf(proposal)).edits.map(({ address }) => address).sort();
const pipe = (text) => vi.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from([Buffer.from(text)]));
const withoutNamespace = (objects) => objects.map((each) => ({ ...each, metadata: { name: each.metadata.name } }));

afterEach(() => vi.restoreAllMocks());

describe('the input', () => {
  const [deployment, ...rest] = chart();
  it.each([
    ['documents with comments and empty ones', `---\n# Source: empty.yaml\n---\n${yamlOf(chart())}---\n`],
    ["Helm's lines about a pulled chart", `Pulled: charts.example/hook:1\nDigest: sha256:00\n---\n${yamlOf(chart())}`],
    ['a List', yamlOf([{ apiVersion: 'v1', kind: 'List', items: chart() }])],
    [
      'a typed list',
      yamlOf([
        {
          apiVersion: 'apps/v1',
          kind: 'DeploymentList',
          items: [{ metadata: deployment.metadata, spec: deployment.spec }],
        },
        ...rest,
      ]),
    ],
    [
      'JSON objects in a row',
      chart()
        .map((each) => JSON.stringify(each))
        .join('\n'),
    ],
    [
      'kinds that no rule reads',
      yamlOf([
        ...chart(),
        manifest('example.com/v1', 'AllowList', 'team/a'),
        manifest('serving.knative.dev/v1', 'Service', 'team/b'),
      ]),
    ],
  ])('may be %s', async (_, text) => {
    expect(await editsOf(proposalOf(text))).toEqual(CHART);
  });

  it('may be a folder, whose other files are passed over or named', async () => {
    const folder = folderOf({
      'a/b.yml': yamlOf([deployment]),
      'c.json': rest,
      'README.md': '# x',
      'values.yaml': 'size: 1',
      '.git/x.yaml': '{',
    });
    const proposal = readManifests([folder]);
    expect(await editsOf(proposal)).toEqual(CHART);
    expect((await projectionOf(proposal)).assumptions).toContainEqual(expect.stringMatching(/values\.yaml holds no/));
  });

  it('may be standard input', async () => {
    pipe(yamlOf(chart()));
    const proposal = await readManifests(['-', '-']);
    expect(proposal.sources).toEqual(['standard input']);
    expect(await editsOf(proposal)).toEqual(CHART);
  });

  it('is read as Helm and kubectl read it', async () => {
    const text = `apiVersion: v1
kind: Pod
metadata:
  name: one
  annotations:
  labels: { app: old, app: new, day: 2026-01-02, at: 12:30, unset: null }
spec:
  hostNetwork: yes
  serviceAccount: reader
  tolerations:
  -
  containers: [{ name: one, env: null }]
`;
    const { metadata, spec } = (await projectionOf(proposalOf(text))).snapshot.parts.pods.items.at(-1);
    expect(metadata.labels).toEqual({ app: 'new', day: '2026-01-02', at: '12:30' });
    expect(spec).toMatchObject({ hostNetwork: true, serviceAccountName: 'reader', tolerations: [] });
  });

  it('gives the last word to the later copy of an object', async () => {
    const paths = [9443, 8443].map((port) => fileOf('chart.yaml', yamlOf(chart({ port }))));
    const { parts } = (await projectionOf(readManifests(paths))).snapshot;
    expect(parts.endpointSlices.items.at(-1).ports).toMatchObject([{ port: 8443 }]);
  });

  it.each([
    ['helm.sh/hook', 'test', false],
    ['helm.sh/hook', 'pre-delete, post-rollback', false],
    ['helm.sh/hook', 'pre-delete, post-upgrade', true],
    ['argocd.argoproj.io/hook', 'PostDelete', false],
    ['argocd.argoproj.io/hook', 'PreSync', true],
  ])('with %s: %s counts: %s', async (key, value, counts) => {
    const job = workload('team/task', { kind: 'Job' });
    job.metadata.annotations = { [key]: value };
    expect(await editsOf(proposalOf([job]))).toEqual(counts ? ['Job team/task'] : []);
  });
});

it('takes a closing bracket right under its key, as Helm and kubectl do', async () => {
  const service = (name) =>
    `apiVersion: v1\nkind: Service\nmetadata: {\n  name: ${name}\n}\nspec:\n  ports: [\n    { port: 80 },\n  ]\n`;
  expect(await editsOf(proposalOf(['a', 'b'].map(service).join('---\n')))).toEqual([
    'Service default/a',
    'Service default/b',
  ]);
});

describe('objects without a namespace', () => {
  it.each([
    ['the one that is given', chart(), { namespace: 'other' }, 'other'],
    ['the one in which their webhook looks for its Service', chart(), {}, 'team'],
    ['default', chart().slice(0, 2), {}, 'default'],
  ])('go to %s', async (_, objects, options, namespace) => {
    expect(await editsOf(proposalOf(withoutNamespace(objects), options))).toEqual(
      expect.arrayContaining([`Deployment ${namespace}/hook`, `Service ${namespace}/hook`]),
    );
  });

  it('stay without one when their kind has none', async () => {
    const objects = chart();
    objects[2].metadata.namespace = 'team';
    expect(await editsOf(proposalOf(objects, { namespace: 'other' }))).toEqual(CHART);
  });
});

describe('bad input is refused with its file and cause', () => {
  const [deployment, service] = chart();
  it.each([
    ['nothing', '', /chart\.yaml: holds no Kubernetes object/],
    ["Helm's error", 'Error: chart not found\n', /holds no Kubernetes object/],
    ['bad YAML', 'kind: [', /chart\.yaml: not valid YAML/],
    ['a template', 'kind: Pod\nmetadata:\n  {{- include "labels" . }}\n  name: {{ .Name }}\n', /render it first/],
    [
      'a template that is valid YAML',
      'apiVersion: v1\nkind: Service\nmetadata:\n  name: {{ .Release.Name }}\n',
      /render it first/,
    ],
    ['no kind', 'apiVersion: v1\nmetadata: {}\n', /document 1 has no kind/],
    ['no name', [{ ...service, metadata: {} }], /a Service has a bad metadata\.name/],
    ['a misspelt kind', [{ ...service, kind: 'service' }], /Write it as Service/],
    ['a misspelt workload', [{ ...deployment, kind: 'Statefulset' }], /Write it as StatefulSet/],
    ['the wrong group', [{ ...deployment, apiVersion: 'v1' }], /Deployment team\/hook needs apiVersion apps\/v1/],
    [
      'a port in quotes',
      [{ ...service, spec: { ports: [{ port: '443' }] } }],
      /Service team\/hook has a bad spec\.ports\.0\.port/,
    ],
    ['no containers', [{ ...deployment, kind: 'StatefulSet', spec: {} }], /has a bad spec\.template\.spec/],
    ['a removed version', [{ ...deployment, apiVersion: 'extensions/v1beta1' }], /no cluster serves/],
    ['a kustomization', 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n', /kubectl kustomize/],
  ])('%s', async (_, content, message) => {
    const reading = proposalOf(content);
    await expect(reading).rejects.toThrow(message);
    await expect(reading).rejects.toBeInstanceOf(InputError);
  });

  it("a chart's folder", () =>
    expect(readManifests([folderOf({ 'Chart.yaml': 'name: a' })])).rejects.toThrow(/helm template/));

  it('a missing file', () => expect(readManifests(['/no/such.yaml'])).rejects.toThrow(/no such file/));

  it('a bad namespace', () => expect(proposalOf(chart(), { namespace: 'A b' })).rejects.toThrow(/--namespace/));

  it('an empty pipe', async () => {
    pipe('');
    await expect(readManifests(['-'])).rejects.toThrow(/standard input: holds no Kubernetes object/);
  });
});
