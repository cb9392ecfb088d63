import { describe, expect, it } from 'vitest';
import { LOG_ACTIONS, READ_ACTIONS, RELAY_ACTIONS } from '../../lib/collect/actions.js';
import { AGENT_ENV, ISSUER } from '../support/credentials.js';
import { OWN_ACCOUNT } from '../support/fake-aws.js';
import { AwsError } from '../support/fake-aws-services.js';
import { DATA_ACCOUNT, DATA_HOSTS } from '../support/fake-data-services.js';
import { OWN_NAMES } from '../support/names.js';
import { CLUSTER_TAG, defaults, eni, flaws, fleet, PODS, pod, startWorld, subnet } from './world.js';

const NETWORK_ACCOUNT = '222222222222';

const routingTo = (...Routes: object[]) => [{ RouteTableId: 'rtb-1', VpcId: 'vpc-1', Routes }];

function attachment(ResourceId: string, ResourceOwnerId: string, TransitGatewayOwnerId: string) {
  const Association = { TransitGatewayRouteTableId: `table-of-${ResourceId}` };
  return {
    TransitGatewayAttachmentId: `to-${ResourceId}`,
    TransitGatewayId: 'tgw-1',
    ResourceId,
    ResourceOwnerId,
    TransitGatewayOwnerId,
    Association,
  };
}

/** A transit gateway that sends vpc-1's default route to a NAT gateway in vpc-egress. */
function hub(owner: string) {
  const toVpc = (DestinationCidrBlock: string, ResourceId: string) => [
    { DestinationCidrBlock, State: 'active', TransitGatewayAttachments: [{ ResourceId, ResourceType: 'vpc' }] },
  ];
  return {
    TransitGatewayAttachments: [attachment('vpc-1', OWN_ACCOUNT, owner), attachment('vpc-egress', owner, owner)],
    'table-of-vpc-1': toVpc('0.0.0.0/0', 'vpc-egress'),
    'table-of-vpc-egress': toVpc('10.0.0.0/16', 'vpc-1'),
  };
}

const egressVpc = {
  Vpcs: [{ VpcId: 'vpc-egress' }],
  NatGateways: [
    { NatGatewayId: 'nat-1', VpcId: 'vpc-egress', NatGatewayAddresses: [{ NetworkInterfaceId: 'eni-nat' }] },
  ],
  NetworkInterfaces: ['eni-nat', 'eni-unrelated'].map((id) => eni(id, 'subnet-9', { VpcId: 'vpc-egress' })),
};
const spoke = {
  RouteTables: routingTo({ DestinationCidrBlock: '0.0.0.0/0', TransitGatewayId: 'tgw-1' }),
  TransitGatewayAttachments: [attachment('vpc-1', OWN_ACCOUNT, NETWORK_ACCOUNT)],
};

describe('a shared VPC', () => {
  const participant = {
    Vpcs: [{ VpcId: 'vpc-1', OwnerId: NETWORK_ACCOUNT }],
    Subnets: [subnet('subnet-1', '10.0.1.0/24', { Tags: [CLUSTER_TAG] })],
  };
  const owner = {
    Subnets: [subnet('subnet-1', '10.0.1.0/24'), subnet('subnet-public', '10.0.9.0/24')],
    NatGateways: [{ NatGatewayId: 'nat-1', VpcId: 'vpc-1' }],
  };

  it("adds the owner's side, and keeps the cluster account's own tags", async () => {
    const snapshot = await (await startWorld(participant, { [NETWORK_ACCOUNT]: owner })).collect();
    expect(flaws(snapshot)).toEqual({});
    expect(snapshot.parts.natGateways.items).toHaveLength(1);
    expect(snapshot.parts.subnets.items).toMatchObject([{ Tags: [CLUSTER_TAG] }, { SubnetId: 'subnet-public' }]);
  });

  it('does not say that there is no NAT gateway when the owner cannot be entered', async () => {
    const snapshot = await (await startWorld(participant)).collect();
    expect(flaws(snapshot)).toEqual({
      hostedZones: 'failed',
      resolverRuleAssociations: 'failed',
      firewallAssociations: 'failed',
      natGateways: 'denied',
      egressOnlyInternetGateways: 'denied',
      vpcEndpoints: 'denied',
    });
    expect(snapshot.parts.natGateways.reason).toContain(NETWORK_ACCOUNT);
  });
});

describe('beyond the VPC', () => {
  it('follows the default route through a transit gateway into the egress VPC, and reads the way back', async () => {
    const snapshot = await (
      await startWorld(spoke, { [NETWORK_ACCOUNT]: { ...hub(NETWORK_ACCOUNT), ...egressVpc } })
    ).collect();
    const { transitGatewayRoutes, vpcs, networkInterfaces } = snapshot.parts;
    expect(flaws(snapshot)).toEqual({});
    expect(transitGatewayRoutes.items.map((route) => route.TransitGatewayRouteTableId)).toEqual([
      'table-of-vpc-1',
      'table-of-vpc-egress',
    ]);
    expect(vpcs.items.map(({ VpcId }) => VpcId)).toEqual(['vpc-1', 'vpc-egress']);
    expect(networkInterfaces.items.map((item) => item.NetworkInterfaceId).sort()).toEqual(['eni-1', 'eni-nat']);
  });

  it("leaves out a foreign VPC that cannot be read whole, and keeps the cluster's parts complete", async () => {
    const { aws, collect } = await startWorld(spoke, { [NETWORK_ACCOUNT]: { ...hub(NETWORK_ACCOUNT), ...egressVpc } });
    aws.deny('ec2:DescribeRouteTables', ({ account }) => account === NETWORK_ACCOUNT);
    const snapshot = await collect();
    expect(flaws(snapshot)).toEqual({});
    expect(snapshot.parts.vpcs.items).toHaveLength(1);
  });

  it("marks only the transit parts when the gateway's owner cannot be entered", async () => {
    expect(flaws(await (await startWorld(spoke)).collect())).toEqual({
      transitGatewayAttachments: 'partial',
      transitGatewayVpcAttachments: 'denied',
      transitGatewayRoutes: 'denied',
    });
  });

  it('marks a route table that EC2 cuts short', async () => {
    const { aws, collect } = await startWorld({ ...spoke, ...hub(OWN_ACCOUNT) });
    aws.on('ec2:SearchTransitGatewayRoutes', () => ({
      Routes: [{ State: 'active' }],
      AdditionalRoutesAvailable: true,
    }));
    expect(flaws(await collect())).toEqual({ transitGatewayRoutes: 'partial' });
  });

  it.each([
    ['us-east-1', 2],
    ['eu-west-1', 1],
  ])('reads the peer of a default route only in the same region: %s', async (Region, vpcCount) => {
    const data = {
      RouteTables: routingTo({ DestinationCidrBlock: '0.0.0.0/0', VpcPeeringConnectionId: 'pcx-1' }),
      VpcPeeringConnections: [
        {
          VpcPeeringConnectionId: 'pcx-1',
          RequesterVpcInfo: { VpcId: 'vpc-1' },
          AccepterVpcInfo: { VpcId: 'vpc-egress', OwnerId: NETWORK_ACCOUNT, Region },
        },
      ],
    };
    const { parts } = await (await startWorld(data, { [NETWORK_ACCOUNT]: egressVpc })).collect();
    expect([parts.vpcPeeringConnections.items.length, parts.vpcs.items.length]).toEqual([1, vpcCount]);
  });
});

describe('prefix lists', () => {
  const data = {
    RouteTables: routingTo({ DestinationPrefixListId: 'pl-office' }),
    PrefixLists: [{ PrefixListId: 'pl-office' }, { PrefixListId: 'pl-unused' }],
    'pl-office': Array.from({ length: 150 }, (_, index) => ({ Cidr: `10.9.${index}.0/24` })),
  };

  it('reads every entry of the lists that are referred to', async () => {
    const { prefixLists, prefixListEntries } = (await (await startWorld(data)).collect()).parts;
    expect([prefixLists.items.length, prefixListEntries.items.length]).toEqual([1, 150]);
  });

  it('keeps no half of a list', async () => {
    const { aws, collect } = await startWorld(data);
    aws.deny('ec2:GetManagedPrefixListEntries', ({ input }) => input.NextToken !== undefined);
    expect((await collect()).parts.prefixListEntries).toMatchObject({ status: 'denied', items: [] });
  });

  it('does not take a list that it cannot see for an empty one', async () => {
    const snapshot = await (await startWorld({ RouteTables: data.RouteTables })).collect();
    expect(flaws(snapshot)).toEqual({ prefixLists: 'partial', prefixListEntries: 'partial' });
  });
});

/** A Classic Load Balancer for a Service, and a Network Load Balancer for an Ingress. */
function addLoadBalancers({ aws, kubernetes }) {
  const [classic, network] = ['old-1.us-east-1.elb.amazonaws.com', 'new-1.elb.us-east-1.amazonaws.com'];
  const behind = (hostname) => [
    { metadata: { name: 'web', namespace: 'shop' }, spec: {}, status: { loadBalancer: { ingress: [{ hostname }] } } },
  ];
  kubernetes.objects['/api/v1/services'] = behind(classic);
  kubernetes.objects['/apis/networking.k8s.io/v1/ingresses'] = behind(network);
  // The fake speaks only the later of the two APIs.
  const result = (name, xml = '') => Buffer.from(`<Response><${name}Result>${xml}</${name}Result></Response>`);
  const old = `<member><LoadBalancerName>old</LoadBalancerName><DNSName>${classic}</DNSName></member>`;
  aws.on('elasticloadbalancing:DescribeLoadBalancers', ({ input }) =>
    input.Version === '2012-06-01'
      ? result('DescribeLoadBalancers', `<LoadBalancerDescriptions>${old}</LoadBalancerDescriptions>`)
      : { LoadBalancers: [{ LoadBalancerName: 'new', LoadBalancerArn: 'new', DNSName: network, Type: 'network' }] },
  );
  aws.on('elasticloadbalancing:DescribeTargetGroups', () => ({
    TargetGroups: [{ TargetGroupName: 'web', TargetGroupArn: 'web', LoadBalancerArns: ['new'] }],
  }));
  for (const name of ['DescribeInstanceHealth', 'DescribeTargetHealth', 'DescribeTargetGroupAttributes'])
    aws.on(`elasticloadbalancing:${name}`, () => result(name));
}

it('lists exactly the IAM actions that collection sends', async () => {
  const roleArn = `arn:aws:iam::${OWN_ACCOUNT}:role/web`;
  const { aws, kubernetes, cluster } = await startWorld({
    ...hub(OWN_ACCOUNT),
    ...OWN_NAMES,
    ...DATA_ACCOUNT,
    Regions: [{ RegionName: 'us-east-1' }],
    RouteTables: routingTo(
      { TransitGatewayId: 'tgw-1' },
      { VpcPeeringConnectionId: 'pcx-1' },
      { EgressOnlyInternetGatewayId: 'eigw-1' },
    ),
    nodegroups: [{ nodegroupName: 'a', launchTemplate: { id: 'lt-1' } }],
    fargateProfiles: [{ fargateProfileName: 'a' }],
    addons: [{ addonName: 'coredns' }],
    accessEntries: [{ arn: `arn:aws:iam::${OWN_ACCOUNT}:role/on-call` }],
    Instances: [
      { InstanceId: 'i-1', InstanceType: 'm5.large', Tags: [CLUSTER_TAG], IamInstanceProfile: { Arn: 'profile' } },
    ],
    associations: [{ associationId: 'a-1', namespace: 'default', serviceAccount: 'default', roleArn }],
  });
  cluster.identity = { oidc: { issuer: `https://${ISSUER}` } };
  const env = Object.entries(AGENT_ENV).map(([name, value]) => ({ name, value }));
  kubernetes.objects[PODS] = [pod('web', { containers: [{ name: 'web', env }] })];
  addLoadBalancers({ aws, kubernetes });
  aws.on('eks:DescribeAccessEntry', () => ({ accessEntry: { kubernetesGroups: ['eks-auditor-relay'] } }));
  aws.on('logs:FilterLogEvents', () => {
    throw new AwsError(400, 'InvalidOperationException', 'FilterLogEvents is not supported for this log class.');
  });
  aws.on('logs:StartQuery', () => ({ queryId: 'q' }));
  aws.on('logs:GetQueryResults', () => ({ status: 'Complete' }));
  await fleet({
    allRegions: true,
    settings: { ...defaults, controlPlaneLogs: true, destinations: Object.values(DATA_HOSTS) },
  });
  const sent = new Set(aws.calls.map(({ action }) => action));
  // It needs no permission.
  sent.delete('sts:GetCallerIdentity');
  // It follows a finding, not a read.
  sent.add('cloudtrail:LookupEvents');
  expect([...sent].sort()).toEqual(Object.keys({ ...READ_ACTIONS, ...LOG_ACTIONS, ...RELAY_ACTIONS }).sort());
});
