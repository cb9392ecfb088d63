import { hasPorts, protocolMatches, trafficLabel } from '../../../engine/network/flow.js';
import { portsLabel } from '../../../engine/network/ports.js';
import { routeDestination, routeTarget } from '../../../engine/network/routes.js';
import { callsThatChange, callsThatChangeId } from '../../../model/changing-calls.js';
import type { RecordedCall } from '../../../model/findings/cause.js';
import type { ItemOf, PartName } from '../../../model/snapshot/parts.js';
import type {
  AclEntry,
  NetworkAcl,
  Permission,
  Route,
  RouteTable,
  SecurityGroup,
} from '../../../model/snapshot/schemas/vpc.js';
import { indexBy } from '../../../util/collections.js';
import { peerOf, splitByPeer } from '../../permissions.js';
import type { Difference, Draft, Sides } from '../difference.js';
import { type Pair, pairMaps, pairsOf, pairUp } from '../pairs.js';
import { actionOf, changedFrom } from '../wording.js';
import { restoreInterfacesOf } from './restore.js';

/** The fields that are compared here, rule by rule, and not as the fields of other objects are. */
export const RULE_FIELDS = /^(IpPermissions|IpPermissionsEgress|Entries|Routes|Associations)$/;

function trafficWords(protocol: string, from = 0, to = 65535): string {
  if (protocolMatches(protocol, '-1')) return 'all traffic';
  if (!hasPorts(protocol)) return trafficLabel({ protocol });
  return `${protocolMatches(protocol, 'tcp') ? 'TCP' : 'UDP'} ${portsLabel([{ from, to }])}`;
}

/** A list of rules, entries or routes, which are compared one by one. */
interface RuleList<Holder, Rule> {
  field: keyof Holder;
  rulesOf(holder: Holder): Rule[];
  ownerOf(holder: Holder): string;
  keyOf(rule: Rule): string;
  nounOf(key: string): string;
  wordsOf(rule: Rule): string;
  /** Which of the holder's calls edit this list, and what such a call says of the rule. */
  calls: RegExp;
  detailsOf(rule: Rule): unknown[];
  /** Set when the rule changed through a call on something else. */
  elsewhere?(rule: Pair<Rule>): RecordedCall | undefined;
}

function ruleDifferences<Name extends PartName, Rule>(
  sides: Sides,
  part: Name,
  ...lists: RuleList<ItemOf<Name>, Rule>[]
): Difference[] {
  const compared = pairsOf(sides, part).flatMap(({ key: resource, before: old, after: current }) =>
    old && current && old !== current ? lists.map((list) => ({ ...list, resource, old, current })) : [],
  );
  return compared.flatMap(({ resource, old, current, field, rulesOf, ownerOf, keyOf, nounOf, wordsOf, ...list }) => {
    return pairUp(rulesOf(old), rulesOf(current), keyOf).flatMap((rule): Difference[] => {
      const [before, after] = [rule.before, rule.after].map((each) => (each ? wordsOf(each) : undefined));
      if (before === after) return [];
      const [kind, owner, noun] = [actionOf(rule), ownerOf(current), nounOf(rule.key)];
      const description =
        kind === 'changed'
          ? changedFrom(`${owner}: its ${noun}`, before, after).description
          : `${owner} ${kind === 'added' ? 'gained' : 'lost'} the ${noun}: ${before ?? after}.`;
      const revert = (draft: Draft): void => {
        restoreInterfacesOf(draft, sides, rule.before);
        draft.update(part, resource, (holder) => {
          const others = rulesOf(holder).filter((each) => keyOf(each) !== rule.key);
          return { ...(holder as object), [field]: rule.before ? [...others, rule.before] : others } as ItemOf<Name>;
        });
      };
      const recordedAs = list.elsewhere?.(rule) ?? {
        names: callsThatChange(part, kind).filter((name) => list.calls.test(name)),
        ids: [resource],
        details: list.detailsOf(rule.any).flatMap((detail) => (detail === undefined ? [] : String(detail))),
      };
      return [{ kind, resource, description, before, after, recordedAs, depth: 'setting', names: [resource], revert }];
    });
  });
}

function groupRules(field: 'IpPermissions' | 'IpPermissionsEgress'): RuleList<SecurityGroup, Permission> {
  const [noun, way] = field === 'IpPermissions' ? ['inbound rule', 'from'] : ['outbound rule', 'to'];
  const wordsOf = (rule: Permission): string =>
    `${trafficWords(rule.IpProtocol, rule.FromPort, rule.ToPort)} ${way} ${peerOf(rule)}`;
  return {
    field,
    rulesOf: (group) => group[field].flatMap(splitByPeer),
    ownerOf: ({ GroupId, GroupName }) => `Security group ${GroupId}${GroupName ? ` (${GroupName})` : ''}`,
    keyOf: wordsOf,
    nounOf: () => noun,
    wordsOf,
    calls: field === 'IpPermissions' ? /(Ingress|Rules)$/ : /(Egress|Rules)$/,
    detailsOf: (rule) => [
      peerOf(rule),
      /^(tcp|udp|-1)$/.exec(rule.IpProtocol)?.[0],
      hasPorts(rule.IpProtocol) ? rule.FromPort : undefined,
    ],
  };
}

const ACL_ENTRIES: RuleList<NetworkAcl, AclEntry> = {
  field: 'Entries',
  rulesOf: ({ Entries }) => Entries,
  ownerOf: ({ NetworkAclId }) => `Network ACL ${NetworkAclId}`,
  keyOf: ({ Egress, RuleNumber, Ipv6CidrBlock }) =>
    `${Egress ? 'outbound' : 'inbound'}${Ipv6CidrBlock ? ' IPv6' : ''} entry ${RuleNumber}`,
  nounOf: (key) => key,
  wordsOf: ({ RuleAction, Protocol, PortRange, Egress, CidrBlock, Ipv6CidrBlock }) =>
    `${RuleAction} ${trafficWords(Protocol, PortRange?.From, PortRange?.To)} ${Egress ? 'to' : 'from'} ${CidrBlock ?? Ipv6CidrBlock}`,
  calls: /Entry$/,
  detailsOf: ({ RuleNumber, Egress }) => [RuleNumber, Egress],
};

const ROUTES: RuleList<RouteTable, Route> = {
  field: 'Routes',
  rulesOf: ({ Routes }) => Routes,
  ownerOf: ({ RouteTableId }) => `Route table ${RouteTableId}`,
  keyOf: routeDestination,
  nounOf: (destination) => `route for ${destination}`,
  wordsOf: (route) => `${routeTarget(route)}${route.State === 'blackhole' ? ' (blackhole)' : ''}`,
  calls: /Route$/,
  detailsOf: (route) => [routeDestination(route)],
  elsewhere: ({ before, after }) => {
    const target = before && after && routeTarget(before) === routeTarget(after) ? routeTarget(after) : undefined;
    return target ? { names: callsThatChangeId(target), ids: [target] } : undefined;
  },
};

interface Association {
  SubnetId?: string;
  GatewayId?: string;
}

interface Associated {
  VpcId: string;
  Associations: Association[];
}

/** A subnet that went from one ACL or route table to another is one difference, though two objects changed. */
function associations(sides: Sides, part: 'networkAcls' | 'routeTables', noun: string): Difference[] {
  const pairs: Pair<Associated>[] = pairsOf(sides, part);
  const placeOf = ({ VpcId }: Associated, { SubnetId, GatewayId }: Association): string =>
    SubnetId ?? GatewayId ?? VpcId;
  const holders = (
    side: 'before' | 'after',
  ): Map<string, { place: string; pair: Pair<Associated>; association: Association }> =>
    indexBy(
      pairs.flatMap((pair) =>
        (pair[side]?.Associations ?? []).map((association) => ({
          place: placeOf(pair.any, association),
          pair,
          association,
        })),
      ),
      ({ place }) => place,
    );
  return pairMaps(holders('before'), holders('after')).flatMap(({ key: place, before, after }): Difference[] => {
    if (before?.pair === after?.pair) return [];
    const [from, to] = [before, after].map(
      (side) => side?.pair.key ?? (part === 'routeTables' ? 'the main one' : 'none'),
    );
    const revert = (draft: Draft): void => {
      for (const { pair } of [before, after].flatMap((side) => side ?? [])) {
        const holder = (draft.get(part, pair.key) as Associated | undefined) ?? { ...pair.any, Associations: [] };
        const others = holder.Associations.filter((each) => placeOf(holder, each) !== place);
        const Associations = pair === before?.pair ? [...others, before.association] : others;
        draft.put(part, { ...holder, Associations } as never);
      }
    };
    const words = changedFrom(`the ${place.startsWith('vpc-') ? 'main ' : ''}${noun} of ${place}`, from, to);
    const names = [place, before?.pair.key ?? place, after?.pair.key ?? place];
    const calls = callsThatChange(part).filter((name) => /associat/i.test(name));
    const recordedAs = { names: calls, ids: names.slice(2), details: [place] };
    return [{ kind: 'changed', resource: place, ...words, recordedAs, depth: 'setting', names, revert }];
  });
}

export function networkDifferences(sides: Sides): Difference[] {
  return [
    ...ruleDifferences(sides, 'securityGroups', groupRules('IpPermissions'), groupRules('IpPermissionsEgress')),
    ...ruleDifferences(sides, 'networkAcls', ACL_ENTRIES),
    ...ruleDifferences(sides, 'routeTables', ROUTES),
    ...associations(sides, 'networkAcls', 'network ACL'),
    ...associations(sides, 'routeTables', 'route table'),
  ];
}
