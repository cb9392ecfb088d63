// Results cut to what an assistant needs first. What is left out is counted, and a finding's id fetches the rest.

import type { Diagnosis, Explanation } from '../../analysis/explain/types.js';
import { isNews } from '../../model/findings/change.js';
import { subjectLabel } from '../../model/findings/identity.js';
import type { Finding, Fix, Report, TracedPath, TraceReport } from '../../model/findings/types.js';
import { changeLabel, changeLines, fixesToShow, stateLabel } from '../../report/change-wording.js';
import { lastChangeLine } from '../../report/explanation.js';
import { type Entry, entriesOf, incidentTitle } from '../../report/incidents.js';
import {
  clustersWorstFirst,
  everyFinding,
  findingsWorstFirst,
  goneFindings,
  headlineOf,
  type Placed,
} from '../../report/overview.js';
import { placeLine, remarksOf } from '../../report/unchecked.js';
import { hopStatus, hopsTravelled, suppressionLine } from '../../report/wording.js';
import { InputError } from '../../util/errors.js';
import { clip } from '../../util/escape.js';

const MOST = { clusters: 50, findings: 15, lines: 5, paths: 3, causes: 5, characters: 600 };

/** The first few under `name`, and how many more there are. */
function some<Item>(name: string, items: readonly Item[], limit: number, brief: (item: Item) => unknown): object {
  const more = items.length - limit;
  return items.length === 0
    ? {}
    : { [name]: items.slice(0, limit).map(brief), ...(more > 0 && { [`${name}LeftOut`]: more }) };
}

function line(text: string): string {
  return clip(text, MOST.characters);
}

function briefFix(cause: Pick<Finding, 'change' | 'fixes'>): object | undefined {
  const [fix] = fixesToShow(cause);
  return fix && { title: line(fix.title), verified: fix.verified };
}

function briefFinding(finding: Finding): object {
  const { id, rule, severity, owner, subject, summary, impact } = finding;
  return {
    id,
    rule,
    severity,
    state: stateLabel(finding),
    status: changeLabel(finding),
    owner: owner && line(owner),
    subject: line(subjectLabel(subject)),
    summary: line(summary),
    impact: line(impact),
    suppression: suppressionLine(finding),
    ...some('changes', changeLines(finding), MOST.lines, ({ label, text }) => line(`${label}: ${text}`)),
    fix: briefFix(finding),
  };
}

/** An incident's one fix stands for those of its findings, each of which would mend only a part. */
function briefEntry(entry: Entry, limit: number = MOST.lines): object {
  const { cluster, finding, findings, incident } = entry;
  if (!incident) return { cluster: cluster.name, ...briefFinding(finding) };
  const fix = briefFix({ ...finding, fixes: incident.fixes });
  return {
    cluster: cluster.name,
    id: incident.id,
    severity: finding.severity,
    summary: line(`${incidentTitle(entry)}: ${incident.cause}`),
    fix,
    ...some('breaks', findings, limit, (each) => briefFinding(fix ? { ...each, fixes: [] } : each)),
  };
}

function briefPath({ from, to, traffic, verdict, hops }: TracedPath): object {
  const travelled = hopsTravelled(hops).map((hop) => line(`${hop.leg} ${hopStatus(hop)}: ${hop.detail}`));
  return { from, to, traffic, verdict, hops: travelled };
}

/** Commands come whole and with their risk, or not at all. */
function wholeFix({ changes: _, ...fix }: Fix): object {
  return fix;
}

function wholeFixes(cause: Pick<Finding, 'change' | 'fixes'>): object[] {
  return fixesToShow(cause).map(wholeFix);
}

/** `skip` passes over the start of each list of findings. */
export function briefReport(report: Report, skip = 0): object {
  const { title, caveats } = headlineOf(report);
  const all = findingsWorstFirst(report.clusters);
  const news = all.filter(({ finding }) => isNews(finding));
  const list = (name: string, placed: Placed[], limit: number): object =>
    some(name, entriesOf(placed).slice(skip), limit, (entry) => briefEntry(entry));
  const remarks = remarksOf(report).map(({ label, lines, rules }) => ({
    label,
    ...some('lines', lines, MOST.lines, line),
    // The lines may only count them.
    ...(report.clusters.length === 1 && { rules }),
  }));
  return {
    headline: [`${title}.`, ...caveats].join(' '),
    ...some('clusters', clustersWorstFirst(report.clusters), MOST.clusters, ({ name, arn }) => arn ?? name),
    ...list('findings', news, MOST.findings),
    ...(all.length > news.length && { findingsAlreadyThere: all.length - news.length }),
    ...list('gone', goneFindings(report.clusters), MOST.findings),
    ...list('suppressed', findingsWorstFirst(report.clusters, 'suppressed'), MOST.paths),
    remarks,
  };
}

/** The id is a finding's or an incident's. */
export function findingIn({ clusters }: Report, id: string): object {
  const entry = entriesOf(everyFinding(clusters)).find(({ incident, findings }) =>
    [incident, ...findings].some((each) => each?.id === id),
  );
  if (!entry) throw new InputError(`This read has no finding ${id}. Call the tool without "finding" for those it has.`);
  const { incident, findings } = entry;
  const cluster = entry.cluster.arn ?? entry.cluster.name;
  const finding = findings.find((each) => each.id === id);
  if (finding)
    return { cluster, incident: incident?.id, finding: { ...finding, scope: undefined, fixes: wholeFixes(finding) } };
  const fixes = wholeFixes({ ...entry.finding, fixes: incident?.fixes ?? [] });
  return { ...briefEntry(entry, findings.length), cluster, fix: undefined, fixes };
}

export function briefTrace({ paths, fixes }: TraceReport): object {
  return { ...some('paths', paths, MOST.paths, briefPath), fixes: fixes.map(wholeFix) };
}

function briefDiagnosis(diagnosis: Diagnosis): object {
  const { cluster, verdict, summary, paths, findings, otherFindings, fixes, unknowns, lastChange } = diagnosis;
  return {
    cluster,
    verdict,
    summary: line(summary),
    ...some('paths', paths, 1, briefPath),
    ...some('findings', findings, MOST.paths, briefFinding),
    lastChange: lastChange && line(lastChangeLine(lastChange)),
    ...some('alsoFound', otherFindings, MOST.paths, briefFinding),
    ...some('fixes', fixes, MOST.paths, wholeFix),
    ...some('unknowns', unknowns, MOST.lines, line),
  };
}

export function briefExplanation({ errors, omitted, unrecognised, gaps }: Explanation): object {
  return {
    errors: errors.map(({ text, about, meaning, causes, clusters }) => {
      // The error may come from any cluster that has what it names.
      const candidates = clusters.filter(({ verdict }) => verdict !== 'not-found');
      const isRuledOut = (id: string): boolean =>
        candidates.length > 0 && candidates.every(({ ruledOut }) => ruledOut.includes(id));
      const left = clusters[0]?.verdict === 'explained' ? [] : causes.filter(({ id }) => !isRuledOut(id));
      return {
        text,
        about,
        meaning,
        ...some('clusters', candidates.length > 0 ? candidates : clusters, MOST.paths, briefDiagnosis),
        ...some('causesToCheck', left, MOST.causes, ({ title, check, commands }) => ({ title, check, commands })),
      };
    }),
    ...(omitted > 0 && { errorsLeftOut: omitted }),
    ...some('unrecognised', unrecognised, MOST.lines, line),
    ...some('notCovered', gaps, MOST.lines, (gap) => line(placeLine(gap))),
  };
}
