import { subjectLabel } from '../../model/findings/identity.js';
import { compareSeverity } from '../../model/findings/severity.js';
import { sortedUnique } from '../../util/collections.js';
import { capitalise, nameSome } from '../../util/text.js';
import type { Cluster } from '../cluster/cluster.js';
import { unlistedNames } from '../cluster/names/vpc-resolver.js';
import { hiddenNamePaths, type NamePath } from '../cluster/paths/name-paths.js';
import { workloadOf } from '../cluster/workloads/pods.js';
import { networkFix } from '../fixes/network-fix.js';
import { fail, type Outcome, orPass, type Rule, unknown } from './rule.js';
import { type Blockage, blockagesByCause } from './support/blockages.js';
import { blockedFinding, unknownsAmong } from './support/connection-rule.js';
import { affected } from './support/evidence.js';
import { unavailable } from './support/needs.js';

/** A VPC has one endpoint with private DNS for a service. */
const ENDPOINT_KEY = 'endpoint:eks';

const RISKS: Record<string, string> = {
  'zone-disassociate':
    "The zone's other names stop resolving in this VPC. To keep them, give each a zone of its own name first. AWS does not take a zone off its last VPC: delete the zone then.",
  'endpoint-private-dns-off':
    "Calls to the EKS API then leave by the VPC's route to the internet. Without one, add an endpoint for oidc-eks instead.",
};

function failure(cluster: Cluster, blockage: Blockage<NamePath>): Outcome {
  const { worst, paths, step, state, toFix } = blockage;
  const names = sortedUnique(worst.map(({ name }) => name));
  const [severity = 'high'] = worst.map((path) => path.severity).sort(compareSeverity);
  const workloads = paths.flatMap(({ pods = [] }) => pods.map((pod) => subjectLabel(workloadOf(pod))));
  const fix = networkFix(cluster, toFix);
  const finding = blockedFinding(cluster, blockage, {
    from: '',
    to: '',
    severity,
    evidence: [
      ...affected(
        'services',
        paths.map(({ name }) => name),
        'Names',
      ),
      ...affected('workloads', workloads),
    ],
    fixes: fix ? [{ ...fix, risk: RISKS[fix.changes?.[0]?.type ?? ''] }] : [],
  });
  const askers = worst.every(({ from }) => from[0].role === 'pod') ? 'Pods' : 'Nodes';
  const summaryWith = (verb: string): string => `${askers} ${verb} resolve ${nameSome(names)}: ${step.detail}.`;
  return fail({
    ...finding,
    fault: 'name-hidden',
    domains: paths.map(({ name }) => name),
    key: step.resources[0]?.startsWith('vpce-') ? ENDPOINT_KEY : step.resources.join('+'),
    subject: { kind: 'DnsName', name: worst[0].name },
    summary: summaryWith(state === 'broken' ? 'cannot' : 'would not'),
    predictedSummary: summaryWith('would not'),
    impact: `${capitalise([...new Set(worst.map(({ harm }) => harm))].join('; '))}.`,
  });
}

function check(cluster: Cluster): Outcome[] {
  if (!cluster.eks) return [];
  const paths = hiddenNamePaths(cluster);
  const { subject } = cluster;
  const unlisted = unlistedNames(cluster);
  const extent = { exceptKeys: [ENDPOINT_KEY] };
  const unread = unavailable(cluster, subject, ['hostedZones', 'firewallAssociations']);
  return orPass([
    ...blockagesByCause(paths).map((blockage) => failure(cluster, blockage)),
    ...unknownsAmong(subject, paths),
    ...[unavailable(cluster, subject, ['vpcEndpoints', 'pods']) ?? []].flat(),
    ...(unread ? [{ ...unread, extent }] : unlisted ? [unknown(subject, 'not-collected', unlisted, extent)] : []),
  ]);
}

export const dnsNameShadowed: Rule = {
  name: 'dns-name-shadowed',
  reports: 'A private hosted zone, VPC endpoint or DNS Firewall rule hides a name that the cluster needs.',
  explains: ['name-hidden'],
  order: 450,
  checks: 'connection',
  findingPer: 'cause',
  affectedBy: ['egress', 'dhcp-options'],
  needs: ['cluster', 'vpcs'],
  check,
};
