import type { Severity, Subject } from '../../model/findings/types.js';
import { sortedUnique } from '../../util/collections.js';
import { capitalise, nameSome } from '../../util/text.js';
import type { Cluster } from '../cluster/cluster.js';
import { RULE_PARTS, unlistedNames } from '../cluster/names/vpc-resolver.js';
import { forwardingPaths, type UpstreamPath, upstreamPaths } from '../cluster/paths/upstream-paths.js';
import { DNS_SERVICE, dnsClients } from '../cluster/workloads/dns.js';
import { trafficLabel } from '../network/flow.js';
import { fail, type Outcome, orPass, type Rule, unknown } from './rule.js';
import { type Blockage, blockagesByCause, causeKey } from './support/blockages.js';
import { blockedFinding, unknownsAmong } from './support/connection-rule.js';
import { affected } from './support/evidence.js';
import { NODE_PARTS, unavailable, VPC_PARTS } from './support/needs.js';

function failure(cluster: Cluster, blockage: Blockage<UpstreamPath>, subject: Subject, prefix: string): Outcome {
  const needed = blockage.worst.filter(({ isFallback }) => !isFallback);
  const paths = needed.length > 0 ? needed : blockage.worst;
  const listed = (pick: (path: UpstreamPath) => string): string => nameSome(sortedUnique(paths.map(pick)));
  const zones = paths.some(({ zone }) => zone === '') ? 'names outside the cluster' : listed(({ zone }) => zone);
  const worst: Severity = paths.some(({ zone }) => zone === '') ? 'critical' : 'high';
  const isToday = paths.some(({ from }) => from[0].presence === 'now');
  const risk = isToday ? 'are slow, and fail once the other servers do' : 'would fail';
  const harm =
    needed.length === 0 ? 'fail when an answer is too large for UDP' : blockage.state === 'broken' ? 'fail' : risk;
  const finding = blockedFinding(cluster, blockage, {
    from: capitalise(listed(({ asker }) => asker)),
    to: `${listed(({ to }) => `${to}`)} (${listed(({ traffic }) => trafficLabel(traffic))}) for ${zones}`,
    isToday,
    severity: needed.length === 0 ? 'low' : worst,
    evidence: affected(
      'services',
      blockage.paths.map(({ zone }) => zone || '.'),
      'DNS zones',
    ),
  });
  return fail({
    ...finding,
    domains: paths.map(({ zone }) => zone),
    key: prefix + causeKey(blockage.step),
    subject,
    impact: `Lookups of ${zones} ${harm}.`,
  });
}

function judge(cluster: Cluster, subject: Subject, paths: readonly UpstreamPath[], prefix = ''): Outcome[] {
  const failures = blockagesByCause(paths).map((blockage) => failure(cluster, blockage, subject, prefix));
  return [...failures, ...unknownsAmong(subject, paths)];
}

function check(cluster: Cluster): Outcome[] {
  if (cluster.vpcId === undefined) return [];
  const usesCoreDns = dnsClients(cluster, 'tcp').length > 0;
  const noCorefile =
    usesCoreDns && unavailable(cluster, DNS_SERVICE, ['pods', 'services', 'endpointSlices', 'corefiles']);
  const rules = { kind: 'ResolverRules', name: cluster.vpcId };
  const { paths, unseen } = forwardingPaths(cluster);
  const gap = unseen[0] ? `the outbound endpoint of ${unseen[0].Id} was not collected` : unlistedNames(cluster);
  const noRules = unavailable(cluster, rules, RULE_PARTS.slice(0, 1)) ?? (gap && unknown(rules, 'not-collected', gap));
  return orPass([
    // What the default Corefile shows can resolve while the real one is unread.
    ...judge(cluster, noCorefile ? { kind: 'Vpc', name: cluster.vpcId } : DNS_SERVICE, upstreamPaths(cluster)),
    ...judge(cluster, rules, paths, 'resolver:'),
    ...[noCorefile, noRules].flatMap((outcome) => outcome || []),
  ]);
}

export const dnsUpstreamBlocked: Rule = {
  name: 'dns-upstream-blocked',
  reports: 'CoreDNS, a node or a Resolver rule cannot reach a DNS server that it forwards to.',
  explains: ['own-resolver', 'upstream-closed'],
  order: 440,
  checks: 'connection',
  findingPer: 'cause',
  affectedBy: ['network', 'egress', 'dhcp-options', 'dns-readiness'],
  needs: [...VPC_PARTS, ...NODE_PARTS, 'dhcpOptions'],
  check,
};
