import { describe, expect, it } from 'vitest';
import { requireAnswers } from '../../../../lib/analysis/preview/require-answers.js';
import { healthyCluster } from '../../../support/cluster.js';
import { chart, manifest, preview, workload } from '../../../support/manifests.js';

const RBAC = 'rbac.authorization.k8s.io/v1';
const BLOCKED = ['webhook-port-blocked broken'];

/** As Kyverno's: the right to register comes through an aggregated role. */
function operator({
  verbs = ['create'],
  resources = ['validatingwebhookconfigurations'],
  resourceNames,
  ...options
} = {}) {
  const [deployment, service] = chart({ serviceAccountName: 'hook', ...options });
  const labels = { part: 'hook' };
  return [
    deployment,
    service,
    manifest(RBAC, 'ClusterRole', 'hook', { aggregationRule: { clusterRoleSelectors: [{ matchLabels: labels }] } }),
    manifest(RBAC, 'ClusterRole', 'hook:core', { labels, rules: [{ resources, resourceNames, verbs }] }),
    manifest(RBAC, 'ClusterRoleBinding', 'hook', {
      roleRef: { kind: 'ClusterRole', name: 'hook' },
      subjects: [{ kind: 'ServiceAccount', namespace: 'team', name: 'hook' }],
    }),
  ];
}

const notesOf = ({ report }) => report.coverage.assumptions.filter((each) => each.includes('at run time'));

describe('a chart that registers its webhooks at run time', () => {
  it('has its port judged, with the id that the finding will have', async () => {
    const { cluster, nodes } = healthyCluster({ ownGroup: true });
    const result = await preview(cluster, operator());
    expect(result).toMatchObject({ news: BLOCKED, unknown: [] });
    expect(notesOf(result)).toEqual([expect.stringContaining('taken to call port 443 of team/hook')]);
    cluster.webhook('team/hook', nodes);
    expect(result.added[0].id).toBe(cluster.findings()[0].id);
  });

  it('passes where the port is open', async () => {
    expect(await preview(healthyCluster().cluster, operator())).toMatchObject({ news: [], unknown: [] });
  });

  it('is unknown when no Service shows the port, until it runs', async () => {
    const { cluster, nodes } = healthyCluster({ ownGroup: true });
    const objects = operator().toSpliced(1, 1);
    const { report } = await preview(cluster, objects);
    expect(requireAnswers(report, []).comparison).toMatchObject({
      complete: false,
      newUnknowns: [{ rule: 'webhook-port-blocked', code: 'registered-at-run-time' }],
    });
    cluster.workload('team/hook', nodes);
    expect((await preview(cluster, objects)).unknown).toEqual([]);
  });

  it.each([
    ['a port named for them, whatever the Service is called', 'victoria-metrics', { name: 'webhook', port: 9443 }],
    ['the only port of a Service named for them', 'hook-webhook', { port: 9443 }],
  ])('is called on %s', async (_, name, port) => {
    const service = manifest('v1', 'Service', `team/${name}`, { spec: { selector: { app: 'hook' }, ports: [port] } });
    const result = await preview(healthyCluster({ ownGroup: true }).cluster, operator().with(1, service));
    expect(result.news).toEqual(BLOCKED);
  });

  it('is judged though it serves an aggregated API too', async () => {
    const spec = { selector: { app: 'hook' }, ports: [{ port: 10250 }] };
    const objects = [
      ...operator(),
      manifest('v1', 'Service', 'team/api', { spec }),
      manifest('apiregistration.k8s.io/v1', 'APIService', 'v1.example.com', {
        spec: { service: { namespace: 'team', name: 'api', port: 10250 }, insecureSkipTLSVerify: true },
      }),
    ];
    expect((await preview(healthyCluster({ ownGroup: true }).cluster, objects)).news).toEqual(BLOCKED);
  });

  it.each([
    ['may only patch them', { verbs: ['patch'] }],
    ['may create only certain names', { resourceNames: ['hook'] }],
    ['may create anything', { resources: ['*'] }],
    ['runs as another account', { serviceAccountName: 'other' }],
  ])('is not one that %s', async (_, options) => {
    const result = await preview(healthyCluster({ ownGroup: true }).cluster, operator(options));
    expect([result.news, notesOf(result)]).toEqual([[], []]);
  });

  it('is not one that declares them, though another workload shares its account', async () => {
    const objects = [...operator(), chart()[2], workload('team/audit', { serviceAccountName: 'hook' })];
    expect(notesOf(await preview(healthyCluster().cluster, objects))).toEqual([]);
  });

  it('is judged by what it has registered, once it runs', async () => {
    const { cluster, nodes } = healthyCluster({ ownGroup: true });
    cluster.webhook('team/hook', nodes, { port: 10250 });
    const result = await preview(cluster, operator({ port: 10250 }));
    expect([result.news, notesOf(result)]).toEqual([[], []]);
  });
});

describe("a chart that fills in its webhooks' rules at run time", () => {
  const ruleless = (options) => [...operator(options), chart({ hook: { rules: undefined } })[2]];

  it.each([
    ['is judged', ['update'], BLOCKED],
    ['is not one that may only read them', ['get'], []],
  ])('%s', async (_, verbs, news) => {
    const objects = ruleless({ verbs, resourceNames: ['hook'] });
    expect((await preview(healthyCluster({ ownGroup: true }).cluster, objects)).news).toEqual(news);
  });

  it('resolves nothing when it is applied again', async () => {
    const { cluster, nodes } = healthyCluster({ ownGroup: true });
    cluster.webhook('team/hook', nodes);
    expect(cluster.findings()).toHaveLength(1);
    expect(await preview(cluster, ruleless({ verbs: ['update'] }))).toMatchObject({ news: [], cured: [] });
  });
});
