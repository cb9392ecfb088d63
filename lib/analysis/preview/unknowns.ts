// What a change makes unknown. A report has one unknown for all of a subject's paths, which is too coarse to tell.
import type { Cluster } from '../../engine/cluster/cluster.js';
import { allHosts } from '../../engine/cluster/nodes/future-hosts.js';
import type { Path } from '../../engine/cluster/paths/paths.js';
import type { SiteClass } from '../../engine/cluster/paths/site-classes.js';
import type { Site } from '../../engine/cluster/paths/sites.js';
import { livePods, workloadOf } from '../../engine/cluster/workloads/pods.js';
import { type Step, trafficLabel } from '../../engine/network/flow.js';
import { RULES } from '../../engine/rules/index.js';
import type { Rule, UnknownOutcome } from '../../engine/rules/rule.js';
import { type RuleResults, runRules } from '../../engine/rules/run.js';
import { subjectLabel } from '../../model/findings/identity.js';
import type { Unknown } from '../../model/findings/types.js';
import { derived, gather, uniqueBy } from '../../util/collections.js';
import { unknownKey } from '../compare/compare.js';

type UnknownCheck = UnknownOutcome & { rule: string };

export interface Results extends RuleResults {
  /** As the rules gave them: with their paths, and also where a missing part stands for them all in `unknowns`. */
  unknownChecks: UnknownCheck[];
}

/** One thing that is not known, such as one hop of the connections from a node group's subnet to a port. */
interface Question {
  key: string;
  /** The node group or workload that it concerns. */
  party?: string;
  reason: string;
}

type End = { place: string; party?: string };

function endsOf(sites: SiteClass, partyOf: (site: Site) => string | undefined): End[] {
  const ends = sites.map((site) => {
    const { place } = site.endpoint.place ? site.endpoint : (site.host?.endpoint ?? site.endpoint);
    return { place: `${site.role} ${place?.subnetId}`, party: partyOf(site) };
  });
  return uniqueBy(ends, ({ place, party }) => `${place} ${party}`);
}

const poolEnds = derived((sites: SiteClass) => endsOf(sites, ({ host }) => host?.pool));
const workloadEnds = derived((sites: SiteClass) => endsOf(sites, ({ pod }) => pod && subjectLabel(workloadOf(pod))));

/** A policy tells workloads apart. The VPC treats all pods of a node group's subnet alike. */
function questionsAt({ from, to, traffic }: Path, { kind, resources, detail }: Step): Question[] {
  const endsIn = kind === 'network-policy' ? workloadEnds : poolEnds;
  const hop = `${kind} ${resources} ${typeof to === 'string' ? to : ''} ${trafficLabel(traffic)}`;
  const ask = (side: string, sites: SiteClass): Question[] =>
    endsIn(sites).map(({ place, party }) => ({ key: `${hop} ${side} ${place}`, party, reason: detail }));
  return [...ask('from', from), ...(typeof to === 'string' ? [] : ask('to', to))];
}

function questionsOf(check: UnknownCheck): Question[] {
  const { extent, reason } = check;
  const questions: Question[] =
    extent && 'paths' in extent
      ? gather(extent.paths, (path) =>
          path.trace.steps.flatMap((step) =>
            step.verdict === 'unknown' && !step.partly ? questionsAt(path, step) : [],
          ),
        )
      : (extent && 'affected' in extent ? extent.affected : [reason]).map((key) => ({ key, reason }));
  return questions.map((question) => ({ ...question, key: `${unknownKey(check)} ${question.key}` }));
}

function partiesOf(cluster: Cluster): Set<string | undefined> {
  const workloads = livePods(cluster).map((pod) => subjectLabel(workloadOf(pod)));
  return new Set([...allHosts(cluster).map(({ pool }) => pool), ...workloads]);
}

/** Runs every rule, and keeps what `madeUnknown` compares. */
export function runAllRules(cluster: Cluster): Results {
  const checks: UnknownCheck[] = [];
  const recorded = (rule: Rule): Rule => ({
    ...rule,
    readsEarlier: true,
    check(_, earlier) {
      const outcomes = rule.check(cluster, earlier);
      for (const outcome of outcomes) if (outcome.result === 'unknown') checks.push({ ...outcome, rule: rule.name });
      return outcomes;
    },
  });
  const results = runRules(cluster, RULES.map(recorded));
  // No answer is expected from a side that was left out on purpose.
  const leftOut = results.unknowns.filter(({ code }) => code === 'out-of-scope').map(({ rule }) => rule);
  return { ...results, unknownChecks: checks.filter(({ rule }) => !leftOut.includes(rule)) };
}

/** The checks with something unknown that was not so `today`. A newcomer may share what is unknown for its neighbours. */
export function madeUnknown(today: Cluster, before: Results, after: Results): Unknown[] {
  if (before === after) return [];
  const asked = new Set(
    gather(gather(before.unknownChecks, questionsOf), ({ key, party }) => [key, `${key} ${party}`]),
  );
  const parties = partiesOf(today);
  const isNew = ({ key, party }: Question): boolean => !asked.has(parties.has(party) ? `${key} ${party}` : key);
  return after.unknownChecks.flatMap((check): Unknown[] => {
    const { rule, subject, code, notEnabled } = check;
    const reason = notEnabled ? undefined : questionsOf(check).find(isNew)?.reason;
    if (reason === undefined) return [];
    const listed = after.unknowns.find((unknown) => unknownKey(unknown) === unknownKey(check));
    return [{ rule, subject, code, ...listed, reason }];
  });
}
