import { describe, expect, it } from 'vitest';
import { diffCluster } from '../../../lib/analysis/diff/cluster-diff.js';
import { headlineOf } from '../../../lib/report/diff/outline.js';
import { base64Pem, makeCa } from '../../support/certificates.js';
import { ANYWHERE, healthyCluster, NOW } from '../../support/cluster.js';
import { causesBetween, type Edit, shop, withoutRule } from './support.js';

const OTHER_CA = await makeCa({ name: 'other-ca' });
const hook = ({ gate }) => gate.caller.webhooks[0];

function closedGroup({ cluster, group }) {
  const closed = cluster.nodeSecurityGroup('closed');
  cluster.allowIn(closed, group, 'all');
  cluster.allowIn(group, closed, 'all');
  return closed;
}

function moveGate(world, nodes, options = {}) {
  for (const kind of ['Deployment', 'Pod', 'Service', 'EndpointSlice', 'ValidatingWebhookConfiguration'])
    world.cluster.remove(kind, 'gate');
  world.gate = world.cluster.webhook('policy/gate', nodes, options);
}

/** Each harm, the rule that reports it, and all that must be blamed for it. */
const HARMS: [string, string, Edit, RegExp[]][] = [
  [
    'a rule that was removed',
    'webhook-port-blocked',
    withoutRule(9443),
    [/\(shop-nodes\) lost the inbound rule: TCP 9443 from sg-/],
  ],
  [
    'an ACL entry that was added',
    'webhook-port-blocked',
    ({ cluster }) =>
      cluster.aws.NetworkAcls[0].Entries.push({
        RuleNumber: 50,
        RuleAction: 'deny',
        Egress: false,
        Protocol: '6',
        CidrBlock: ANYWHERE,
        PortRange: { From: 9443, To: 9443 },
      }),
    [/^Network ACL acl-\w+ gained the inbound entry 50: deny TCP 9443 from 0.0.0.0\/0\.$/],
  ],
  [
    'a subnet that moved to another ACL',
    'kubelet-port-blocked',
    ({ cluster }) =>
      cluster.acl(cluster.subnets.a, {
        inbound: [
          [50, 'deny', 'tcp 10250', ANYWHERE],
          [100, 'allow', 'all', ANYWHERE],
        ],
      }),
    [/^The network ACL of subnet-\w+ changed from acl-\w+ to acl-\w+\.$/],
  ],
  [
    'a route that changed',
    'egress-blocked',
    ({ cluster }) => cluster.route(cluster.privateTable, ANYWHERE, cluster.internetGateway),
    [/its route for 0.0.0.0\/0 changed from nat-\w+ to igw-\w+\.$/],
  ],
  [
    'a NAT gateway that was deleted',
    'egress-blocked',
    ({ cluster }) => {
      cluster.aws.NatGateways = [];
      cluster.aws.NetworkInterfaces = cluster.aws.NetworkInterfaces.filter(
        (nic) => nic.InterfaceType !== 'nat_gateway',
      );
      cluster.route(cluster.privateTable, ANYWHERE, cluster.nat.NatGatewayId, 'blackhole');
    },
    [/to nat-\w+ \(blackhole\)/, /^NAT gateway nat-\w+ was deleted\.$/],
  ],
  [
    'the groups of the nodes',
    'webhook-port-blocked',
    (world) => {
      const GroupId = closedGroup(world);
      for (const { nic } of world.nodes) nic.Groups = [{ GroupId }];
    },
    [/^The security groups of 2 interfaces of node group general changed from sg-\w+ to sg-\w+\.$/],
  ],
  [
    'a new version of a launch template',
    'webhook-port-blocked',
    (world) => {
      const [template] = world.cluster.aws.LaunchTemplateVersions;
      Object.assign(template, { VersionNumber: 2, LaunchTemplateData: { SecurityGroupIds: [closedGroup(world)] } });
      world.cluster.aws.nodegroup[0].launchTemplate.version = '2';
    },
    [
      /^Node group general: launchTemplate.version changed from 1 to 2\. New nodes get the security groups sg-\w+, not sg-/,
    ],
  ],
  [
    'a NetworkPolicy',
    'webhook-port-blocked',
    ({ cluster }) => {
      cluster.policy('policy/deny', { policyTypes: ['Ingress'] });
      cluster.policy('default/unrelated', { podSelector: { matchLabels: { app: 'none' } }, policyTypes: ['Ingress'] });
    },
    [/^NetworkPolicy policy\/deny was created; it has the spec .*policyTypes: \[Ingress\]/],
  ],
  [
    "a Service's target port",
    'webhook-port-blocked',
    (world) => moveGate(world, world.nodes, { port: 8443 }),
    [/^Service policy\/gate: spec.ports\[https\].targetPort changed from 9443 to 8443\.$/],
  ],
  [
    'a selector that matches nothing',
    'webhook-backend-missing',
    ({ gate }) => {
      gate.service.spec.selector = { app: 'typo' };
      gate.slice.endpoints = [];
    },
    [/spec.selector.app changed from gate to typo/],
  ],
  [
    'a Deployment that was scaled to zero',
    'webhook-backend-missing',
    (world) => moveGate(world, []),
    [/^The number of pods that Deployment policy\/gate asks for changed from 2 to 0\.$/],
  ],
  [
    'pods that are no longer ready',
    'webhook-backend-missing',
    (world) => moveGate(world, world.nodes, { ready: false }),
    [/^The number of ready endpoints of Service policy\/gate changed from 2 to 0\.$/],
  ],
  [
    'a Service that was deleted',
    'webhook-backend-missing',
    ({ cluster }) => ['Service', 'EndpointSlice'].map((kind) => cluster.remove(kind, 'gate')),
    [/^Service policy\/gate was deleted\.$/],
  ],
  [
    'a caBundle that was emptied',
    'webhook-cert-untrusted',
    (world) => {
      hook(world).clientConfig.caBundle = btoa('Cg==');
    },
    [/clientConfig.caBundle changed from CN=webhook-ca, issued by .* to /],
  ],
  [
    'a move to a new node group',
    'webhook-port-blocked',
    (world) =>
      moveGate(world, world.cluster.nodeGroup('edge', { groups: [closedGroup(world)], labels: { pool: 'edge' } }), {
        nodeSelector: { pool: 'edge' },
      }),
    [
      /^Node group edge was created\.$/,
      /^The pods of Deployment policy\/gate moved from node group general to node group edge\.$/,
    ],
  ],
  [
    'a setting of the CNI',
    'cni-config-invalid',
    ({ cluster }) => cluster.vpcCni({ AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG: 'true' }, { policies: true }),
    [/^DaemonSet kube-system\/aws-node: AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG was set to true\.$/],
  ],
  [
    'an access entry that was deleted',
    'node-role-unmapped',
    ({ cluster }) => cluster.aws.accessEntries.splice(0),
    [/^Access entry arn:aws:iam::\d+:role\/shop-node was deleted\.$/],
  ],
  [
    'a subnet that filled up',
    'subnet-addresses-low',
    ({ cluster }) => {
      cluster.subnets.a.AvailableIpAddressCount = 1;
    },
    [/AvailableIpAddressCount changed from 4000 to 1\.$/],
  ],
];

describe('among replaced pods and nodes and unrelated changes', () => {
  it.each(HARMS)('blames %s, and nothing else', (_, rule, harm, expected) => {
    const causes = causesBetween(shop(), shop({ isLater: true }, harm), rule);
    expect(causes.length).toBeGreaterThan(0);
    for (const { status, confirmed, descriptions } of causes) {
      expect({ status, confirmed }).toEqual({ status: 'new', confirmed: true });
      expect(descriptions).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
    }
  });

  it.each(HARMS)('finds the cure when %s is taken back', (_, rule, harm) => {
    const causes = causesBetween(shop({}, harm), shop({ isLater: true }), rule);
    expect(causes.length).toBeGreaterThan(0);
    for (const { status, confirmed, descriptions } of causes) {
      expect({ status, confirmed }).toEqual({ status: 'cured', confirmed: true });
      expect(descriptions.join()).not.toMatch(/TCP 22|default\/|Time passed/);
    }
  });

  it('finds nothing to tell', () => {
    expect(causesBetween(shop(), shop({ isLater: true }))).toEqual([]);
  });
});

describe('several changes', () => {
  const denyAll = ({ cluster }) => cluster.policy('policy/deny', { policyTypes: ['Ingress'] });

  it('are all named when each blocks by itself', () => {
    const [{ descriptions }] = causesBetween(shop(), shop({}, withoutRule(9443), denyAll));
    expect(descriptions).toEqual([expect.stringContaining('TCP 9443'), expect.stringContaining('policy/deny')]);
  });

  it('are all named when they block only together', () => {
    const open = ({ cluster, group }) => cluster.allowIn(group, cluster.controlPlaneGroup, 'tcp 8443');
    const [{ descriptions }] = causesBetween(
      shop({}, open),
      shop({}, (world) => moveGate(world, world.nodes, { port: 8443 })),
    );
    expect(descriptions).toEqual([
      expect.stringContaining('lost the inbound rule: TCP 8443'),
      expect.stringContaining('targetPort'),
    ]);
  });

  it('are told apart when each has its own finding', () => {
    const causes = causesBetween(shop(), shop({}, withoutRule(9443), withoutRule(10250)));
    expect(causes).toMatchObject([
      { rule: 'webhook-port-blocked', descriptions: [expect.stringContaining('TCP 9443')] },
      { rule: 'kubelet-port-blocked', descriptions: [expect.stringContaining('TCP 10250')] },
    ]);
  });

  it('are one change when one CA is written to many webhooks', () => {
    const many =
      (caBundle: string) =>
      ({ cluster, gate }) => {
        gate.clientConfig.caBundle = caBundle;
        for (let index = 0; index < 30; index++) cluster.conversion(`kind${index}`, gate.clientConfig);
      };
    const [{ descriptions }] = causesBetween(
      shop({}, many(base64Pem(OTHER_CA))),
      shop({}, many(btoa('junk'))),
      'webhook-cert-untrusted',
    );
    expect(descriptions).toEqual([expect.stringMatching(/and 28 more: caBundle changed from CN=other-ca/)]);
  });
});

it('compares a security group with the one that replaced it', () => {
  const old = shop();
  const text = JSON.stringify(shop({}, withoutRule(9443)));
  const [groupId] = old.parts.securityGroups.items.flatMap(({ GroupId, GroupName }) =>
    GroupName === 'shop-nodes' ? GroupId : [],
  );
  const current = JSON.parse(text.replaceAll(groupId, 'sg-0feed'));
  expect(causesBetween(old, current)).toMatchObject([
    {
      confirmed: true,
      descriptions: [expect.stringMatching(new RegExp(`TCP 9443 from sg-\\w+\\. sg-0feed replaced ${groupId}`))],
    },
  ]);
});

it('blames only the passing of time for a certificate that has expired', () => {
  const now = new Date('2050-01-01T00:00:00Z');
  const { changes } = diffCluster(shop(), shop({ isLater: true }), { oldTime: NOW, now });
  expect(changes).toMatchObject([
    { rule: 'webhook-cert-untrusted', cause: { confirmed: true, changes: [{ kind: 'time' }] } },
  ]);
});

it('confirms a cause although the failed calls that followed it are in the new snapshot', () => {
  const failing = ({ cluster }) => cluster.failedCall('gate.example.com', 'context deadline exceeded');
  expect(causesBetween(shop(), shop({}, withoutRule(9443), failing))).toMatchObject([{ confirmed: true }]);
  expect(causesBetween(shop(), shop({}, failing))).toMatchObject([
    { rule: 'webhook-calls-failing', confirmed: false, note: expect.stringContaining('observed') },
  ]);
});

it.each([{ limits: { auditsEach: 1 } }, { limits: { auditsInAll: 1 } }, { clock: () => 2, deadline: 1 }])(
  'names suspects, unconfirmed, at the limit %o',
  (limit) => {
    const { changes } = diffCluster(shop(), shop({}, withoutRule(9443)), { oldTime: NOW, now: NOW, ...limit });
    expect(changes[0]?.cause).toMatchObject({
      confirmed: false,
      changes: [{ before: expect.stringContaining('TCP 9443') }],
      note: expect.stringContaining('limit'),
    });
  },
);

it('leaves both snapshots as they were', () => {
  for (const [, , harm] of HARMS.slice(4, 15)) {
    const snapshots = [shop(), shop({ isLater: true }, harm)] as const;
    const text = JSON.stringify(snapshots);
    causesBetween(...snapshots);
    expect(JSON.stringify(snapshots)).toBe(text);
  }
});

it('does not blame a deleted workload whose address has gone to the pod that is now blocked', () => {
  const old = shop({}, ({ cluster, nodes }) => {
    cluster.address(cluster.subnets.a);
    cluster.workload('policy/gone', nodes.slice(0, 1));
  });
  const current = shop({}, (world) => {
    const own = world.cluster.nic(world.cluster.subnets.a, [closedGroup(world)], { InterfaceType: 'branch' });
    moveGate(world, world.nodes.slice(0, 1), { podNic: () => own });
  });
  const addressOf = ({ parts }, prefix: string) =>
    parts.pods.items.find(({ metadata }) => metadata.name.startsWith(prefix)).status.podIP;
  expect(addressOf(current, 'gate')).toBe(addressOf(old, 'gone'));
  const [{ confirmed, descriptions }] = causesBetween(old, current, 'webhook-port-blocked');
  expect(confirmed).toBe(true);
  expect(descriptions).toEqual([expect.stringContaining('security groups of the pods of Deployment policy/gate')]);
});

describe('many changes at once', () => {
  const APPS = Array.from({ length: 30 }, (_, index) => `app-${index}`);

  /** Each workload has a policy of its own. In the later snapshot they forget DNS. */
  function fleet(forgetsDns: boolean, alsoShutIn?: string) {
    const { cluster, nodes } = healthyCluster();
    cluster.vpcCni({}, { policies: true });
    const dns = { ports: ['UDP', 'TCP'].map((protocol) => ({ protocol, port: 53 })) };
    for (const app of APPS) {
      const { matchLabels } = cluster.workload(`default/${app}`, nodes.slice(0, 1));
      const policy = (name: string, egress: object[]) =>
        cluster.policy(`default/${name}`, { podSelector: { matchLabels }, policyTypes: ['Egress'], egress });
      policy(app, [{ ports: [{ port: 443 }] }, ...(forgetsDns || app === alsoShutIn ? [] : [dns])]);
      if (app === alsoShutIn && !forgetsDns) policy('its-dns', [dns]);
    }
    return cluster.snapshot();
  }

  it('confirms each cause, in fewer audits than there are changes', () => {
    const { changes } = diffCluster(fleet(false), fleet(true), { oldTime: NOW, now: NOW, limits: { auditsInAll: 7 } });
    expect(changes).toHaveLength(APPS.length);
    for (const { finding, cause } of changes)
      expect(cause).toMatchObject({
        confirmed: true,
        changes: [{ resource: `NetworkPolicy ${finding.resources[0]}` }],
      });
  });

  it('still blames a deleted policy that its finding does not name', () => {
    const { changes } = diffCluster(fleet(false, 'app-7'), fleet(true, 'app-7'), { oldTime: NOW, now: NOW });
    expect(changes.find(({ finding }) => finding.resources[0] === 'default/app-7').cause).toMatchObject({
      confirmed: true,
      changes: [{ kind: 'removed', resource: 'NetworkPolicy default/its-dns' }],
    });
  });

  it('stops when the clock says so, and counts what it could not confirm', () => {
    let time = 0;
    const onTrial = () => (time += 6000);
    const diff = diffCluster(fleet(false), fleet(true), { oldTime: NOW, now: NOW, clock: () => time, onTrial });
    expect(headlineOf({ schemaVersion: 1, clusters: [diff], gaps: [] }).caveats).toContain(
      'The search reached its limit, so 30 causes could not be confirmed.',
    );
  });
});
