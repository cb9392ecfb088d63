import { describe, expect, it } from 'vitest';
import { explainError, explainInCluster } from '../../lib/analysis/explain/explain.js';
import { healthyCluster, NOW } from '../support/cluster.js';
import { ALB, controller, exposed, loadBalancer, NLB, noSubnets } from '../support/load-balancers.js';
import { manifest, preview } from '../support/manifests.js';
import { causesBetween, LATER, shop } from './diff/support.js';
import { tcp, unknown } from './preview/plan/support.js';
import { planTable } from './preview/plan/table.js';

const BLOCKED = 'load-balancer-target-blocked';
const SUBNETS = 'load-balancer-subnets-missing';
const TAG = 'kubernetes.io/role/internal-elb';

function working(parts, options = {}) {
  const lb = loadBalancer(parts, { allowed: ['tcp 8080'], ...options });
  lb.health('healthy');
  return lb;
}

function failing(parts) {
  const lb = loadBalancer(parts, { ownGroup: true });
  lb.health('unhealthy', 'Target.Timeout');
  return lb;
}

describe('a preview of manifests', () => {
  const ingress = (settings, name = 'web') =>
    manifest('networking.k8s.io/v1', 'Ingress', `default/${name}`, {
      annotations: Object.fromEntries(
        Object.entries({ 'target-type': 'ip', ...settings }).map(([key, value]) => [ALB + key, value]),
      ),
      spec: { ingressClassName: 'alb', defaultBackend: { service: { name: 'web', port: { number: 80 } } } },
    });
  const service = (targetPort, { annotations, type = 'NodePort' } = {}) =>
    manifest('v1', 'Service', 'default/web', {
      annotations,
      spec: { type, selector: { app: 'web' }, ports: [{ name: 'http', port: 80, targetPort }] },
    });
  const own = ({ group }, more = {}) => ingress({ 'security-groups': group, ...more });
  const managed = { 'manage-backend-security-group-rules': 'true' };
  const ownGroup = (parts) => working(parts, { ownGroup: true });
  const nothing = ({ cluster }) => ({ group: cluster.group('edge') });
  const nlb = { [`${NLB}type`]: 'external', [`${NLB}nlb-target-type`]: 'ip' };

  it.each([
    ['a new Ingress', nothing, () => [service(8080), ingress()], []],
    ['a new Ingress with its own group', nothing, (lb) => [service(8080), own(lb)], [`${BLOCKED} broken`]],
    ['the same, with managed rules', nothing, (lb) => [service(8080), own(lb, managed)], []],
    ['a new load balancer Service', nothing, () => [service(8080, { type: 'LoadBalancer', annotations: nlb })], []],
    ['a new port that the controller opens', working, () => [service(9000)], []],
    ['a new port that nobody opens', ownGroup, () => [service(9000)], [`${BLOCKED} broken`]],
    ['a new health check port', ownGroup, (lb) => [own(lb, { 'healthcheck-port': '9' })], [`${BLOCKED} broken`]],
    [
      'too few public subnets',
      nothing,
      () => [service(8080), ingress({ scheme: 'internet-facing' })],
      [`${SUBNETS} broken`],
    ],
    ['a scheme that has no subnets', working, () => [ingress({ scheme: 'internet-facing' })], [`${SUBNETS} broken`]],
    ['the fix', failing, (lb) => [own(lb, managed)], [`cured ${BLOCKED}`]],
    [
      'named subnets',
      (parts) => exposed(parts) && noSubnets(parts),
      () => [ingress({ subnets: 'a,b' })],
      [`cured ${SUBNETS}`],
    ],
  ])('%s', async (_, prepare, objects, expected) => {
    const parts = healthyCluster();
    const { news, cured, unknown: unknowns } = await preview(parts.cluster, objects(prepare(parts)));
    expect([...news, ...cured.map((rule) => `cured ${rule}`), ...unknowns]).toEqual(expected);
  });

  it('sees no edit in what the cluster has filled in', async () => {
    const parts = healthyCluster();
    working(parts, { type: 'network', loadBalancerClass: 'service.k8s.aws/nlb' });
    const { report } = await preview(parts.cluster, [service(8080, { type: 'LoadBalancer', annotations: nlb })]);
    expect(report.comparison.edits).toBe(0);
  });
});

describe('a preview of a plan', () => {
  const rule = (s, { group }) =>
    tcp(8080, { type: 'ingress', security_group_id: s.group, source_security_group_id: group });
  const outside = (s) => {
    const lb = working(s, { ownGroup: true });
    s.cluster.remove('Ingress');
    const values = { arn: lb.balancer.LoadBalancerArn, security_groups: [lb.group], subnets: s.subnet_ids };
    return { values, group: { arn: lb.targetGroup.TargetGroupArn, health_check: [{ port: 'traffic-port' }] } };
  };
  const BROKEN = [`broken ${BLOCKED}`];
  const listener = (s) => ({ port: 443, default_action: [{ target_group_arn: outside(s).group.arn }] });
  const LISTENER = 'aws_lb_listener.a';

  planTable([
    ['a listener deleted', ['plan-unmodelled'], (s) => s.plan.delete(LISTENER, listener(s))],
    ['a listener on another port', ['plan-unmodelled'], (s) => s.plan.update(LISTENER, listener(s), { port: 8443 })],
    ['a new certificate', [], (s) => s.plan.update(LISTENER, listener(s), { certificate_arn: 'b' })],
    ['a new listener', [], (s) => s.plan.create(LISTENER, listener(s))],
  ]);

  describe('a load balancer that the snapshot lacks', () => {
    const UNDECIDED = ['plan-undecided'];
    const other = (s) => ({ arn: 'other', vpc_id: s.vpc_id });
    const unread = (s) => s.cluster.without(['loadBalancers']) && s.plan;
    const attachment = (s) => ({ target_id: s.cluster.snapshot().parts.instances.items[0].InstanceId });
    const ATTACHMENT = 'aws_lb_target_group_attachment.a';
    planTable([
      ['deleted, with none read', UNDECIDED, (s) => unread(s).delete('aws_lb.a', other(s))],
      ['given a new timeout', [], (s) => unread(s).update('aws_lb.a', other(s), { idle_timeout: 5 })],
      [
        'deleted with its listener, in another VPC',
        [],
        (s) => unread(s).delete('aws_lb.a', { arn: 'a', vpc_id: 'vpc-b' }).delete(LISTENER, { load_balancer_arn: 'a' }),
      ],
      ['deleted, and nothing leads to it', [], (s) => s.plan.delete('aws_lb.a', other(s))],
      [
        'deleted, beside a node port',
        UNDECIDED,
        (s) => {
          s.cluster.object('Service', 'shop/edge', {
            spec: { type: 'NodePort', ports: [{ port: 80, nodePort: 30080 }] },
          });
          s.plan.delete('aws_lb.a', other(s));
        },
      ],
      [
        'deleted, with nodes attached',
        UNDECIDED,
        (s) => s.plan.keep(ATTACHMENT, attachment(s)).delete('aws_lb.a', other(s)),
      ],
      ['losing its nodes', ['plan-unmodelled'], (s) => s.plan.delete(ATTACHMENT, attachment(s))],
      ['losing another instance', [], (s) => s.plan.delete(ATTACHMENT, { target_id: 'i-other' })],
    ]);
  });

  planTable([
    [
      'the rule of healthy targets deleted',
      BROKEN,
      (s) => s.plan.delete('aws_security_group_rule.a', rule(s, working(s))),
    ],
    [
      'the missing rule added',
      [`cured ${BLOCKED}`],
      (s) => s.plan.create('aws_security_group_rule.a', rule(s, failing(s))),
    ],
    [
      'another group',
      BROKEN,
      (s) => s.plan.update('aws_lb.a', outside(s).values, { security_groups: [s.cluster.group('x')] }),
    ],
    [
      'an unknown group',
      ['plan-undecided'],
      (s) => s.plan.update('aws_lb.a', outside(s).values, { security_groups: unknown() }),
    ],
    [
      'another zone',
      BROKEN,
      (s) => s.plan.update('aws_lb.a', outside(s).values, { subnets: [s.cluster.subnets.c.SubnetId] }),
    ],
    ['a new timeout', [], (s) => s.plan.update('aws_lb.a', outside(s).values, { idle_timeout: 5 })],
    ['replaced', ['plan-unmodelled'], (s) => s.plan.replace('aws_lb.a', outside(s).values)],
    [
      'a health port',
      BROKEN,
      (s) => s.plan.update('aws_lb_target_group.a', outside(s).group, { health_check: [{ port: '9' }] }),
    ],
    [
      'subnets tagged',
      [`cured ${SUBNETS}`],
      (s) => {
        exposed(s);
        noSubnets(s);
        for (const [index, resource_id] of s.subnet_ids.entries())
          s.plan.create(`aws_ec2_tag.a[${index}]`, { resource_id, key: TAG, value: '1' });
      },
    ],
  ]);
});

describe('diff', () => {
  const open = (parts) => working(parts, { ownGroup: true });

  it.each([
    ['new', open, failing, 'lost the inbound rule: TCP 8080'],
    ['cured', failing, open, 'the inbound rule: TCP 8080'],
  ])('blames the rule, and not target health, for a %s block', (status, before, after, words) => {
    expect(causesBetween(shop({}, before), shop({ isLater: true }, after), BLOCKED)).toMatchObject([
      { status, confirmed: true, descriptions: [expect.stringContaining(words)] },
    ]);
  });

  it('blames the tag that a subnet lost', () => {
    const tagged =
      (...names) =>
      (parts) => {
        controller(parts);
        exposed(parts);
        for (const name of names) parts.cluster.subnets[name].Tags.push({ Key: TAG, Value: '1' });
      };
    const later = shop({ isLater: true }, tagged('a'), (parts) => noSubnets(parts, 'Ingress', LATER));
    expect(causesBetween(shop({}, tagged('a', 'b')), later, SUBNETS)).toMatchObject([
      { status: 'new', confirmed: true, descriptions: [expect.stringContaining(TAG)] },
    ]);
  });
});

describe('explain', () => {
  const url = ({ balancer }) => `GET http://${balancer.DNSName}/cart: 504 Gateway Time-out`;
  const accessLog = ({ balancer }) =>
    `http 2026-12-01T11:59:00.1Z ${balancer.LoadBalancerArn.split('loadbalancer/')[1]} 192.0.2.9:2817 10.0.0.6:8080 -1 -1 -1 504 - 34 366`;
  const alarm = ({ targetGroup }) => `UnHealthyHostCount > 0 for ${targetGroup.TargetGroupArn.split(':')[5]}`;

  it.each([
    ['a URL', url, failing, ['explained', BLOCKED]],
    ['an access log', accessLog, failing, ['explained', BLOCKED]],
    ['an alarm', alarm, failing, ['explained', BLOCKED]],
    ['a bare 502', () => '502 Bad Gateway', failing, ['possible', BLOCKED]],
    ['a bare 504', () => '504 Gateway Time-out', failing, ['possible', BLOCKED]],
    ['a URL that works', url, working, ['open']],
    ['a bare 502 with nothing wrong', () => '502 Bad Gateway', working, ['undecided']],
  ])('%s', (_, text, prepare, expected) => {
    const parts = healthyCluster();
    const explanation = explainError(text(prepare(parts)));
    const [{ verdict, findings }] = explainInCluster(explanation, parts.cluster.snapshot(), { now: NOW }).errors[0]
      .clusters;
    expect([verdict, ...findings.map(({ rule }) => rule)]).toEqual(expected);
  });
});
