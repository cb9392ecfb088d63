// Private zones. Resolver rules and DNS Firewall are not simulated.
import { neededNames } from '../../../engine/cluster/names/needed-names.js';
import { endpointDomain } from '../../../engine/cluster/names/vpc-resolver.js';
import { derived } from '../../../util/collections.js';
import { isWithin, matchesDomain, plainDomain } from '../../../util/domains.js';
import type { Draft } from './draft.js';
import type { Change, Values } from './values.js';

const namesIn = derived(({ original: { eks, region, parts } }: Draft): string[] => [
  ...(eks ? neededNames(eks, region, parts.pods.items) : []).map(({ name }) => name),
  ...['ecr.dkr', 'sts'].map((id) => endpointDomain(region, id)),
]);

function isInVpc(draft: Draft, zone: Values | undefined): boolean {
  return zone?.blocks('vpc').some((block) => draft.isInVpc(block)) ?? false;
}

/** A record's name may leave out its zone's. */
function mayAnswer(draft: Draft, record: Values | undefined, apex: string): boolean {
  if (!record) return false;
  const given = plainDomain(record.text('name') ?? '');
  const pattern = isWithin(given, apex) ? given : [given, apex].filter(Boolean).join('.');
  return record.isUnknown('name') || namesIn(draft).some((name) => matchesDomain(name, pattern));
}

function applyZone(draft: Draft, change: Change): void {
  const { before, after, resource } = change;
  const apex = plainDomain((after ?? before)?.text('name') ?? '');
  const [was, is] = [isInVpc(draft, before), isInVpc(draft, after)];
  if (was === is && (!is || resource.action === 'update')) return;
  if (!namesIn(draft).some((name) => isWithin(name, apex))) return;
  const HostedZoneId = draft.idOf(resource);
  draft.touch(change, HostedZoneId, before?.text('id'));
  draft.removeWhere('hostedZones', (zone) => zone.HostedZoneId === before?.text('id'));
  if (!is) return;
  const isFilled = draft
    .changing('aws_route53_record')
    .some(({ after: record }) => record?.isUnknown('zone_id') && mayAnswer(draft, record, apex));
  if (isFilled || resource.action === 'update' || apex === '') {
    const reason = `previewing the records of the private zone ${resource.address} is not supported`;
    draft.markUnknown(change, 'plan-unmodelled', reason, 'egress');
    return;
  }
  draft.put('hostedZones', { HostedZoneId, Name: apex });
  draft.put('zoneRecords', { Zone: HostedZoneId, Name: apex, Type: 'SOA', ResourceRecords: [] });
  if (draft.parts.zoneRecords.status === 'absent' || draft.parts.zoneRecords.status === 'denied')
    draft.setStatus('zoneRecords', { status: 'complete' });
}

function applyRecord(draft: Draft, change: Change): void {
  const { before, after, resource } = change;
  const zoneId = (before ?? after)?.text('zone_id');
  const zone = draft.parts.hostedZones.items.find(({ HostedZoneId }) => HostedZoneId === zoneId);
  if (!zone || ![before, after].some((record) => mayAnswer(draft, record, zone.Name))) return;
  draft.touch(change, zone.HostedZoneId);
  const [name, type] = [plainDomain(before?.text('fqdn') ?? ''), before?.text('type')];
  const setId = before?.text('set_identifier');
  if (after || name === '')
    draft.markUnknown(
      change,
      'plan-unmodelled',
      `previewing the change to ${resource.address} is not supported`,
      'egress',
    );
  else
    draft.removeWhere(
      'zoneRecords',
      ({ Zone, Name, Type, SetIdentifier }) =>
        (Zone === zoneId || Zone === zone.Name) && Name === name && Type === type && SetIdentifier === setId,
    );
}

export function applyZones(draft: Draft): void {
  for (const change of draft.changing('aws_route53_zone')) applyZone(draft, change);
  for (const change of draft.changing('aws_route53_record')) applyRecord(draft, change);
}
