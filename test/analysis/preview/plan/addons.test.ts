import { describe, expect, it } from 'vitest';
import { TOUCHES_NOTHING } from '../../../../lib/analysis/preview/plan/project.js';
import { scene, sensitive, unknown } from './support.js';
import { planTable } from './table.js';

const UNKNOWN = ['plan-unmodelled'];
const INVALID = 'broken cni-config-invalid';
const NO_WARM_PREFIX = { ENABLE_PREFIX_DELEGATION: 'true', WARM_PREFIX_TARGET: '0' };
const CUSTOM = { env: { AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG: 'true' } };

function configure(s, after, before = {}, addon_name = 'vpc-cni', wrap = (text) => text) {
  const addon = { cluster_name: 'shop', addon_name, configuration_values: JSON.stringify(before) };
  return s.plan.update('aws_eks_addon.a', addon, { configuration_values: wrap(JSON.stringify(after)) });
}

describe("the CNI's configuration values", () => {
  const denyAll = (s) => s.cluster.policy('policy/deny', { podSelector: {}, policyTypes: ['Ingress'] });
  planTable([
    [
      'a warm pool and a log level',
      [],
      (s) => configure(s, { env: { WARM_IP_TARGET: 5, AWS_VPC_K8S_CNI_LOGLEVEL: 'INFO' } }),
    ],
    ['tags and logs', [], (s) => configure(s, { env: { ADDITIONAL_ENI_TAGS: '{}' }, nodeAgent: { logLevel: 'info' } })],
    ['prefixes', [], (s) => configure(s, { env: { ENABLE_PREFIX_DELEGATION: 'true' } })],
    ['prefixes with nothing warm', [INVALID], (s) => configure(s, { env: NO_WARM_PREFIX })],
    [
      'the same taken out',
      ['cured cni-config-invalid'],
      (s) => s.cluster.vpcCni(NO_WARM_PREFIX) && configure(s, {}, { env: NO_WARM_PREFIX }),
    ],
    ['custom networking with no ENIConfig', [INVALID], (s) => configure(s, CUSTOM)],
    ['the same, beside a manifest', UNKNOWN, (s) => configure(s, CUSTOM).create('kubectl_manifest.eni', {})],
    ['the same, with its own ENIConfigs', UNKNOWN, (s) => configure(s, { ...CUSTOM, eniConfig: { create: true } })],
    ['policies turned on, with none', [], (s) => configure(s, { enableNetworkPolicy: 'true' })],
    [
      'policies turned on, with one that shuts a webhook in',
      ['broken webhook-port-blocked'],
      (s) => denyAll(s) && configure(s, { enableNetworkPolicy: 'true' }),
    ],
    ['a setting that no rule reads', UNKNOWN, (s) => configure(s, { env: { AWS_VPC_ENI_MTU: '576' } })],
    ['sensitive ones', UNKNOWN, (s) => configure(s, { env: NO_WARM_PREFIX }, {}, 'vpc-cni', sensitive)],
  ]);
});

describe("CoreDNS's configuration values", () => {
  const ANY_TAINT = { tolerations: [{ operator: 'Exists' }] };
  const place = (s, after, before = {}) => configure(s, after, before, 'coredns');
  planTable([
    ['more replicas', [], (s) => configure(s, { replicaCount: 3 }, {}, 'coredns')],
    ['annotations', [], (s) => configure(s, { podAnnotations: { a: 'b' } }, {}, 'coredns')],
    ['a selector that its nodes meet', [], (s) => place(s, { nodeSelector: { 'kubernetes.io/os': 'linux' } })],
    ['one that they do not', UNKNOWN, (s) => place(s, { nodeSelector: { pool: 'none' } })],
    ['tolerations that fall back to the default', UNKNOWN, (s) => place(s, {}, ANY_TAINT)],
    ['tolerations that are no list', UNKNOWN, (s) => place(s, { tolerations: 'all' })],
    ['a further toleration', [], (s) => place(s, ANY_TAINT)],
    [
      'one for nodes that no pod can ask',
      ['at-risk dns-port-blocked'],
      (s) => {
        const apart = s.cluster.nodeSecurityGroup('apart');
        s.cluster.allowIn(s.group, apart, 'all');
        s.cluster.nodeGroup('apart', { groups: [apart], taints: [{ key: 'apart', effect: 'NoSchedule' }] });
        place(s, ANY_TAINT);
      },
    ],
    ['none', UNKNOWN, (s) => configure(s, { replicaCount: 0 }, {}, 'coredns')],
    ['a Corefile', UNKNOWN, (s) => configure(s, { corefile: '.:53 {}' }, {}, 'coredns')],
  ]);
});

it('does not pass a plan that creates a cluster', () => {
  const s = scene();
  s.plan.create('aws_eks_cluster.next', { name: 'next', vpc_config: [{ subnet_ids: unknown() }] });
  const { unknowns, assumptions } = s.project();
  expect(unknowns).toMatchObject([{ reason: expect.stringContaining('(aws_eks_cluster.next), which is not judged') }]);
  expect(assumptions).not.toContain(TOUCHES_NOTHING);
});
