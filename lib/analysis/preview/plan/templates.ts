import { plannedId } from '../../../engine/network/planned.js';
import type { LaunchTemplateVersion } from '../../../model/snapshot/schemas/compute.js';
import { metadataOptionsIn } from './credential-servers.js';
import type { Draft, Ids } from './draft.js';
import { groupsFor } from './groups.js';
import { type Change, changeOf, isSameSet, type Values } from './values.js';

function groupsOfVersion({ LaunchTemplateData: data }: LaunchTemplateVersion): string[] {
  const primary = data?.NetworkInterfaces.find(({ DeviceIndex = 0 }) => DeviceIndex === 0);
  return [...(data?.SecurityGroupIds ?? []), ...(primary?.Groups ?? [])];
}

function versionOf(
  draft: Draft,
  values: Values,
  LaunchTemplateId: string,
  VersionNumber: number,
): LaunchTemplateVersion {
  const primary = values
    .blocks('network_interfaces')
    .find((nic) => !nic.number('device_index') && !nic.number('network_card_index'));
  const named = (from: Values, key: string): Ids => draft.ids(from, key, { kind: 'sg', many: true });
  const groups = [
    ...groupsFor(draft, values, named(values, 'vpc_security_group_ids')),
    ...(primary ? groupsFor(draft, primary, named(primary, 'security_groups')) : []),
    ...(values.isWhollyUnknown('network_interfaces')
      ? anyGroups(draft, values, values.whyUnknown('network_interfaces'))
      : []),
  ];
  const nic = { DeviceIndex: 0, Groups: [], AssociatePublicIpAddress: primary?.flag('associate_public_ip_address') };
  return {
    LaunchTemplateId,
    LaunchTemplateName: values.text('name'),
    VersionNumber,
    DefaultVersion: values.number('default_version') === VersionNumber,
    LaunchTemplateData: {
      SecurityGroupIds: [...new Set(groups)],
      NetworkInterfaces: [nic],
      MetadataOptions: metadataOptionsIn(values),
    },
  };
}

/** The latest first. */
function versionsOf({ parts }: Draft, id: string | undefined): LaunchTemplateVersion[] {
  return parts.launchTemplateVersions.items
    .filter(({ LaunchTemplateId }) => LaunchTemplateId === id)
    .sort((a, b) => b.VersionNumber - a.VersionNumber);
}

function anyGroups(draft: Draft, values: Values, whyUnknown: string): string[] {
  return groupsFor(draft, values, { sure: [], maybe: [], open: true, guessed: false, whyUnknown });
}

/** The plan shows a template's latest version, which the snapshot lacks if nothing used it. */
function learnLatest(draft: Draft, change: Change): void {
  const { before } = change;
  const [id, number] = [before?.text('id'), before?.number('latest_version')];
  if (!before || id === undefined || number === undefined) return;
  const latest = versionOf(draft, before, id, number);
  const versions = versionsOf(draft, id);
  const collected = versions.find(({ VersionNumber }) => VersionNumber === number);
  const isBehind = versions.some(({ VersionNumber }) => VersionNumber > number);
  if (isBehind || (collected && !isSameSet(groupsOfVersion(collected), groupsOfVersion(latest))))
    draft.disagrees(change, id);
  if (!collected) draft.put('launchTemplateVersions', latest);
}

export function applyTemplates(draft: Draft): void {
  for (const data of draft.resources.filter(({ type, isData }) => isData && type === 'aws_launch_template'))
    learnLatest(draft, changeOf(data));
  for (const change of draft.changes('aws_launch_template')) {
    const { resource, after } = change;
    learnLatest(draft, change);
    if (!after || resource.action === 'none') continue;
    const id = draft.idOf(resource);
    const latest = versionsOf(draft, id)[0]?.VersionNumber ?? 0;
    const number = after.number('latest_version') ?? latest + 1;
    if (number > latest) draft.put('launchTemplateVersions', versionOf(draft, after, id, number));
    const versions = versionsOf(draft, id);
    const defaultNumber = after.number('default_version') ?? number;
    for (const version of versions)
      draft.patch('launchTemplateVersions', version, { DefaultVersion: version.VersionNumber === defaultNumber });
    const recent = versions.filter(({ VersionNumber }) => VersionNumber >= latest);
    draft.touch(change, id, ...recent.flatMap(groupsOfVersion));
  }
}

/** New groups in a version that no node takes yet do no harm today, which a clean report should not hide. */
export function noteUnusedVersions(draft: Draft): void {
  for (const change of draft.changing('aws_launch_template')) {
    const id = draft.idOf(change.resource);
    const versions = versionsOf(draft, id);
    const [latest] = versions;
    for (const { nodegroupName, launchTemplate } of draft.parts.nodegroups.items) {
      const used = versions.find(({ VersionNumber }) => String(VersionNumber) === launchTemplate?.version);
      if (launchTemplate?.id !== id || !used || !latest || isSameSet(groupsOfVersion(used), groupsOfVersion(latest)))
        continue;
      draft.assume(
        change,
        `Node group ${nodegroupName} stays on version ${used.VersionNumber} of ${change.resource.address}, so the new version's security groups are not checked for it.`,
      );
    }
  }
}

/** The version that a `launch_template` block names. When that cannot be told, one whose groups are unknown. */
export function chosenVersion(draft: Draft, block: Values, idKey = 'id', nameKey = 'name'): LaunchTemplateVersion {
  const name = block.text(nameKey);
  const byName = draft.parts.launchTemplateVersions.items.findLast(
    ({ LaunchTemplateName }) => name !== undefined && LaunchTemplateName === name,
  )?.LaunchTemplateId;
  const byId =
    block.isUnknown(idKey) && name !== undefined && !draft.references.isSet(block, idKey)
      ? undefined
      : draft.id(block, idKey, 'lt');
  // Of the two, the provider keeps the one that is not set from before.
  const isByName = byName !== undefined && draft.references.isSet(block, nameKey);
  const id =
    (isByName ? byName : (byId ?? byName)) ?? (block.isUnknown(nameKey) ? draft.id(block, nameKey, 'lt') : undefined);
  const versions = versionsOf(draft, id);
  // A version is unknown when it is one that this plan makes, which is then the latest.
  const isMadeHere = draft.resources.some(
    (each) => each.type === 'aws_launch_template' && !each.isData && each.action !== 'none' && draft.idOf(each) === id,
  );
  const wanted = block.isUnknown('version') ? isMadeHere && '$Latest' : (block.text('version') ?? '$Default');
  const chosen = versions.find(
    (each) =>
      wanted === '$Latest' || (wanted === '$Default' ? each.DefaultVersion : String(each.VersionNumber) === wanted),
  );
  if (chosen) return chosen;
  const { address } = block.resource;
  const whyUnknown = `the launch template version that ${address} will use is in neither the plan nor the snapshot`;
  const standIn = {
    LaunchTemplateId: plannedId('lt', `template of ${address}`),
    VersionNumber: 1,
    LaunchTemplateData: { SecurityGroupIds: anyGroups(draft, block, whyUnknown), NetworkInterfaces: [] },
  };
  draft.put('launchTemplateVersions', standIn);
  return standIn;
}
