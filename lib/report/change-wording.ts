// Words for what a comparison says of a finding. The browser's script imports this too.
import type { Attribution, Author, ConfigurationChange, WhatChanged } from '../model/findings/cause.js';
import type { Finding, FindingChange, Fix } from '../model/findings/types.js';
import { firstOf } from '../util/text.js';

const MAX_EDITS_NAMED = 5;

type Changed = Pick<Finding, 'change'>;

const LABELS: Record<FindingChange['status'], string> = {
  new: 'new',
  worsened: 'worsened',
  existing: 'already there',
  cured: 'resolved',
  unjudged: 'now unknown',
};

export function changeLabel({ change }: Changed): string | undefined {
  if (change?.status === 'cured' && change.cause) return 'would be resolved';
  return change && LABELS[change.status];
}

/** No longer reported: resolved, or now unknown. */
export function isGone({ change }: Changed): boolean {
  return change?.status === 'cured' || change?.status === 'unjudged';
}

export function stateLabel(finding: Pick<Finding, 'change' | 'state' | 'mayBeBroken'>): string {
  const isBroken = finding.state === 'broken';
  if (isGone(finding)) return isBroken ? 'was broken' : 'was at risk';
  if (finding.change?.cause) return isBroken ? 'would break' : 'would be at risk';
  if (finding.mayBeBroken) return 'may be broken now';
  return isBroken ? 'broken' : 'at risk';
}

export function editList({ edits }: Attribution, limit: number = MAX_EDITS_NAMED): string {
  return firstOf(
    edits.map(({ address, action }) => `${address} (${action})`),
    limit,
  );
}

/** The edits behind a finding or its resolution, with a label that says how sure that is. */
export function causeLine({ change }: Changed): { label: string; text: string } | undefined {
  if (!change?.cause) return undefined;
  const { cause, status } = change;
  const verb = status === 'cured' ? 'resolved' : 'caused';
  const label =
    cause.needs === 'unconfirmed' ? `Probably ${verb} by` : status === 'cured' ? 'Resolved by' : 'Caused by';
  return { label, text: editList(cause) || 'this change, though no object of it could be singled out' };
}

/** How it got worse or eased, why it is now unknown, or why it may be older than it looks. */
export function reasonLine({ change }: Changed): { label: string; text: string } | undefined {
  if (!change?.reasons?.length) return undefined;
  const text = change.reasons.join(', and ');
  if (change.status === 'worsened') return { label: 'Worse', text: `it ${text}` };
  if (change.status === 'existing') return { label: 'Not resolved', text };
  return { label: change.status === 'new' ? 'May be older' : 'Not known to be resolved', text };
}

export function changeLines(finding: Pick<Finding, 'change' | 'whatChanged'>): { label: string; text: string }[] {
  const whatChanged = finding.whatChanged && { label: 'Change', text: whatChangedLine(finding.whatChanged) };
  return [causeLine(finding), reasonLine(finding), whatChanged].filter((line) => line !== undefined);
}

/** What a plan causes is fixed in Terraform: the next apply could undo a command, whose ids may not exist yet. */
export function fixesToShow({ change, fixes }: Pick<Finding, 'change' | 'fixes'>): Fix[] {
  if (isGone({ change })) return [];
  return isFromPlan({ change }) ? fixes.map((fix) => (fix.terraform ? { ...fix, awsCli: undefined } : fix)) : fixes;
}

export function isFromPlan({ change }: Changed): boolean {
  return change?.cause?.edits.some(({ source }) => source === 'plan') ?? false;
}

export function authorLine({ source, status, identity, at, call, via, note }: Author): string {
  const remark = note ? ` (${note})` : '';
  if (status === 'not-checked') return `Who did it was not looked up${remark}.`;
  if (status === 'not-found') {
    const place = source === 'cloudtrail' ? 'CloudTrail, which can lag by minutes' : 'its field managers';
    return `Who did it was not found in ${place}${remark}.`;
  }
  const who = source === 'cloudtrail' ? identity : `the field manager ${identity}`;
  const how = [call && ` with ${call}`, via && ` from ${via}`].filter(Boolean).join('');
  return `${status === 'found' ? 'By' : 'Probably by'} ${who} at ${at}${how}${remark}.`;
}

export function changeText({ description, author }: ConfigurationChange): string {
  return author ? `${description} ${authorLine(author)}` : description;
}

/** How sure it is comes before the changes, since a chat message cuts the end off. */
export function whatChangedLine({ from, to, confirmed, changes, note }: WhatChanged): string {
  const [start, end] = [from, to].map((time) => time.replace(/\.\d+Z$/, 'Z'));
  const isUnread = changes.every(({ kind }) => kind === 'unread');
  const possibly = changes.length > 0 ? ', possibly (not confirmed):' : '; no cause was found.';
  const lead = `Between ${start} and ${end}${confirmed ? ':' : possibly}`;
  const check = confirmed && !isUnread ? 'Verified by simulation.' : undefined;
  return [lead, ...changes.map(changeText), note, check].filter(Boolean).join(' ');
}
