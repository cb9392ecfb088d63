import type { Evidence, Fix, Severity, Subject, Unknown } from '../../../model/findings/types.js';
import { sortedUnique, uniqueBy } from '../../../util/collections.js';
import { type Cluster, isUnread } from '../../cluster/cluster.js';
import { describePath } from '../../cluster/paths/labels.js';
import type { Path } from '../../cluster/paths/paths.js';
import type { Site } from '../../cluster/paths/sites.js';
import { advice } from '../../fixes/advice.js';
import { faultyStep, networkFix } from '../../fixes/network-fix.js';
import { settingAtFault } from '../../fixes/one-setting.js';
import { type Step, trafficLabel } from '../../network/flow.js';
import {
  brokenIf,
  type Failure,
  fail,
  type Outcome,
  orPass,
  podsSubject,
  type Rule,
  type RuleTraits,
  unknown,
} from '../rule.js';
import { type Blockage, blockagesByCause, causeKey, faultySteps, PathEnd } from './blockages.js';
import { affected } from './evidence.js';
import { VPC_PARTS } from './needs.js';

type Gap = Pick<Unknown, 'code' | 'reason'>;

export const NO_NODES: Gap = { code: 'no-nodes', reason: 'no node, or no interface of the control plane, was found' };

/** The connections that must work. */
export interface Connections<Item extends Path = Path> {
  paths: readonly Item[];
  /** Without one, each finding is about the resource that blocks. */
  subject?: Subject;
  /** Why some may be missing from `paths`. The rule is then unknown, and still reports what is blocked. */
  gap?: Gap;
  /** The gap if there are no paths at all. */
  ifNone?: Gap;
}

/** What a blockage breaks. The summary is `<from> cannot reach <to><when>: <what blocks>.` */
export interface Harm {
  from: string;
  to: string;
  /** For a risk. By default, the move or launch that would make it a fault. */
  when?: string;
  /** The paths are in use already. It is a risk only because something else stands in for them. */
  isToday?: boolean;
  /** While it is broken. */
  severity: Severity;
  /** Beside the paths, what blocks them and their node groups. */
  evidence?: Evidence[];
  /** By default, the narrowest change to the network. */
  fixes?: Fix[];
}

const MAX_PATHS_SHOWN = 3;

function pathEvidence(paths: readonly Path[]): Evidence[] {
  const distinct = uniqueBy(paths, ({ trace, traffic }) => `${causeKey(faultyStep(trace))} ${trafficLabel(traffic)}`);
  const ports = distinct.length > MAX_PATHS_SHOWN ? distinct.map(({ traffic }) => trafficLabel(traffic)) : [];
  return [
    ...distinct.slice(0, MAX_PATHS_SHOWN).map((path): Evidence => ({ type: 'path', ...describePath(path) })),
    ...affected('ports', ports),
  ];
}

function reachVerb({ worst: [path], state }: Blockage, isToday = false): string {
  if (state === 'broken') return 'cannot reach';
  if (path.trace.verdict !== 'blocked') return 'cannot always reach';
  return isToday ? 'cannot reach' : 'would not reach';
}

/** For a risk: what has to happen before it is a fault. */
function trigger({ worst: [{ from, to, now }], state }: Blockage): string {
  if (state === 'broken' || now) return '';
  const future = [typeof to === 'string' ? undefined : to[0], from[0]].find((site) => site && site.presence !== 'now');
  if (future?.role === 'control-plane')
    return ` once a control plane interface moves to ${future.endpoint.place?.subnetId}`;
  return future?.role === 'pod'
    ? ` once a pod lands on ${future.host?.pool}`
    : ` once ${future?.host?.pool} launches a node`;
}

/** What every finding about blocked paths has in common. */
export function blockedFinding(
  cluster: Cluster,
  blockage: Blockage,
  harm: Harm,
): Omit<Failure, 'result' | 'key' | 'subject' | 'impact'> {
  const { paths, toFix, state, step } = blockage;
  const { from, to, isToday, when = isToday ? '' : trigger(blockage), severity, evidence = [] } = harm;
  const usual = harm.fixes ?? [networkFix(cluster, toFix) ?? []].flat();
  const setting = settingAtFault(cluster, toFix);
  const fixes = setting ? usual.toSpliced(setting.isFirst ? 0 : 1, 0, setting.fix) : usual;
  const manualFix = advice(`Restore the path: ${step.detail}`, {
    note: 'No narrow change follows from the collected data, so this needs a choice by the owner of the network.',
  });
  const causes = sortedUnique(paths.flatMap(faultySteps).flatMap(({ resources }) => resources));
  const pools = [...new PathEnd(paths, 'from').pools, ...new PathEnd(paths, 'to').pools];
  const summaryWith = (verb: string): string =>
    `${from} ${verb} ${to}${when}: ${step.detail}${setting?.because ? `, and ${setting.because}` : ''}.`;
  return {
    fault: 'path-blocked',
    ...brokenIf(state === 'broken', severity, severity === 'low' ? 'low' : 'medium'),
    summary: summaryWith(reachVerb(blockage, isToday)),
    predictedSummary: state === 'broken' ? summaryWith('would not reach') : undefined,
    evidence: [...pathEvidence(paths), ...affected('blockers', causes), ...affected('node-groups', pools), ...evidence],
    fixes: fixes.length > 0 ? fixes : [manualFix],
    causes,
    paths,
  };
}

function unknownStep({ trace }: Path): Step | undefined {
  return trace.verdict === 'unknown'
    ? trace.steps.find(({ verdict, partly }) => verdict === 'unknown' && !partly)
    : undefined;
}

/** For the paths that are neither blocked nor surely open. */
export function unknownsAmong(subject: Subject, all: readonly Path[]): Outcome[] {
  const paths = all.filter(unknownStep);
  const step = paths[0] && unknownStep(paths[0]);
  if (!step) return [];
  return [unknown(subject, 'path-undecided', step.detail, { paths, known: all.filter((path) => !unknownStep(path)) })];
}

/** A pod's node decides which policies hold for it and how its traffic leaves, and carries an overlay's address. */
function restsOnUnseenNode({ from, to }: Path): boolean {
  const isAdrift = ({ pod, host }: Site): boolean => pod !== undefined && host === undefined;
  return from.every(isAdrift) || (typeof to !== 'string' && to.every((site) => isAdrift(site) && !site.endpoint.nic));
}

const SUBJECT_KINDS: Partial<Record<Step['kind'], string>> = {
  'security-group': 'SecurityGroup',
  'network-acl': 'NetworkAcl',
  route: 'RouteTable',
  gateway: 'Gateway',
};

function causeSubject(
  cluster: Cluster,
  { podNeeds }: Pick<RuleTraits, 'podNeeds'>,
  { paths, step }: Blockage,
): Subject {
  // A block that only pods meet cannot be seen from AWS alone, so it has a subject that can be unknown by itself.
  if (podNeeds && !new PathEnd(paths, 'from').hasNodes) return podsSubject(cluster);
  const kind = SUBJECT_KINDS[step.kind];
  return kind && step.resources.length > 0 ? { kind, name: step.resources.join('+') } : cluster.subject;
}

/** `needs` and `affectedBy` are what the rule has besides the VPC's network. */
interface ConnectionRule<Item extends Path>
  extends Omit<RuleTraits, 'checks' | 'findingPer' | 'affectedBy'>,
    Partial<Pick<RuleTraits, 'affectedBy'>> {
  /** Undefined when the cluster has no use for them. */
  connections(cluster: Cluster): Connections<Item> | undefined;
  /** The part of a blockage that the finding is about, if not all of it. */
  narrow?(whole: Blockage<Item>): Blockage<Item>;
  harm(
    blockage: Blockage<Item>,
    cluster: Cluster,
    whole: Blockage<Item>,
  ): Harm & Pick<Failure, 'impact' | 'cutOff' | 'domains'> & { key?: string };
}

/** These sources must reach these destinations, and this is what breaks if they cannot. One finding for each cause. */
export function connectionRule<Item extends Path>({
  connections,
  narrow,
  harm,
  ...traits
}: ConnectionRule<Item>): Rule {
  function failure(cluster: Cluster, whole: Blockage<Item>, subject?: Subject): Failure {
    const blockage = narrow?.(whole) ?? whole;
    const { key = causeKey(whole.step), impact, cutOff, domains, ...rest } = harm(blockage, cluster, whole);
    subject ??= causeSubject(cluster, traits, blockage);
    return fail({ ...blockedFinding(cluster, blockage, rest), key, subject, impact, cutOff, domains });
  }

  function check(cluster: Cluster): Outcome[] {
    const found = connections(cluster);
    if (!found) return [];
    const { paths, subject = cluster.subject, gap = paths.length === 0 ? found.ifNone : undefined } = found;
    // Where the Nodes were not read, a rule that follows pods is unknown for them.
    const sure = isUnread(cluster, 'nodes') ? paths.filter((path) => !restsOnUnseenNode(path)) : paths;
    const failures = blockagesByCause(sure).map((blockage) => failure(cluster, blockage, found.subject));
    return orPass([...failures, ...(gap ? [unknown(subject, gap.code, gap.reason)] : unknownsAmong(subject, paths))]);
  }

  return {
    ...traits,
    checks: 'connection',
    findingPer: 'cause',
    affectedBy: ['network', ...(traits.affectedBy ?? [])],
    needs: [...VPC_PARTS, ...traits.needs],
    check,
  };
}
