import { describe, expect, it } from 'vitest';
import { irsa } from '../../../support/credentials.js';
import { scene, unknown } from './support.js';
import { planTable } from './table.js';

const LOCKED_OUT = ['broken node-role-unmapped'];
const UNKNOWN = ['plan-unmodelled'];
const nameOf = (arn) => arn.split('/').at(-1);
const role = (arn) => ({ arn, name: nameOf(arn) });
const document = (...statements) =>
  JSON.stringify({ Statement: statements.map((each) => ({ Effect: 'Allow', Resource: '*', ...each })) });
const mapping = (arn) => `- rolearn: ${arn}\n  groups: [system:nodes]\n`;

/** Maps the nodes' role in aws-auth alone, and gives the plan's view of it. */
function awsAuth({ cluster }) {
  const data = { mapRoles: mapping(cluster.nodeRole) };
  cluster.eks.accessConfig.authenticationMode = 'CONFIG_MAP';
  cluster.object('ConfigMap', 'kube-system/aws-auth', { data });
  return { metadata: [{ name: 'aws-auth', namespace: 'kube-system' }], data };
}

describe('IAM roles', () => {
  const ROLE = 'aws_iam_role.this';
  const CLUSTER_ROLE = 'arn:aws:iam::111122223333:role/control-plane';
  const detach = (s, policy, name = nameOf(s.cluster.nodeRole)) =>
    s.plan.delete('aws_iam_role_policy_attachment.a', { role: name, policy_arn: `arn:aws:iam::aws:policy/${policy}` });
  const inline = (s, before, after) => {
    const policyOf = (Action) => ({ policy: document({ Action }) });
    s.plan.update('aws_iam_role_policy.a', { role: nameOf(s.cluster.nodeRole), ...policyOf(before) }, policyOf(after));
  };
  planTable([
    ["the nodes', deleted", LOCKED_OUT, (s) => s.plan.delete(ROLE, role(s.cluster.nodeRole))],
    ['one in aws-auth, deleted', LOCKED_OUT, (s) => awsAuth(s) && s.plan.delete(ROLE, role(s.cluster.nodeRole))],
    ["the nodes', replaced", UNKNOWN, (s) => s.plan.replace(ROLE, role(s.cluster.nodeRole), { arn: unknown() })],
    [
      "the nodes', deleted while their profile gets another",
      UNKNOWN,
      (s) =>
        s.plan
          .delete(ROLE, role(s.cluster.nodeRole))
          .update('aws_iam_instance_profile.a', { role: nameOf(s.cluster.nodeRole) }, { role: 'next' }),
    ],
    [
      'deleted with its last group',
      [],
      (s) => {
        const arn = s.cluster.add('accessEntries', 'arn:aws:iam::111122223333:role/old');
        s.cluster.nodeGroup('old', { groups: [s.group], size: 0 });
        s.cluster.aws.nodegroup.at(-1).nodeRole = arn;
        s.plan
          .delete(ROLE, role(arn))
          .delete('aws_eks_node_group.old', { cluster_name: 'shop', node_group_name: 'old' });
      },
    ],
    [
      "the cluster's, deleted",
      UNKNOWN,
      (s) => {
        s.cluster.eks.roleArn = CLUSTER_ROLE;
        s.plan.delete(ROLE, role(CLUSTER_ROLE));
      },
    ],
    [
      "a policy of the cluster's, which only the plan names",
      UNKNOWN,
      (s) => {
        s.plan.keep('aws_eks_cluster.this', { ...s.clusterWith(), role_arn: CLUSTER_ROLE });
        detach(s, 'AmazonEKSClusterPolicy', 'control-plane');
      },
    ],
    ['a namesake in another account', [], (s) => s.plan.delete(ROLE, role(s.cluster.nodeRole.replace(/\d{12}/, '9')))],
    ["the nodes' tags", [], (s) => s.plan.update(ROLE, role(s.cluster.nodeRole), { tags: { a: 'b' } })],
    ["the CNI's policy detached", UNKNOWN, (s) => detach(s, 'AmazonEKS_CNI_Policy')],
    [
      'the same, when the CNI has a role of its own',
      [],
      (s) => {
        s.cluster.vpcCni({ AWS_ROLE_ARN: 'arn:aws:iam::111122223333:role/cni' });
        detach(s, 'AmazonEKS_CNI_Policy');
      },
    ],
    ['the same, from another role', [], (s) => detach(s, 'AmazonEKS_CNI_Policy', 'other')],
    [
      'one policy for pulls in place of another',
      [],
      (s) =>
        detach(s, 'AmazonEC2ContainerRegistryReadOnly').create('aws_iam_role_policy_attachment.b', {
          role: nameOf(s.cluster.nodeRole),
          policy_arn: 'arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly',
        }),
    ],
    ['the only policy for pulls detached', UNKNOWN, (s) => detach(s, 'AmazonEC2ContainerRegistryReadOnly')],
    ["an agent's policy detached", [], (s) => detach(s, 'AmazonSSMManagedInstanceCore')],
    [
      'an inline policy that loses ECR',
      UNKNOWN,
      (s) => inline(s, ['ecr:BatchGetImage', 's3:GetObject'], ['s3:GetObject']),
    ],
    [
      'an inline policy that loses S3',
      [],
      (s) => inline(s, ['ecr:BatchGetImage', 's3:GetObject'], ['ecr:BatchGetImage']),
    ],
  ]);

  const PULL = { Action: ['ecr:BatchGetImage'] };
  const DENY = { Effect: 'Deny', Action: 'ec2:*' };
  const POLICY = { arn: 'arn:aws:iam::111122223333:policy/nodes', policy: document(PULL) };
  const ATTACHMENT = 'aws_iam_role_policy_attachment.a';
  const attached = (s, policy_arn = POLICY.arn) => ({ role: nameOf(s.cluster.nodeRole), policy_arn });
  const edit = (policy) => (s) => s.plan.keep(ATTACHMENT, attached(s)).update('aws_iam_policy.a', POLICY, { policy });
  const trust = (...Service) => ({ assume_role_policy: document({ Principal: { Service } }) });
  const retrust =
    (...services) =>
    (s) =>
      s.plan.update(ROLE, { ...role(s.cluster.nodeRole), ...trust('ec2.amazonaws.com') }, trust(...services));
  const profile = ({ cluster }) => ({
    arn: cluster.snapshot().parts.instances.items[0].IamInstanceProfile?.Arn,
    role: nameOf(cluster.nodeRole),
  });
  const PROFILE = 'aws_iam_instance_profile.a';
  planTable([
    ['an attached policy that loses ECR', UNKNOWN, edit(document({ Action: 's3:GetObject' }))],
    ['one that gains S3', [], edit(document(PULL, { Action: 's3:GetObject' }))],
    ['one cut to a repository', UNKNOWN, edit(document({ ...PULL, Resource: 'arn:aws:ecr:::repository/a' }))],
    ['one that gains a Deny', UNKNOWN, edit(document(PULL, DENY))],
    ['one whose text is not known', UNKNOWN, edit(unknown())],
    [
      'a new policy with a Deny',
      UNKNOWN,
      (s) => s.plan.create('aws_iam_policy.a', { policy: document(DENY) }).create(ATTACHMENT, attached(s, unknown())),
    ],
    ['a further policy', [], (s) => s.plan.keep('aws_iam_policy.a', POLICY).create(ATTACHMENT, attached(s))],
    ['a boundary', UNKNOWN, (s) => s.plan.update(ROLE, role(s.cluster.nodeRole), { permissions_boundary: POLICY.arn })],
    ['no trust in EC2', UNKNOWN, retrust('ssm.amazonaws.com')],
    ['further trust', [], retrust('ec2.amazonaws.com', 'ssm.amazonaws.com')],
    ["the nodes' profile, deleted", UNKNOWN, (s) => s.plan.delete(PROFILE, profile(s))],
    ['the same, with another role', UNKNOWN, (s) => s.plan.update(PROFILE, profile(s), { role: 'next' })],
    ['the same, with a tag', [], (s) => s.plan.update(PROFILE, profile(s), { tags: { a: 'b' } })],
    ['another profile, deleted', [], (s) => s.plan.delete(PROFILE, { name: 'bastion', role: 'bastion' })],
  ]);

  const cut = (s, more = {}, policy = document()) =>
    s.plan.update('aws_iam_policy.a', { ...POLICY, ...more }, { policy });
  const others = (s) => s.plan.keep(ATTACHMENT, { role: 'other', policy_arn: POLICY.arn });
  describe('a policy that another state may attach', () => {
    planTable([
      ['loses ECR', UNKNOWN, (s) => cut(s, { attachment_count: 1 })],
      ['is deleted', UNKNOWN, (s) => s.plan.delete('aws_iam_policy.a', { ...POLICY, attachment_count: 1 })],
      ['loses a wildcard', UNKNOWN, (s) => cut(s, { policy: document({ Action: 'ec2:*' }) })],
      ['gains a Deny', UNKNOWN, (s) => cut(s, {}, document(PULL, DENY))],
      ['is widened', [], (s) => cut(s, {}, document({ Action: 'ecr:*' }))],
      ['loses what any program may use', [], (s) => cut(s, { policy: document({ Action: 'ec2:DescribeVolumes' }) })],
      ['is attached to nothing', [], (s) => cut(s, { attachment_count: 0 })],
      ["is only another role's", [], (s) => others(s) && cut(s, { attachment_count: 1 })],
      ['has a further holder', UNKNOWN, (s) => others(s) && cut(s, { attachment_count: 2 })],
      ['is in another account', [], (s) => cut(s, { arn: 'arn:aws:iam::9:policy/nodes' })],
    ]);
  });

  describe("a controller's role", () => {
    const role_arn = 'arn:aws:iam::111122223333:role/controller';
    const associate = (s, service_account = 'karpenter') =>
      s.plan.keep('aws_eks_pod_identity_association.a', { cluster_name: 'shop', service_account, role_arn });
    const LAUNCH = { Action: 'ec2:RunInstances', Condition: { StringEquals: { 'aws:ResourceTag/a': 'b' } } };
    const deferred = (actions) => (s) => {
      const condition = [{ test: 'StringEquals', variable: 'aws:ResourceTag/a', values: ['b'] }];
      const statement = [{ actions, resources: ['*'], condition }];
      associate(s)
        .change('data.aws_iam_policy_document.a', ['read'], null, { statement, json: unknown() })
        .update(
          'aws_iam_role_policy.a',
          { role: 'controller', policy: document(LAUNCH) },
          { policy: unknown('data.aws_iam_policy_document.a.json') },
        );
    };
    planTable([
      ['loses its policy', UNKNOWN, (s) => associate(s) && detach(s, 'Launch', 'controller')],
      ['keeps a text that is read during the apply', [], deferred(['ec2:RunInstances'])],
      ['loses an action from such a text', UNKNOWN, deferred(['ec2:CreateTags'])],
      [
        "is the CNI's, and loses its policy",
        UNKNOWN,
        (s) => {
          s.plan.keep('aws_eks_addon.a', {
            cluster_name: 'shop',
            addon_name: 'vpc-cni',
            service_account_role_arn: role_arn,
          });
          detach(s, 'AmazonEKS_CNI_Policy', 'controller');
        },
      ],
    ]);

    it("is not an application's, whose loss is only named", () => {
      const s = scene();
      irsa(s, { arn: role_arn });
      detach(s, 'AmazonS3ReadOnlyAccess', 'controller');
      expect(s.project()).toMatchObject({ unknowns: [], assumptions: [expect.stringContaining('is not checked')] });
    });
  });

  it('says that a policy which nodes can spare is detached', () => {
    const s = scene();
    detach(s, 'AmazonSSMManagedInstanceCore');
    expect(s.project().assumptions).toEqual([expect.stringContaining('detaches a policy from the node role')]);
  });

  it('blames the deleted role', () => {
    const s = scene();
    s.plan.delete(ROLE, role(s.cluster.nodeRole)).create('aws_iam_role.app', { name: 'app' });
    expect(s.preview().findings).toMatchObject([
      { severity: 'critical', change: { cause: { edits: [{ address: ROLE }] } } },
    ]);
  });
});

describe('the authentication mode', () => {
  const switchTo = (s, from, to) => {
    s.cluster.eks.accessConfig.authenticationMode = from;
    const before = { ...s.clusterWith(), access_config: [{ authentication_mode: from }] };
    s.plan.update('aws_eks_cluster.this', before, { access_config: [{ authentication_mode: to }] });
  };
  const inAwsAuth = ({ cluster }) => {
    const node = { username: 'system:node:{{EC2PrivateDNSName}}', groups: ['system:bootstrappers', 'system:nodes'] };
    cluster.aws.accessEntries.length = 0;
    const mapRoles = JSON.stringify([{ rolearn: cluster.nodeRole, ...node }]);
    return cluster.object('ConfigMap', 'kube-system/aws-auth', { data: { mapRoles } });
  };
  const BOTH = 'API_AND_CONFIG_MAP';
  planTable([
    ['access entries as well', [], (s) => inAwsAuth(s) && switchTo(s, 'CONFIG_MAP', BOTH)],
    ['only access entries', [], (s) => switchTo(s, BOTH, 'API')],
    ['the same, for nodes in aws-auth', LOCKED_OUT, (s) => inAwsAuth(s) && switchTo(s, BOTH, 'API')],
    ['one that is not known', ['plan-undecided'], (s) => switchTo(s, BOTH, unknown())],
  ]);
});

describe("the cluster's key", () => {
  const key = (s, arn = 'own') => {
    s.plan.keep('aws_eks_cluster.this', {
      ...s.clusterWith(),
      encryption_config: [{ provider: [{ key_arn: 'own' }] }],
    });
    return { arn, is_enabled: true };
  };
  planTable([
    ['deleted', UNKNOWN, (s) => s.plan.delete('aws_kms_key.a', key(s))],
    ['disabled', UNKNOWN, (s) => s.plan.update('aws_kms_key.a', key(s), { is_enabled: false })],
    ['rotated', [], (s) => s.plan.update('aws_kms_key.a', key(s), { enable_key_rotation: true })],
    ['another, deleted', [], (s) => s.plan.delete('aws_kms_key.a', key(s, 'other'))],
  ]);
});

describe.each(['kubernetes_config_map', 'kubernetes_config_map_v1_data'])('aws-auth as %s', (type) => {
  const update = (s, change) => {
    const before = awsAuth(s);
    s.plan.update(`${type}.auth`, before, { data: { ...before.data, ...change(before.data.mapRoles) } });
  };
  planTable([
    ['a further user', [], (s) => update(s, () => ({ mapUsers: unknown() }))],
    ['a further role', [], (s) => update(s, (roles) => ({ mapRoles: roles + mapping('arn:aws:iam::1:role/b') }))],
    ['no role', LOCKED_OUT, (s) => update(s, () => ({ mapRoles: '[]' }))],
    ['roles that are not known', ['plan-undecided'], (s) => update(s, () => ({ mapRoles: unknown() }))],
    ['deleted', LOCKED_OUT, (s) => s.plan.delete(`${type}.auth`, awsAuth(s))],
    [
      'handed to another resource',
      [],
      (s) => {
        const values = awsAuth(s);
        s.plan.create(`${type}.next`, values).delete(`${type}.auth`, values);
      },
    ],
    [
      "another cluster's",
      ['plan-stale'],
      (s) => s.plan.delete(`${type}.auth`, { ...awsAuth(s), data: { mapRoles: mapping('arn:aws:iam::1:role/b') } }),
    ],
  ]);
});
