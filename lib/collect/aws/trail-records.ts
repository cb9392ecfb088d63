import * as z from 'zod';
import type { Author, RecordedCall } from '../../model/findings/cause.js';
import { fieldsOf } from '../../model/snapshot/files/listing.js';
import { flag, string, text, withoutNulls } from '../../model/snapshot/schemas/common.js';
import { sortBy } from '../../util/collections.js';
import { clip } from '../../util/escape.js';

const MAX_IDENTITY_LENGTH = 300;

const recordSchema = z.object({
  eventSource: string,
  eventName: string,
  eventTime: z.iso.datetime(),
  errorCode: text,
  userAgent: text,
  sessionCredentialFromConsole: z.union([flag, string]),
  userIdentity: z.object({
    arn: text,
    principalId: text,
    invokedBy: text,
    sessionContext: z.optional(z.object({ sourceIdentity: text })),
  }),
  requestParameters: z.optional(z.unknown()),
  responseElements: z.optional(z.unknown()),
});

export type TrailRecord = z.output<typeof recordSchema>;

/** A caller writes its own user agent, so only a name from this list is kept of it. */
const TOOLS: readonly [RegExp, string][] = [
  [/^cloudformation\.amazonaws\.com/, 'CloudFormation'],
  [/pulumi/i, 'Pulumi'],
  [/crossplane|upbound/i, 'Crossplane'],
  [/OpenTofu\//, 'OpenTofu'],
  [/Terraform\//, 'Terraform'],
  [/eksctl/, 'eksctl'],
  [/elbv2\.k8s\.aws/, 'the AWS Load Balancer Controller'],
  [/aws-cli\//, 'the AWS CLI'],
];

/** None for a call that failed, or a record that is not one. */
export function readRecord(json: string | undefined): TrailRecord | undefined {
  try {
    const record = recordSchema.parse(withoutNulls(JSON.parse(json ?? '')));
    return record.errorCode ? undefined : record;
  } catch {
    return undefined;
  }
}

/** Calls differ in where they put an id, and some give it inside an ARN, which may be URL-encoded. */
export function valuesIn(value: unknown): string[] {
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(valuesIn);
  const whole = String(value).replace(/%3A/gi, ':').replace(/%2F/gi, '/');
  return whole.startsWith('arn:') ? [whole, ...whole.split('/')] : [whole];
}

/** Requests may spell a protocol in other ways than EC2 reports it. */
const PROTOCOLS: Readonly<Record<string, string>> = { 6: 'tcp', 17: 'udp', all: '-1' };

/** The group that holds a rule is not its peer, and ICMP's type -1 is not its protocol. */
function valuesOfRule(rule: unknown): Set<string> {
  const { groupId: _, ipProtocol, ...rest } = fieldsOf(rule);
  if (ipProtocol === undefined) return new Set(valuesIn(rest));
  const protocol = String(ipProtocol).toLowerCase();
  return new Set([PROTOCOLS[protocol] ?? protocol, ...valuesIn(rest).filter((value) => value !== '-1')]);
}

/** Each of a security group's rules that a call names, or else the whole call. */
function partsOf({ requestParameters, responseElements }: TrailRecord): unknown[] {
  const [request, response] = [fieldsOf(requestParameters), fieldsOf(responseElements)];
  const lists = [request.ipPermissions, response.revokedSecurityGroupRuleSet, response.securityGroupRuleSet];
  const rules = lists.flatMap((list) => fieldsOf(list).items ?? []);
  return rules.length > 0 ? rules : [{ ...request, response }];
}

/** A rule or an association that a call names by its id alone may or may not be the one that changed. */
function fitOf(record: TrailRecord, { names, ids, details = [] }: RecordedCall): 'found' | 'probable' | undefined {
  const { eventSource, eventName, requestParameters: request, responseElements: response } = record;
  if (!names.includes(`${eventSource.split('.')[0]}:${eventName}`)) return undefined;
  // A rule's peer is a group too.
  const group = fieldsOf(request).groupId ?? fieldsOf(fieldsOf(request).ModifySecurityGroupRulesRequest).GroupId;
  const values = new Set(valuesIn([request, response]));
  if (!ids.some((id) => (group && id.startsWith('sg-') ? id === group : values.has(id)))) return undefined;
  const parts = partsOf(record).map(valuesOfRule);
  if (parts.some((part) => details.every((detail) => part.has(detail)))) return 'found';
  const isOpaque = valuesIn(request).some((value) => /^(sgr|aclassoc|rtbassoc)-/.test(value));
  return isOpaque && !('revokedSecurityGroupRuleSet' in fieldsOf(response)) ? 'probable' : undefined;
}

function identityOf({ userIdentity: { arn, invokedBy, principalId, sessionContext } }: TrailRecord): string {
  const principal = arn ?? invokedBy ?? principalId ?? 'an identity that the record does not name';
  const person = sessionContext?.sourceIdentity;
  return clip(person ? `${person} as ${principal}` : principal, MAX_IDENTITY_LENGTH);
}

function toolOf({ userIdentity, userAgent, sessionCredentialFromConsole }: TrailRecord): string | undefined {
  const agent = userIdentity.invokedBy ?? userAgent ?? '';
  // CloudShell has the console's credentials too, so a tool that names itself comes first.
  const named = TOOLS.find(([pattern]) => pattern.test(agent))?.[1];
  return named ?? (String(sessionCredentialFromConsole) === 'true' ? 'the console' : undefined);
}

/**
 * The latest call that fits. It is only probable when calls of several identities fit, or when it came before `from`:
 * the earlier snapshot has then as a rule seen its effect, and the call behind the change may not be recorded yet.
 */
export function authorAmong(records: readonly TrailRecord[], call: RecordedCall, from: string): Author | undefined {
  for (const fit of ['found', 'probable'] as const) {
    const fitting = records.filter((record) => fitOf(record, call) === fit);
    const latest = sortBy(fitting, ({ eventTime }) => eventTime).at(-1);
    if (!latest) continue;
    const isContested = new Set(fitting.map(identityOf)).size > 1;
    // A record's time is cut to the second.
    const isEarly = Date.parse(latest.eventTime) + 1000 <= Date.parse(from);
    const doubt = isEarly ? 'the call came shortly before that period' : isContested && 'others made such calls too';
    return {
      source: 'cloudtrail',
      status: doubt ? 'probable' : fit,
      identity: identityOf(latest),
      at: latest.eventTime,
      call: latest.eventName,
      via: toolOf(latest),
      note: doubt || undefined,
    };
  }
  return undefined;
}
