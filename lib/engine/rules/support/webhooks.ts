import { subjectLabel } from '../../../model/findings/identity.js';
import type { Evidence, FaultCode, Finding, Severity } from '../../../model/findings/types.js';
import { sortedUnique, uniqueBy } from '../../../util/collections.js';
import { capitalise, nameSome } from '../../../util/text.js';
import type { Cluster } from '../../cluster/cluster.js';
import { type Observation, observationsOf } from '../../cluster/workloads/observations.js';
import { type Caller, type WebhookTarget, webhookTargets } from '../../cluster/workloads/webhooks.js';
import { failOpenMitigation } from '../../fixes/mitigation.js';
import { type Failure, fail, type Outcome } from '../rule.js';
import { affected } from './evidence.js';

const MAX_OBSERVATIONS_SHOWN = 3;

export function severityWhenBroken(callers: readonly Caller[]): Severity {
  return callers.some(({ failsClosed }) => failsClosed) ? 'critical' : 'high';
}

function gatedResources(callers: readonly Caller[]): string {
  const rules = callers.flatMap(({ admission }) => admission?.rules ?? []);
  const names = rules.flatMap(({ resources, apiGroups }) =>
    resources.map((resource) =>
      resource.startsWith('*')
        ? `all resources${apiGroups.includes('*') ? '' : ` of ${apiGroups.map((group) => group || 'the core API').join(', ')}`}`
        : resource,
    ),
  );
  return nameSome(sortedUnique(names));
}

function impactOn(callers: readonly Caller[], state: Failure['state']): string {
  const of = (type: Caller['type'], failsClosed: boolean): Caller[] =>
    callers.filter((each) => each.type === type && each.failsClosed === failsClosed);
  const names = (some: Caller[]): string => nameSome(some.map(({ name }) => name));
  const are = state === 'broken' ? 'are' : 'would be';
  const harms: [Caller[], (some: Caller[]) => string][] = [
    [of('admission', true), (some) => `matching requests for ${gatedResources(some)} ${are} refused`],
    [of('conversion', true), (some) => `requests for ${names(some)} that need a conversion ${are} refused`],
    [
      of('aggregated', false),
      (some) =>
        `requests to ${names(some)} ${state === 'broken' ? 'are failing' : 'would fail'}, which can also stall the deletion of namespaces`,
    ],
    [
      of('admission', false),
      (some) => `${gatedResources(some)} ${are} admitted without the webhook, and no error shows it`,
    ],
  ];
  return `${capitalise(harms.flatMap(([some, harm]) => (some.length > 0 ? harm(some) : [])).join('; '))}.`;
}

function observedEvidence(observations: readonly Observation[]): Evidence[] {
  return uniqueBy(observations, ({ text }) => text)
    .slice(0, MAX_OBSERVATIONS_SHOWN)
    .map(({ source, at, text }) => ({ type: 'observed', source, at, text }));
}

/** What is wrong with a Service or URL. The severity and impact follow from its callers unless they are given. */
interface WebhookFault
  extends Pick<Failure, 'fault' | 'state' | 'summary' | 'fixes'>,
    Partial<Pick<Failure, 'severity' | 'impact' | 'evidence' | 'observedOnly' | 'causes' | 'resources' | 'paths'>> {
  /** Those that it affects, if not all. */
  callers?: readonly Caller[];
}

export type WebhookResult = WebhookFault | Outcome | (WebhookFault | Outcome)[];

/** One finding for a Service, with all that calls it, what the API server saw, and the way out of an outage. */
function webhookFailure(cluster: Cluster, target: WebhookTarget, fault: WebhookFault): Failure {
  const { callers = target.callers, evidence = [], causes = [], ...details } = fault;
  const isBroken = fault.state === 'broken';
  const severity = fault.severity ?? (isBroken ? severityWhenBroken(callers) : 'medium');
  const seen = isBroken ? observationsOf(cluster, target).filter(({ caller }) => callers.includes(caller)) : [];
  const key = subjectLabel(target.subject);
  const labels = callers.map(({ label }) => label);
  return fail({
    impact: impactOn(callers, fault.state),
    predictedImpact: fault.impact ? undefined : impactOn(callers, 'at-risk'),
    ...details,
    key,
    subject: target.subject,
    severity,
    evidence: [...evidence, ...observedEvidence(seen), ...affected('callers', labels)],
    fixes: [...fault.fixes, ...(severity === 'critical' ? failOpenMitigation(cluster, callers) : [])],
    cutOff: labels,
    causes: isBroken ? [...causes, key] : causes,
  });
}

/** A rule's `check`, from the check of one Service or URL that the API server calls. */
export function eachWebhook<Earlier extends unknown[]>(
  check: (cluster: Cluster, target: WebhookTarget, ...earlier: Earlier) => WebhookResult,
  appliesTo: (target: WebhookTarget) => boolean = () => true,
): (cluster: Cluster, ...earlier: Earlier) => Outcome[] {
  return (cluster, ...earlier) =>
    webhookTargets(cluster)
      .filter(appliesTo)
      .flatMap((target) => {
        const results = [check(cluster, target, ...earlier)].flat();
        return results.map((each) => ('result' in each ? each : webhookFailure(cluster, target, each)));
      });
}

/** A fault that only the API server's errors show. */
export function seenIn(observations: readonly Observation[]): {
  state: 'broken';
  observedOnly: true;
  callers: Caller[];
} {
  return { state: 'broken', observedOnly: true, callers: [...new Set(observations.map(({ caller }) => caller))] };
}

export function hasBrokenFinding(earlier: readonly Finding[], target: WebhookTarget, fault?: FaultCode): boolean {
  const label = subjectLabel(target.subject);
  return earlier.some(
    (each) => each.state === 'broken' && (!fault || each.fault === fault) && subjectLabel(each.subject) === label,
  );
}
