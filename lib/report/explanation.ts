import {
  type Diagnosis,
  type ExplainedError,
  type Explanation,
  LAST_CHANGE_DAYS,
  type PossibleCause,
} from '../analysis/explain/types.js';
import { firstOf, plural } from '../util/text.js';
import { authorLine } from './change-wording.js';
import { clusterLabel } from './overview.js';
import { Page, type TextOptions } from './page.js';
import { writeGaps } from './text.js';
import { paintSeverity, writeFix } from './text-finding.js';
import { writeHopChain } from './text-hops.js';

const MAX_CLUSTERS_SHOWN = 3;
const MAX_FINDINGS_SHOWN = 3;

const VERDICTS: Record<Diagnosis['verdict'], string> = {
  explained: 'CAUSE FOUND',
  possible: 'POSSIBLE CAUSE',
  undecided: 'NOT CHECKED',
  open: 'LOOKS OPEN',
  'not-found': 'NOT FOUND',
};

const NOT_RECOGNISED =
  'This text is not an error that eks-auditor knows. It knows failed calls to webhooks, aggregated APIs, kubelets, DNS, the API endpoint, load balancers, databases and AWS services, and the errors of nodes and the CNI. Give the whole error, or run: eks-auditor audit';

function writeFindings(page: Page, { findings }: Diagnosis): void {
  for (const { severity, rule, summary, impact, fixes } of findings.slice(0, MAX_FINDINGS_SHOWN)) {
    page.blank();
    page.paragraph(2, rule, {
      lead: `${paintSeverity(page, severity, severity.toUpperCase())} `,
      paint: page.colors.bold,
    });
    page.paragraph(2, `${summary} ${impact}`);
    for (const fix of fixes) writeFix(page, fix, false);
  }
  if (findings.length > MAX_FINDINGS_SHOWN)
    page.paragraph(
      2,
      `${plural(findings.length - MAX_FINDINGS_SHOWN, 'more finding')}, which eks-auditor audit shows.`,
    );
}

function writeDiagnosis(page: Page, diagnosis: Diagnosis): void {
  const { bold, green, red, yellow } = page.colors;
  const { cluster: name, arn, verdict, summary, findings, otherFindings, unknowns, fixes, lastChange } = diagnosis;
  const paint = verdict === 'explained' ? red : verdict === 'open' ? green : yellow;
  page.blank();
  page.paragraph(0, `in ${clusterLabel({ name, arn })}`, { lead: `${bold(paint(VERDICTS[verdict]))} `, paint: bold });
  page.paragraph(2, summary);
  const fromFindings = findings.flatMap(({ evidence }) => evidence).filter((each) => each.type === 'path');
  const [path] = diagnosis.paths.length > 0 ? diagnosis.paths : fromFindings;
  if (path) {
    page.paragraph(2, `${path.from} -> ${path.to}, ${path.traffic}`, { lead: bold('Path: ') });
    writeHopChain(page, 4, path.hops, findings.map((finding) => finding.summary).join(' '));
  }
  if (verdict !== 'explained') for (const reason of unknowns) page.paragraph(2, reason, { lead: yellow('Unknown: ') });
  if (lastChange) page.paragraph(2, lastChangeLine(lastChange), { lead: bold('Last change: ') });
  writeFindings(page, diagnosis);
  for (const fix of fixes) writeFix(page, fix, false);
  for (const { rule, summary: other } of otherFindings)
    page.paragraph(2, `${other} (${rule})`, { lead: yellow('Also found: ') });
}

function writeCauses(page: Page, heading: string, causes: readonly PossibleCause[]): void {
  const { bold, dim, green } = page.colors;
  if (causes.length === 0) return;
  page.blank();
  page.paragraph(0, heading, { paint: bold });
  for (const [index, { title, rule, check, commands, fix }] of causes.entries()) {
    page.blank();
    page.paragraph(2, `${title}.`, { lead: `${index + 1}. `, paint: bold });
    page.paragraph(5, check, { lead: 'To tell: ' });
    for (const command of commands) page.command(7, command);
    page.paragraph(5, fix, { lead: green('Fix: ') });
    if (rule) page.paragraph(5, `More: eks-auditor rules ${rule}`, { paint: dim });
  }
}

function writeClusters(page: Page, { clusters, causes }: ExplainedError, best: Diagnosis): void {
  const isFinding = best.verdict === 'explained' || best.verdict === 'possible';
  const shown = clusters.filter(({ verdict }) => verdict === best.verdict).slice(0, isFinding ? MAX_CLUSTERS_SHOWN : 1);
  for (const diagnosis of shown) writeDiagnosis(page, diagnosis);
  page.blank();
  const others = clusters.filter((diagnosis) => !shown.includes(diagnosis));
  for (const [verdict, label] of Object.entries(VERDICTS)) {
    const names = others.filter((each) => each.verdict === verdict).map(({ cluster }) => cluster);
    if (names.length > 0)
      page.paragraph(0, firstOf(names, 10), {
        lead: page.colors.dim(`Other clusters, ${label.toLowerCase()}: `),
      });
  }
  if (best.verdict === 'explained') return;
  // With several clusters, the error may come from any that has what it names.
  const isRuledOut = ({ id }: PossibleCause): boolean =>
    best.ruledOut.includes(id) &&
    clusters.every(({ verdict, ruledOut }) => verdict === 'not-found' || ruledOut.includes(id));
  for (const { title } of causes.filter(isRuledOut))
    page.paragraph(0, `${title}.`, { lead: page.colors.dim('Ruled out: ') });
  const left = causes.filter((cause) => !isRuledOut(cause));
  writeCauses(page, 'What to check by hand, most likely first', left);
}

function writeError(page: Page, error: ExplainedError, heading: string): void {
  const { bold, dim } = page.colors;
  const { text, about, meaning, causes, clusters } = error;
  page.blank();
  page.paragraph(0, about, { lead: bold(heading), paint: bold });
  page.paragraph(2, text, { paint: dim });
  if (meaning) {
    page.blank();
    page.paragraph(0, meaning);
  }
  if (clusters[0]) writeClusters(page, error, clusters[0]);
  else writeCauses(page, causes.length > 1 ? 'Possible causes, most likely first' : 'The likely cause', causes);
}

export function renderExplanation({ errors, omitted, unrecognised, gaps }: Explanation, options: TextOptions): string {
  const page = new Page(options);
  const { dim, yellow } = page.colors;
  if (errors.length === 0) page.paragraph(0, NOT_RECOGNISED, { lead: yellow('Not recognised. ') });
  for (const [index, error] of errors.entries())
    writeError(page, error, errors.length > 1 ? `Error ${index + 1} of ${errors.length + omitted}: ` : 'About: ');
  page.blank();
  if (omitted > 0) page.paragraph(0, `${plural(omitted, 'more error')} left unexplained. Give them on their own.`);
  if (errors.length > 0) for (const line of unrecognised) page.paragraph(0, line, { lead: yellow('Not recognised: ') });
  writeGaps(page, gaps);
  if (gaps.length === 0 && errors.some(({ clusters }) => clusters.length === 0))
    page.paragraph(
      0,
      'No cluster was read. To find which cause it is, add --cluster NAME, --kubeconfig FILE or --snapshot PATH. In the commands, fill in the words in capitals.',
      { paint: dim },
    );
  return page.toString();
}

export function lastChangeLine({ resource, author }: NonNullable<Diagnosis['lastChange']>): string {
  return `${resource}, within ${LAST_CHANGE_DAYS} days. ${authorLine(author)}`;
}
