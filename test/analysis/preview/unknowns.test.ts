import { describe, expect, it } from 'vitest';
import { requireAnswers } from '../../../lib/analysis/preview/require-answers.js';
import { exitCodeOf } from '../../../lib/cli/exit-codes.js';
import { base64Pem } from '../../support/certificates.js';
import { ANYWHERE, healthyCluster, WEBHOOK_CA } from '../../support/cluster.js';
import { chart, manifest, preview, workload } from '../../support/manifests.js';
import { previewReport } from './changes.js';
import { scene, unknown } from './plan/support.js';

const exitOf = (report, allowed = []) => exitCodeOf(previewReport(requireAnswers(report, allowed)), 'medium');
const withUnknownPort = (s) =>
  s.plan.replace('aws_security_group_rule.hook', s.webhookRule, { from_port: unknown(), to_port: unknown() });

describe('a connection that a change makes unknown', () => {
  it.each([
    [[], 3],
    [['egress-blocked'], 3],
    [['webhook-port-blocked'], 0],
  ])('with %j allowed exits %i', (allowed, exit) => {
    const s = scene();
    withUnknownPort(s);
    expect(exitOf(s.preview(), allowed)).toBe(exit);
  });

  it('counts when its rule lacks an optional part already', () => {
    const s = scene();
    s.cluster.without(['nodePools']);
    expect(exitOf(s.preview())).toBe(0);
    withUnknownPort(s);
    expect(exitOf(s.preview())).toBe(3);
  });

  it("is not a new webhook's certificate that nobody let us read", async () => {
    const { report } = await preview(healthyCluster().cluster, chart({ caBundle: base64Pem(WEBHOOK_CA) }));
    expect([report.comparison.newUnknowns.length, exitOf(report)]).toEqual([2, 0]);
  });

  it('cannot be allowed when the plan destroys the cluster', () => {
    const s = scene();
    s.plan.delete('aws_eks_cluster.this', s.clusterWith());
    const report = s.preview();
    expect(
      exitOf(
        report,
        report.unknowns.map(({ rule }) => rule),
      ),
    ).toBe(3);
  });
});

describe('where one subnet leaves through a firewall already', () => {
  function behindFirewall() {
    const s = scene();
    const table = s.cluster.routeTable('inspected', [s.cluster.subnets.b]);
    s.cluster.route(table, ANYWHERE, 'vpce-0f1e');
    return { ...s, table };
  }

  it('counts another subnet that is sent there', () => {
    const s = behindFirewall();
    s.plan.update('aws_route.out', s.natRoute, { nat_gateway_id: null, vpc_endpoint_id: 'vpce-0f1e' });
    const report = s.preview();
    expect(exitOf(report)).toBe(3);
    expect(report.comparison.newUnknowns).toMatchObject([{ rule: 'egress-blocked' }]);
    expect(report.unknowns).toContainEqual(report.comparison.newUnknowns[0]);
  });

  it('passes a group that is replaced by its like', () => {
    const s = behindFirewall();
    s.plan.replace('aws_eks_node_group.general', s.nodeGroup, { node_group_name: unknown() });
    const report = s.preview();
    expect(report.unknowns.map(({ rule }) => rule)).toContain('egress-blocked');
    expect(exitOf(report)).toBe(0);
  });

  it('passes a new workload with an IAM role', async () => {
    const env = [{ name: 'AWS_ROLE_ARN', value: 'arn:aws:iam::1:role/app' }];
    expect(exitOf((await preview(behindFirewall().cluster, [workload('default/app', { env })])).report)).toBe(0);
  });
});

it('counts a further workload that a rule which is not supported comes to select', async () => {
  const { cluster, nodes } = healthyCluster({ cni: (each) => each.cilium() });
  cluster.workload('default/api', nodes);
  const spec = (endpointSelector) => ({ spec: { endpointSelector, egress: [{ toGroups: [{ aws: {} }] }] } });
  cluster.object('CiliumNetworkPolicy', 'default/out', spec({ matchLabels: { app: 'web' } }));
  const exitWith = async (object) => exitOf((await preview(cluster, [object])).report);
  expect(await exitWith(workload('default/web', { labels: { app: 'web', v: '2' } }))).toBe(0);
  expect(await exitWith(manifest('cilium.io/v2', 'CiliumNetworkPolicy', 'default/out', spec({})))).toBe(3);
});
