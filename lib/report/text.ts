import { isNews } from '../model/findings/change.js';
import { subjectLabel } from '../model/findings/identity.js';
import type { Gap, Report } from '../model/findings/types.js';
import { plural } from '../util/text.js';
import { comparisonBasis, isComparison } from './comparison.js';
import { type Entry, entriesOf, incidentTitle } from './incidents.js';
import { checksPassed, findingsWorstFirst, goneFindings, headlineOf } from './overview.js';
import { Page, type TextOptions } from './page.js';
import { paintSeverity, writeAside, writeFinding, writeIncident } from './text-finding.js';
import { overflowLine, placeLine, remarksOf } from './unchecked.js';
import { unknownTally } from './unknown-checks.js';

const MAX_LINES_OF_A_KIND = 6;
const MAX_RECAPPED = 10;

export function writeGaps(page: Page, gaps: readonly Gap[]): void {
  for (const gap of gaps) page.paragraph(0, placeLine(gap), { lead: page.colors.yellow('Not covered: ') });
}

function writeRemarks(page: Page, report: Report, verbose: boolean): void {
  const { yellow, dim } = page.colors;
  page.blank();
  for (const remarks of remarksOf(report, verbose)) {
    const { label, isWarning, lines } = remarks;
    const style = isWarning ? { lead: yellow(`${label}: `) } : { lead: dim(`${label}: `), paint: dim };
    const shown = verbose ? lines : lines.slice(0, MAX_LINES_OF_A_KIND);
    for (const line of shown) page.paragraph(0, line, style);
    if (shown.length < lines.length) page.paragraph(0, overflowLine(remarks, shown.length, '--verbose'), style);
  }
}

/** A terminal shows the end of the output, by when the worst findings have scrolled away. */
function writeRecap(page: Page, findings: readonly Entry[]): void {
  if (findings.length < 2) return;
  page.blank();
  for (const entry of findings.slice(0, MAX_RECAPPED)) {
    const { cluster, finding, incident } = entry;
    const lead = paintSeverity(page, finding.severity, finding.severity.padEnd('critical '.length));
    const what = incident ? incidentTitle(entry) : `${finding.rule}, ${subjectLabel(finding.subject)}`;
    page.paragraph(0, `${cluster.name}: ${what}`, { lead });
  }
  if (findings.length > MAX_RECAPPED) page.paragraph(0, `and ${findings.length - MAX_RECAPPED} more above`);
}

function writeVerdict(page: Page, report: Report): void {
  const { bold, green, yellow } = page.colors;
  const { tone, title, caveats } = headlineOf(report);
  const paint = (text: string): string => {
    if (tone === 'clear') return bold(green(text));
    if (tone === 'suppressed') return bold(text);
    return tone === 'incomplete' ? bold(yellow(text)) : paintSeverity(page, tone, text);
  };
  const passed = report.clusters.reduce((sum, cluster) => sum + checksPassed(cluster), 0);
  page.blank();
  page.paragraph(0, `${title}.`, { paint });
  if (report.clusters.length + report.gaps.length + report.excluded.length === 0)
    page.paragraph(0, 'Check --region and --profile, or try --all-regions.');
  else page.paragraph(0, [`${plural(passed, 'check')} passed.`, ...caveats].join(' '));
}

export function renderText(
  report: Report,
  { verbose = false, ...options }: TextOptions & { verbose?: boolean },
): string {
  const page = new Page(options);
  const findings = entriesOf(findingsWorstFirst(report.clusters));
  const news = findings.filter(({ finding }) => isNews(finding));
  if (isComparison(report)) page.paragraph(0, comparisonBasis(report), { paint: page.colors.dim });
  for (const placed of findings) {
    if (placed.incident) writeIncident(page, placed, placed.incident, verbose);
    else if (verbose || isNews(placed.finding)) writeFinding(page, placed, verbose);
    else writeAside(page, placed);
  }
  for (const placed of goneFindings(report.clusters)) writeAside(page, placed);
  writeRemarks(page, report, verbose);
  writeRecap(page, news);
  writeVerdict(page, report);
  const more = [
    findings.length > 0 && 'adds every command, all the evidence, Terraform and ids',
    unknownTally(report.clusters).checks > 0 && 'names every unknown check',
  ].filter(Boolean);
  if (more.length > 0 && !verbose) page.paragraph(0, `--verbose ${more.join(', and ')}.`, { paint: page.colors.dim });
  return page.toString();
}
