import type { Report } from '../model/findings/types.js';
import { plural } from '../util/text.js';
import { isComparison } from './comparison.js';
import { renderComparison } from './markdown-comparison.js';
import { findingText, fittedComment, folded, inert, remarkLines } from './markdown-parts.js';
import { findingsWorstFirst, headlineOf } from './overview.js';
import { passedLine, remarksOf } from './unchecked.js';
import { unknownTally } from './unknown-checks.js';

/** Fits in a pull request comment. The findings give way, worst kept, before what could not be checked does. */
export function renderMarkdown(report: Report): string {
  if (isComparison(report)) return renderComparison(report);
  const { title, caveats } = headlineOf(report);
  const head = [`## eks-auditor: ${title}`, caveats.join(' ')];
  const remarks = remarksOf(report).flatMap(remarkLines);
  const tail = [
    ...(remarks.length > 0 ? ['### Coverage', remarks.join('\n')] : []),
    ...folded('Rules with unknown checks', inert(unknownTally(report.clusters).rules.join(', '))),
    ...folded('Checks passed', inert(passedLine(report.clusters))),
  ];
  const findings = findingsWorstFirst(report.clusters);
  const omission = (count: number): string =>
    `**${plural(count, 'more finding')} did not fit.** \`--format html\` has all.`;
  return fittedComment({ head, tail }, findings, findingText, omission);
}
