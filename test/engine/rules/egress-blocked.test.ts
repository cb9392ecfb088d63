import { expect, it } from 'vitest';
import { ANYWHERE, healthyCluster } from '../../support/cluster.js';
import { verdictTable } from '../../support/verdicts.js';

const RULE = 'egress-blocked';

const defaultRoute =
  (...target) =>
  ({ cluster }) =>
    cluster.route(cluster.privateTable, ANYWHERE, ...target);

/** No way to the internet, and an endpoint for each service but those in `lacking`. */
const isolated =
  (lacking = [], change = () => {}) =>
  (parts) => {
    const { cluster } = parts;
    defaultRoute()(parts);
    const group = cluster.group('endpoints');
    cluster.allowIn(group, '10.0.0.0/16', 'tcp 443');
    const endpoints = ['ecr.api', 'ecr.dkr', 'ec2', 'sts']
      .filter((id) => !lacking.includes(id))
      .map((id) => cluster.interfaceEndpoint(id, group));
    cluster.s3Endpoint(lacking.includes('s3') ? [] : undefined);
    change(parts, endpoints, cluster.findGroup(group));
  };
const roleUser = ({ cluster, nodes }) =>
  cluster.workload('team/uploader', nodes, { env: { AWS_ROLE_ARN: 'arn:aws:iam::111122223333:role/uploader' } });
const podSubnetWithoutRoute = (env) => (parts) => {
  const { cluster, nodes } = parts;
  const subnet = cluster.subnet('pods');
  cluster.routeTable('pods', [subnet]);
  cluster.vpcCni(env);
  cluster.workload('team/uploader', nodes.slice(0, 1), { podNic: () => cluster.nic(subnet, [cluster.clusterGroup]) });
};
const unseenZones = ({ cluster }) => cluster.without(['hostedZones'], 'absent');
const hubLink = ({ cluster }) => cluster.route(cluster.privateTable, '10.0.0.0/8', 'tgw-01');
const egressOnlyTo =
  (block) =>
  ({ cluster, group }) => {
    cluster.findGroup(group).IpPermissionsEgress.splice(0);
    cluster.allowOut(group, block, 'all');
  };
const all =
  (...changes) =>
  (parts) =>
    changes.map((change) => change(parts));
const withoutPrivateDns = isolated([], (_, [endpoint]) => Object.assign(endpoint, { PrivateDnsEnabled: false }));
const lostNat = defaultRoute('nat-0404', 'blackhole');

verdictTable(RULE, [
  ['a NAT gateway', 'clear', () => {}],
  ['a deleted NAT gateway', 'broken', lostNat],
  [
    'a NAT gateway in a subnet with no way out',
    'broken',
    ({ cluster }) => cluster.route(cluster.publicTable, ANYWHERE),
  ],
  [
    'a NAT gateway in a subnet that routes back to it',
    'broken',
    ({ cluster }) => cluster.route(cluster.publicTable, ANYWHERE, cluster.nat.NatGatewayId),
  ],
  [
    'an internet gateway and no public address',
    'broken',
    (parts) => defaultRoute(parts.cluster.internetGateway)(parts),
  ],
  [
    'an ACL that denies one hostile range',
    'clear',
    ({ cluster }) =>
      cluster.acl(cluster.subnets.a, {
        outbound: [
          [90, 'deny', 'all', '192.0.2.0/24'],
          [100, 'allow', 'all', ANYWHERE],
        ],
      }),
  ],
  [
    'a group that lets out some public ranges only',
    'unknown',
    ({ cluster, group }) =>
      cluster.findGroup(group).IpPermissionsEgress.splice(0) && cluster.allowOut(group, '198.51.100.0/24', 'tcp 443'),
  ],
  ['a transit gateway', 'unknown', defaultRoute('tgw-01')],
  [
    'no default route, but a link to a network that may share endpoints',
    'unknown',
    (parts) => [defaultRoute()(parts), parts.cluster.route(parts.cluster.privateTable, '10.0.0.0/8', 'tgw-01')],
  ],
  [
    'no default route, and nodes that use a proxy',
    'unknown',
    (parts) => [defaultRoute()(parts), parts.cluster.vpcCni({ HTTPS_PROXY: 'http://proxy.example:3128' })],
  ],
  [
    'a proxy that does not admit the nodes',
    'broken',
    ({ cluster }) =>
      cluster.vpcCni({
        HTTPS_PROXY: `http://${cluster.nic(cluster.subnets.c, [cluster.group('proxy')]).PrivateIpAddress}:3128`,
      }),
  ],
  ['an endpoint for each service', 'clear', isolated()],
  ['no endpoint for ECR', 'broken', isolated(['ecr.dkr'])],
  ['an S3 endpoint on no route table', 'broken', isolated(['s3'])],
  [
    'an S3 endpoint on no route table, beside an unrelated peering',
    'broken',
    isolated(['s3'], ({ cluster }) => cluster.route(cluster.privateTable, '10.9.0.0/16', 'pcx-01')),
  ],
  [
    'no endpoint for Pod Identity, which a pod uses',
    'broken',
    isolated([], ({ cluster, nodes }) =>
      cluster.workload('team/uploader', nodes, { env: { AWS_CONTAINER_CREDENTIALS_FULL_URI: 'agent' } }),
    ),
  ],
  [
    "no default route in a shared VPC, whose owner's endpoints are hidden",
    'unknown',
    (parts) => [defaultRoute()(parts), Object.assign(parts.cluster.aws.Vpcs[0], { OwnerId: '444455556666' })],
  ],
  ['an endpoint without private DNS', 'broken', withoutPrivateDns],
  ['the same, where an unseen zone may name it', 'unknown', all(withoutPrivateDns, unseenZones)],
  ['endpoints for ECR only, a link to a hub and unseen zones', 'unknown', all(isolated(['ec2']), hubLink, unseenZones)],
  ['the same, where no zone names the rest', 'broken', all(isolated(['ec2']), hubLink)],
  ['the same with unseen zones and no link', 'broken', all(isolated(['ec2']), unseenZones)],
  ['a deleted NAT gateway beside a link to a hub', 'broken', all(lostNat, hubLink, unseenZones)],
  ['a group that lets out only to a hub', 'unknown', all(egressOnlyTo('10.8.0.0/16'), hubLink, unseenZones)],
  ['a group that keeps nodes from the hub too', 'broken', all(egressOnlyTo('10.0.0.0/16'), hubLink, unseenZones)],
  ['endpoints that admit nobody', 'broken', isolated([], (_, __, group) => group.IpPermissions.splice(0))],
  ['no endpoint for STS, which no pod uses yet', 'at-risk', isolated(['sts'])],
  ['no endpoint for STS, which a pod uses', 'broken', isolated(['sts'], roleUser)],
  ["a pod subnet with no way out, when pods take the node's address", 'clear', podSubnetWithoutRoute({})],
  ['the same under external SNAT', 'broken', podSubnetWithoutRoute({ AWS_VPC_K8S_CNI_EXTERNALSNAT: 'true' })],
]);

it('reports a deleted NAT gateway once, however many tables name it', () => {
  const { cluster } = healthyCluster();
  for (const zone of ['a', 'b'])
    cluster.route(cluster.routeTable(zone, [cluster.subnets[zone]]), ANYWHERE, 'nat-0404', 'blackhole');
  expect(cluster.findings(RULE)).toMatchObject([{ fixes: [{ changes: [{ type: 'route' }, { type: 'route' }] }, {}] }]);
});

it('takes the word of the config for a transit gateway, and says so', () => {
  const parts = healthyCluster();
  defaultRoute('tgw-01')(parts);
  const settings = { assumeEgressVia: ['tgw-01'] };
  expect(parts.cluster.verdict(RULE, settings)).toBe('clear');
  expect(parts.cluster.audit(settings).coverage.assumptions).toEqual([expect.stringContaining('tgw-01 is assumed')]);
});

it('mends a dead route with a NAT gateway that works, or else with endpoints', () => {
  const parts = healthyCluster();
  lostNat(parts);
  const [{ fixes }] = parts.cluster.findings(RULE);
  expect(fixes).toMatchObject([
    { verified: true, changes: [{ type: 'route', natGatewayId: parts.cluster.nat.NatGatewayId }] },
    { verified: true },
  ]);
  expect(fixes[1].changes.map(({ serviceName }) => serviceName.replace('com.amazonaws.eu-west-1.', '')).sort()).toEqual(
    ['ec2', 'ecr.api', 'ecr.dkr', 's3', 'sts'],
  );
});

it.each([
  ['names it when nodes have lost ECR and EC2 the same way', defaultRoute(), true],
  ['takes it as mirrored when only one endpoint is missing', isolated(['ecr.dkr']), false],
])('with no route to the registry of a running pod, %s', (_, change, isNamed) => {
  const parts = healthyCluster();
  parts.cluster.workload('shop/web', parts.nodes, { image: 'quay.io/shop/web:1' });
  change(parts);
  const findings = parts.cluster.findings(RULE);
  expect([findings.length, JSON.stringify(findings[0].evidence).includes('quay.io')]).toEqual([1, isNamed]);
});
