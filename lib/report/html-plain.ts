// Mail previews and CI servers show HTML without running its script. They still get the causes and the fixes.
import type { Fix, Report } from '../model/findings/types.js';
import { escapeHtml, plainLines } from '../util/escape.js';
import { plural } from '../util/text.js';
import { changeLabel, changeLines, fixesToShow } from './change-wording.js';
import { comparisonBasis } from './comparison.js';
import { type Entry, entriesOf, incidentChanges, incidentTitle } from './incidents.js';
import { clusterLabel, findingsWorstFirst, headlineOf, type Placed } from './overview.js';
import { overflowLine, type Remarks, remarksOf } from './unchecked.js';
import { commandOf } from './wording.js';

const MAX_SHOWN = 50;

function paragraph(text: string | undefined, className?: string): string {
  return text ? `<p${className ? ` class="${className}"` : ''}>${escapeHtml(text)}</p>` : '';
}

function code(text: string | undefined): string {
  return text ? `<pre>${plainLines(text).map(escapeHtml).join('\n')}</pre>` : '';
}

function fixBlocks(fix: Fix): string[] {
  const { kind, title, risk, note, undo } = fix;
  return [
    paragraph(`${kind === 'cure' ? 'Fix' : 'Mitigation'}: ${title}`),
    paragraph(risk && `Risk: ${risk}`, 'risk'),
    code(commandOf(fix)),
    paragraph(note && `Note: ${note}`),
    paragraph(undo && 'To undo it:'),
    code(undo),
  ];
}

function findingBlocks({ cluster, finding }: Placed): string[] {
  const { severity, rule, summary } = finding;
  const heading = [`${severity}: ${rule} in ${clusterLabel(cluster)}`, changeLabel(finding)].filter(Boolean);
  return [
    `<h2>${escapeHtml(heading.join(', '))}</h2>`,
    paragraph(summary),
    ...changeLines(finding).map(({ label, text }) => paragraph(`${label}: ${text}`)),
    ...fixesToShow(finding).slice(0, 1).flatMap(fixBlocks),
  ];
}

function entryBlocks(entry: Entry): string[] {
  const { cluster, finding: worst, findings, incident } = entry;
  if (!incident?.fixes.length) return findings.flatMap((finding) => findingBlocks({ cluster, finding }));
  return [
    `<h2>${escapeHtml(`${worst.severity}: ${incidentTitle(entry)} in ${clusterLabel(cluster)}`)}</h2>`,
    paragraph(`Cause: ${incident.cause}`),
    ...incidentChanges(entry).map(({ label, text }) => paragraph(`${label}: ${text}`)),
    ...findings.map(({ severity, rule, summary }) => paragraph(`${severity}, ${rule}: ${summary}`)),
    ...fixesToShow({ change: worst.change, fixes: incident.fixes }).slice(0, 1).flatMap(fixBlocks),
  ];
}

function remarkBlocks(remarks: Remarks): string[] {
  const { label, isWarning, lines } = remarks;
  const rest = lines.length > MAX_SHOWN ? [overflowLine(remarks, MAX_SHOWN, 'the page with scripts')] : [];
  return [...lines.slice(0, MAX_SHOWN), ...rest].map((line) =>
    paragraph(`${label}: ${line}`, isWarning ? 'callout incomplete' : 'muted'),
  );
}

export function withoutScript(report: Report): string {
  const { tone, title, caveats } = headlineOf(report);
  const findings = findingsWorstFirst(report.clusters);
  const shown = findings.slice(0, MAX_SHOWN);
  const remarks = remarksOf(report).flatMap(remarkBlocks);
  const share = `${shown.length} of ${plural(findings.length, 'finding')}`;
  return [
    `<h1 class="${tone}">${escapeHtml(title)}</h1>`,
    paragraph(comparisonBasis(report)),
    paragraph(caveats.join(' ')),
    paragraph(
      `Without scripts this page shows ${share}, in brief. Open the file in a browser for the whole report.`,
      'muted',
    ),
    ...entriesOf(shown).flatMap(entryBlocks),
    ...(remarks.length > 0 ? ['<h2>Coverage</h2>', ...remarks] : []),
  ]
    .filter(Boolean)
    .join('\n');
}
