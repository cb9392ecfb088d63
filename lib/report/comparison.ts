// The verdict of a report that compares: a preview, or an audit against a baseline.
import { isNews } from '../model/findings/change.js';
import { type ClusterReport, type Finding, type Report, SEVERITIES, type Severity } from '../model/findings/types.js';
import { plural } from '../util/text.js';
import { newUnknowns } from './unchecked.js';
import { unknownTally } from './unknown-checks.js';
import type { Caveat } from './wording.js';

export interface Headline {
  /** `clear` only when nothing was found or suppressed, all that is required was read, and no check is unknown. */
  tone: Severity | 'incomplete' | 'suppressed' | 'clear';
  title: string;
  /** What the title does not cover. */
  caveats: string[];
}

export type Verdict = Omit<Headline, 'caveats'>;

export function isComparison({ preview, baseline }: Report): boolean {
  return preview !== undefined || baseline !== undefined;
}

/** Whether something that the run needs could not be read or checked. */
export function isIncomplete({ gaps, clusters, blindRules = [] }: Report): boolean {
  const isShort = ({ coverage, comparison }: ClusterReport): boolean =>
    !coverage.complete || comparison?.complete === false;
  return gaps.length > 0 || blindRules.length > 0 || clusters.some(isShort);
}

/** Such as `1 critical, 2 low`, and the worst of them. */
export function severityTally(findings: readonly Finding[]): { worst?: Severity; counts: string } {
  const countOf = (severity: Severity): number => findings.filter((finding) => finding.severity === severity).length;
  const present = SEVERITIES.filter(countOf);
  return { worst: present[0], counts: present.map((severity) => `${countOf(severity)} ${severity}`).join(', ') };
}

export function clusterShare(affected: number, all: number): string {
  return affected === all ? plural(all, 'cluster') : `${affected} of ${plural(all, 'cluster')}`;
}

function total(clusters: readonly ClusterReport[], countIn: (cluster: ClusterReport) => number | undefined): number {
  return clusters.reduce((sum, cluster) => sum + (countIn(cluster) ?? 0), 0);
}

export function comparisonTallies({ clusters, preview }: Report): Caveat[] {
  const resolved = total(clusters, ({ comparison }) => comparison?.cured.length);
  const unknown = total(clusters, ({ comparison }) => comparison?.unjudged.length);
  const existing = clusters.flatMap(({ findings }) => findings).filter((finding) => !isNews(finding));
  const tallies: (Caveat | false)[] = [
    resolved > 0 && {
      findings: 'cured',
      text: `${plural(resolved, 'finding')} ${preview ? 'would be ' : ''}resolved.`,
    },
    unknown > 0 && { findings: 'unjudged', text: `${plural(unknown, 'finding')} now unknown.` },
    existing.length > 0 && {
      findings: 'existing',
      text: `${plural(existing.length, 'finding')} already there (${severityTally(existing).counts}).`,
    },
  ];
  return tallies.filter((tally) => tally !== false);
}

function newsTitle({ clusters, baseline }: Report, news: readonly Finding[]): string {
  const fresh = news.filter(({ change }) => change?.status !== 'worsened').length;
  const worse = news.length - fresh;
  const where = clusterShare(clusters.filter(({ findings }) => findings.some(isNews)).length, clusters.length);
  const parts = baseline
    ? [fresh > 0 && plural(fresh, 'new finding'), worse > 0 && plural(worse, 'worsened finding')]
    : [fresh > 0 && `cause ${plural(fresh, 'new finding')}`, worse > 0 && `worsen ${plural(worse, 'finding')}`];
  const what = `${parts.filter(Boolean).join(' and ')} in ${where} (${severityTally(news).counts})`;
  return baseline ? `Against the baseline: ${what}` : `This change would ${what}`;
}

/** Why a report with nothing that counts against it is still no all-clear. A suppression quiets only the exit code. */
export function reservedVerdict(report: Report): Verdict | undefined {
  const { clusters } = report;
  const muted = clusters.map(({ suppressed }) => suppressed.filter(isNews)).filter(({ length }) => length > 0);
  const [nothing, done] = isComparison(report) ? ['nothing new', 'checked'] : ['nothing', 'read'];
  const found = muted.length > 0 ? 'only suppressed findings' : nothing;
  if (isIncomplete(report)) {
    const what = found === 'nothing' ? 'nothing was found' : found;
    return { tone: 'incomplete', title: `Incomplete: ${what} in what could be ${done}` };
  }
  const unknown = unknownTally(clusters);
  if (unknown.checks > 0) {
    const fresh = clusters.flatMap(newUnknowns).length;
    const checks = `${plural(unknown.checks, 'check')} unknown${fresh > 0 ? ` (${fresh} newly)` : ''}`;
    const where = clusterShare(unknown.clusters, clusters.length);
    return { tone: 'incomplete', title: `${checks} in ${where}; the other checks found ${found}` };
  }
  if (muted.length === 0) return undefined;
  const tally = `${severityTally(muted.flat()).counts} in ${clusterShare(muted.length, clusters.length)}`;
  return { tone: 'suppressed', title: `Only suppressed findings${isComparison(report) ? ' are new' : ''}: ${tally}` };
}

function quietVerdict({ clusters, baseline }: Report): Verdict {
  const all = plural(clusters.length, 'cluster');
  if (baseline) return { tone: 'clear', title: `No new findings against the baseline in ${all}` };
  const isUntouched = total(clusters, ({ comparison }) => comparison?.edits) === 0;
  return {
    tone: 'clear',
    title: `This change ${isUntouched ? 'touches nothing that the audit reads' : 'would cause no new findings'} in ${all}`,
  };
}

export function comparisonVerdict(report: Report): Verdict {
  const news = report.clusters.flatMap(({ findings }) => findings).filter(isNews);
  const { worst } = severityTally(news);
  return worst ? { tone: worst, title: newsTitle(report, news) } : (reservedVerdict(report) ?? quietVerdict(report));
}

/** What was compared with what. */
export function comparisonBasis({ preview = [], baseline }: Report): string {
  const inputs = preview.map(
    ({ kind, sources }) =>
      `the ${kind} in ${sources.map((each) => (each === '-' ? 'standard input' : each)).join(', ')}`,
  );
  const age = baseline?.generatedAt ? `, made at ${baseline.generatedAt}` : '';
  return [
    inputs.length > 0 && `A preview of ${inputs.join(' and ')}. Nothing has been changed.`,
    baseline && `The baseline is ${baseline.source}${age}.`,
  ]
    .filter(Boolean)
    .join(' ');
}
