import { describe, expect, it } from 'vitest';
import { healthyCluster } from '../../../support/cluster.js';
import { chart, manifest, PODS, policy, preview, workload } from '../../../support/manifests.js';

const BLOCKED = 'webhook-port-blocked broken';
const AT_RISK = 'webhook-port-blocked at-risk';
const MISSING = 'webhook-backend-missing broken';
const CLASH = 'webhook-port-clash broken';
const TAINT = { key: 'edge', effect: 'NoSchedule' };

/** Each row gives the manifests, after any change to the cluster, and all that is new. */
function table(rows, options = {}) {
  it.each(rows)('%s', async (_, setUp, expected) => {
    const parts = healthyCluster(options);
    const { news, cured } = await preview(parts.cluster, setUp(parts));
    expect({ news, cured }).toEqual({ news: expected, cured: [] });
  });
}

/** Adds `edge`, a node group that admits the control plane on 443 and 10250 only. */
function closedGroup(cluster, options = {}) {
  const group = cluster.nodeSecurityGroup('edge');
  cluster.allowIn(group, cluster.clusterGroup, 'udp 53', 'tcp 53');
  cluster.allowIn(cluster.clusterGroup, group, 'all');
  cluster.nodeGroup('edge', { groups: [group], labels: { pool: 'edge' }, ...options });
  return group;
}

const beside =
  (group, pod) =>
  ({ cluster }) =>
    closedGroup(cluster, group) && chart(pod);
const required = (...matchExpressions) => ({
  nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] } },
});
const client = { service: { namespace: 'team', name: 'hook' } };
const calledBy = (caller) => () => [...chart().slice(0, 2), caller];
const crd = (...names) =>
  manifest('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'widgets.example.com', {
    spec: {
      versions: names.map((name) => ({ name, served: true })),
      conversion: { strategy: 'Webhook', webhook: { clientConfig: client } },
    },
  });

describe('nodes that admit the control plane on 443 and 10250', () =>
  table(
    [
      ['a closed port', () => chart(), [BLOCKED]],
      ['an open port', () => chart({ port: 10250 }), []],
      ['a closed port by its name', () => chart({ targetPort: 'https' }), [BLOCKED]],
      ['a number that the pod does not declare', () => chart({ port: 10250, targetPort: 9443 }), [BLOCKED]],
      ["no targetPort, so the Service's own", () => chart({ targetPort: null }), []],
      ['a name that the pod does not declare', () => chart({ targetPort: 'metrics' }), [MISSING]],
      [
        "a name on a sidecar's port",
        () =>
          chart({
            port: 10250,
            targetPort: 'proxy',
            initContainers: [
              { name: 'proxy', restartPolicy: 'Always', ports: [{ name: 'proxy', containerPort: 8443 }] },
            ],
          }),
        [BLOCKED],
      ],
      ...['StatefulSet', 'DaemonSet', 'ReplicaSet', 'Pod'].map((kind) => [
        `a ${kind}`,
        () => chart({ kind }),
        [BLOCKED],
      ]),
      ['a Job, which cannot be counted on to serve', () => chart({ kind: 'Job' }), [MISSING]],
      ['zero replicas', () => chart({ replicas: 0 }), [MISSING]],
      ['a Service that selects nothing', () => chart({ labels: { app: 'other' } }), [MISSING]],
      ['no Service', ({ cluster }) => cluster.object('Namespace', 'team') && chart().slice(2), [MISSING]],
      [
        'an APIService',
        calledBy(manifest('apiregistration.k8s.io/v1', 'APIService', 'v1.example.com', { spec: client })),
        [BLOCKED],
      ],
      ['a conversion webhook', calledBy(crd('v1', 'v2')), [BLOCKED]],
      ['a conversion webhook with one version', calledBy(crd('v1')), []],
      [
        'a new Service and caller for pods that run',
        ({ cluster, nodes }) => cluster.workload('team/hook', nodes) && chart().slice(1),
        [BLOCKED],
      ],
      [
        'Endpoints for a Service without a selector',
        ({ nodes }) => [
          manifest('v1', 'Service', 'team/hook', { spec: { ports: [{ port: 443 }] } }),
          manifest('v1', 'Endpoints', 'team/hook', {
            subsets: [{ addresses: [{ ip: nodes[0].address }], ports: [{ port: 9443 }] }],
          }),
          chart()[2],
        ],
        [BLOCKED],
      ],
      [
        'control plane interfaces that are not listed',
        ({ cluster }) => cluster.controlPlane.map((nic) => Object.assign(nic, { Description: '' })) && chart(),
        [BLOCKED],
      ],
      [
        'a closed group, and an open one that has no node',
        ({ cluster, group }) => {
          cluster.allowIn(group, cluster.clusterGroup, 'udp 53', 'tcp 53');
          cluster.allowIn(cluster.clusterGroup, group, 'all');
          return cluster.nodeGroup('spare', { size: 0 }) && chart();
        },
        [BLOCKED],
      ],
    ],
    { ownGroup: true },
  ));

describe('an open node group beside a closed one', () =>
  table([
    ['pods that fit both', beside(), [AT_RISK]],
    ['a selector for the open one', beside({}, { nodeSelector: { pool: 'general' } }), []],
    ['a selector for the closed one', beside({}, { nodeSelector: { pool: 'edge' } }), [BLOCKED]],
    [
      'an affinity',
      beside({}, { affinity: required({ key: 'pool', operator: 'NotIn', values: ['general'] }) }),
      [BLOCKED],
    ],
    ['a taint', beside({ taints: [TAINT] }), []],
    [
      'a tolerated taint',
      beside({ taints: [TAINT] }, { tolerations: [{ key: 'edge', operator: 'Exists' }] }),
      [AT_RISK],
    ],
    ['a DaemonSet, which is sure to run on both', beside({}, { kind: 'DaemonSet' }), [BLOCKED]],
    ['a named node', ({ cluster, nodes }) => closedGroup(cluster) && chart({ nodeName: nodes[0].name }), []],
    ['the closed one at zero', beside({ size: 0 }), [AT_RISK]],
    ['a selector for the one at zero', beside({ size: 0 }, { nodeSelector: { pool: 'edge' } }), [BLOCKED]],
    ['no eligible node', beside({}, { nodeSelector: { pool: 'gpu' } }), [MISSING]],
    [
      'a Karpenter pool from the same manifests',
      ({ cluster }) => {
        cluster.nodePool('batch', [closedGroup(cluster, { size: 0, taints: [TAINT] })]);
        const pool = cluster.find('NodePool', 'batch');
        cluster.remove('NodePool');
        return [pool, ...chart({ nodeSelector: { 'karpenter.sh/nodepool': 'batch' } })];
      },
      [BLOCKED],
    ],
  ]));

describe('ports that are shared with the node', () => {
  const exporter = { ports: [{ containerPort: 9443 }] };
  table([
    ["the kubelet's on the host network", () => chart({ port: 10250, hostNetwork: true }), [CLASH]],
    ["the kubelet's on Fargate", ({ cluster }) => cluster.fargate('team') && chart({ port: 10250 }), [CLASH]],
    ['another on Fargate', ({ cluster }) => cluster.fargate('team') && chart(), []],
    ["an agent's", ({ cluster }) => cluster.agent('exporter', exporter) && chart({ hostNetwork: true }), [CLASH]],
    [
      'that of an agent in the same manifests',
      () => [
        workload('team/exporter', { kind: 'DaemonSet', hostNetwork: true, ...exporter }),
        ...chart({ hostNetwork: true }),
      ],
      [CLASH],
    ],
    [
      "an agent's, as a hostPort",
      ({ cluster }) =>
        cluster.agent('exporter', exporter) && chart({ ports: [{ containerPort: 8443, hostPort: 9443 }] }),
      [CLASH],
    ],
    [
      'one that is taken on a node, which the scheduler avoids',
      ({ cluster, nodes }) =>
        cluster.workload('team/other', nodes.slice(0, 1), { hostNetwork: true, ...exporter }) &&
        chart({ hostNetwork: true }),
      [],
    ],
    [
      'one that a running webhook holds first',
      ({ cluster, nodes }) =>
        cluster.webhook('team/hook', nodes, { hostNetwork: true }) && [
          workload('team/exporter', { kind: 'DaemonSet', hostNetwork: true, ...exporter }),
        ],
      [],
    ],
  ]);
});

describe('an overlay', () =>
  table(
    [
      ['a pod address', () => chart(), ['webhook-address-unroutable broken']],
      ['the host network', () => chart({ hostNetwork: true }), []],
      ['Fargate', ({ cluster }) => cluster.fargate('team') && chart({ dnsPolicy: 'Default' }), []],
    ],
    { cni: (cluster) => cluster.calico() },
  ));

describe('a CNI', () =>
  table([
    [
      'that is not modelled',
      ({ cluster, nodes }) => {
        cluster.remove('DaemonSet');
        cluster.remove('Pod', 'aws-node');
        cluster.hasOverlay = true;
        return cluster.workload('default/api', nodes) && chart({ dnsPolicy: 'Default' });
      },
      ['webhook-address-unroutable broken'],
    ],
    [
      'beside the one that runs',
      () => [
        workload('kube-system/calico-node', {
          kind: 'DaemonSet',
          hostNetwork: true,
          env: [
            { name: 'CALICO_NETWORKING_BACKEND', value: 'vxlan' },
            { name: 'CALICO_IPV4POOL_VXLAN', value: 'Always' },
          ],
        }),
      ],
      ['cni-config-invalid broken'],
    ],
    ['with custom networking and no ENIConfig', () => [customNetworking()], ['cni-config-invalid broken']],
    ['with custom networking and its ENIConfigs', ({ cluster }) => [customNetworking(), ...eniConfigs(cluster)], []],
  ]));

function customNetworking() {
  const env = [
    { name: 'AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG', value: 'true' },
    { name: 'ENI_CONFIG_LABEL_DEF', value: 'topology.kubernetes.io/zone' },
  ];
  return workload('kube-system/aws-node', { kind: 'DaemonSet', hostNetwork: true, env });
}

function eniConfigs({ subnets }) {
  return [subnets.a, subnets.b].map(({ AvailabilityZone, SubnetId }) =>
    manifest('crd.k8s.amazonaws.com/v1alpha1', 'ENIConfig', AvailabilityZone, { spec: { subnet: SubnetId } }),
  );
}

describe('enforced NetworkPolicies', () => {
  const onlyHttps = { policyTypes: ['Egress'], egress: [{ ports: [{ port: 443 }] }] };
  const fromSubnet = ({ CidrBlock }) => ({ ingress: [{ from: [{ ipBlock: { cidr: CidrBlock } }] }] });
  table(
    [
      ['a new one and new pods', () => [...chart(), policy('team/deny')], [BLOCKED]],
      [
        'a new one that opens the named port',
        () => [...chart(), policy('team/allow', { ingress: [{ ports: [{ port: 'https' }] }] })],
        [],
      ],
      [
        'a new one that admits one control plane subnet',
        ({ cluster }) => [...chart(), policy('team/allow', fromSubnet(cluster.subnets.a))],
        [BLOCKED],
      ],
      [
        'a new one and pods that run',
        ({ cluster, nodes }) => cluster.webhook('team/hook', nodes) && [policy('team/deny')],
        [BLOCKED],
      ],
      ['an existing one and new pods', ({ cluster }) => cluster.policy('team/deny', {}) && chart(), [BLOCKED]],
      ...['Deployment', 'Job', 'CronJob'].map((kind) => [
        `one that keeps a new ${kind} from DNS`,
        ({ cluster }) => cluster.policy('team/egress', onlyHttps) && [workload('team/task', { kind })],
        ['dns-port-blocked broken'],
      ]),
      [
        'one that finds kube-system by its automatic label',
        () => [
          workload('team/task'),
          manifest('v1', 'Namespace', 'kube-system', { labels: { tier: 'system' } }),
          policy('team/egress', {
            egress: [
              { to: [{ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'kube-system' } } }] },
            ],
          }),
        ],
        [],
      ],
    ],
    { cni: (cluster) => cluster.vpcCni({}, { policies: true }) },
  );
  table([['but not where nothing enforces them', () => [...chart(), policy('team/deny')], []]]);
});

describe('a webhook for pods', () => {
  const onlyLabelled = { rules: PODS, namespaceSelector: { matchLabels: { checked: 'true' } } };
  const team = (labels) => manifest('v1', 'Namespace', 'team', { labels });
  table([
    ['that fails closed by default', () => chart({ hook: { rules: PODS } }), ['webhook-deadlock at-risk']],
    ['that fails open', () => chart({ hook: { rules: PODS, failurePolicy: 'Ignore' } }), []],
    [
      'that selects its own namespace',
      () => [team({ checked: 'true' }), ...chart({ hook: onlyLabelled })],
      ['webhook-deadlock at-risk'],
    ],
    ['that selects other namespaces', () => [team(), ...chart({ hook: onlyLabelled })], []],
  ]);
});

describe('security groups for pods', () => {
  const groupPolicy = (group) =>
    manifest('vpcresources.k8s.aws/v1beta1', 'SecurityGroupPolicy', 'team/hook', {
      spec: { podSelector: { matchLabels: { app: 'hook' } }, securityGroups: { groupIds: [group] } },
    });
  const quiet = { dnsPolicy: 'Default' };
  const cni = (cluster) => cluster.vpcCni({ ENABLE_POD_ENI: 'true' });
  table(
    [
      [
        'a closed group for new pods',
        ({ cluster }) => [...chart(quiet), groupPolicy(cluster.group('pods'))],
        [BLOCKED],
      ],
      ['an open group', ({ cluster }) => [...chart(quiet), groupPolicy(cluster.clusterGroup)], []],
      [
        'a closed group for pods that run',
        ({ cluster, nodes }) => cluster.webhook('team/hook', nodes) && [groupPolicy(cluster.group('pods'))],
        [AT_RISK],
      ],
    ],
    { cni },
  );
  table([
    [
      'a closed group while the CNI has them off',
      ({ cluster }) => [...chart(quiet), groupPolicy(cluster.group('pods'))],
      [],
    ],
    [
      'a closed group on Fargate',
      ({ cluster }) => cluster.fargate('team') && [...chart(quiet), groupPolicy(cluster.group('pods'))],
      [BLOCKED],
    ],
  ]);

  it('are unknown where neighbours have some from a policy that was not given', async () => {
    const { cluster, nodes } = healthyCluster({ cni });
    const podNic = ({ subnet }) => cluster.nic(subnet, [cluster.clusterGroup], { InterfaceType: 'branch' });
    cluster.workload('team/other', nodes, { podNic });
    expect(await preview(cluster, chart(quiet))).toMatchObject({ news: [], unknown: ['webhook-port-blocked'] });
  });
});

describe('the report', () => {
  it.each([
    ['a closed port', { ownGroup: true }, {}],
    ['an overlay', { cni: (cluster) => cluster.calico() }, {}],
    ['a clash', {}, { port: 10250, hostNetwork: true }],
    ['a deadlock', {}, { hook: { rules: PODS } }],
  ])('of %s has the ids of the real install, and no address that a pod does not have', async (_, options, settings) => {
    const { cluster, nodes } = healthyCluster(options);
    const { added } = await preview(cluster, chart(settings));
    const taken = cluster.objects.flatMap(({ spec, status }) => (spec?.hostNetwork ? [] : (status?.podIP ?? [])));
    const real = JSON.stringify(cluster.aws);
    const shown = JSON.stringify(added).match(/\b\d+\.\d+\.\d+\.\d+\b(?!\/)/g) ?? [];
    expect(shown.filter((address) => taken.includes(address) || !real.includes(`"${address}"`))).toEqual([]);

    cluster.webhook('team/hook', nodes, settings);
    const essentials = ({ id, state, severity }) => ({ id, state, severity });
    expect(added).toHaveLength(1);
    expect(added.map(essentials)).toEqual(cluster.findings().map(essentials));
  });

  it('has a fix that was tried', async () => {
    const { cluster, group } = healthyCluster({ ownGroup: true });
    const { added } = await preview(cluster, chart());
    expect(added[0].fixes[0]).toMatchObject({ verified: true, changes: [{ groupId: group, port: 9443 }] });
  });

  it.each([
    ['an instance type, which a group at zero may have', (cluster) => cluster.nodeGroup('spare', { size: 0 })],
    [
      'an instance type, on Auto Mode without its pools',
      (cluster) => Object.assign(cluster.without(['nodePools'], 'absent').eks, { computeConfig: { enabled: true } }),
    ],
  ])('is unknown for pods that need %s', async (_, setUp) => {
    const { cluster } = healthyCluster();
    const manifests = chart({ nodeSelector: { 'node.kubernetes.io/instance-type': 'g5.xlarge' } });
    expect((await preview(cluster, manifests)).news).toEqual([MISSING]);
    setUp(cluster);
    const { news, unknown } = await preview(cluster, manifests);
    expect(news).toEqual([]);
    expect(unknown).toContain('webhook-backend-missing');
  });

  it('names a workload that fits no node', async () => {
    const { report } = await preview(healthyCluster().cluster, [
      workload('team/train', { nodeSelector: { gpu: 'a' } }),
    ]);
    expect(report.coverage.assumptions).toContainEqual(
      expect.stringMatching(/takes the pods of Deployment team\/train/),
    );
  });

  it.each([
    ['Kubernetes', (cluster) => cluster.withoutKubernetes()],
    ['nodes', (cluster) => cluster.without(['nodes'])],
    ['security groups', (cluster) => cluster.without(['securityGroups'])],
    ['node groups', (cluster) => cluster.without(['nodegroups'])],
  ])('is unknown without %s', async (_, blind) => {
    const { report, news } = await preview(blind(healthyCluster().cluster), chart({ nodeSelector: { pool: 'spare' } }));
    const isNodeMissing = report.coverage.parts.securityGroups.status === 'denied';
    expect(news).toEqual(isNodeMissing ? [MISSING] : []);
    expect(report.coverage.passed['webhook-port-blocked']).toBe(0);
    expect(report.comparison.newUnknowns).toContainEqual(
      expect.objectContaining({
        rule: 'webhook-port-blocked',
        subject: { kind: 'Service', namespace: 'team', name: 'hook' },
      }),
    );
  });
});

it.each([
  ['hostNetwork', { hostNetwork: true }],
  ['a hostPort', { ports: [{ containerPort: 9443, hostPort: 9443 }] }],
])('a pod with %s that a Fargate profile selects starts nowhere, though a node would take it', async (_, pod) => {
  const { cluster } = healthyCluster();
  expect((await preview(cluster, chart(pod))).news).toEqual([]);
  cluster.fargate('team');
  const { news, added } = await preview(cluster, chart(pod));
  expect(news).toEqual([MISSING]);
  expect(added[0].summary).toContain('Fargate runs none with hostNetwork or a hostPort');
});

it.each([
  ['helm.toolkit.fluxcd.io/v2', 'HelmRelease'],
  ['argoproj.io/v1alpha1', 'Application'],
])('what a %s %s installs is unknown', async (apiVersion, kind) => {
  const { report } = await preview(healthyCluster().cluster, [manifest(apiVersion, kind, 'team/hook')]);
  expect(report.comparison.newUnknowns).toMatchObject([{ code: 'not-rendered', subject: { kind, name: 'hook' } }]);
});

it.each([
  [
    'a rule that words risks',
    chart({ hostNetwork: true, port: 10250 }),
    /^Matching requests for widgets would be refused/,
  ],
  [
    'any other',
    [
      manifest('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding', 'operator', {
        roleRef: { kind: 'ClusterRole', name: 'view' },
        subjects: [{ kind: 'ServiceAccount', namespace: 'team', name: 'operator' }],
      }),
      workload('team/operator', {
        serviceAccountName: 'operator',
        env: [{ name: 'HTTPS_PROXY', value: 'http://proxy:3128' }],
      }),
    ],
    /^Then the calls time out, are refused, or fail/,
  ],
])('the harm that %s predicts does not read as if it were happening', async (_, objects, words) => {
  expect((await preview(healthyCluster().cluster, objects)).added[0].impact).toMatch(words);
});

it('sends a fix for an object that is not installed yet to the manifests', async () => {
  const { added } = await preview(healthyCluster().cluster, chart({ hook: { rules: PODS } }));
  expect(added[0].fixes).toMatchObject([{ kubectl: expect.any(String), note: expect.stringContaining('manifests') }]);
});
