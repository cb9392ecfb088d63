import type { Command } from 'commander';
import { type DiffOptions, diffSnapshots } from '../analysis/diff/diff.js';
import type { DiffReport, VerdictChange } from '../analysis/diff/types.js';
import type { AccessTo } from '../collect/aws/reader.js';
import { auditSettingsOf, type Config } from '../model/config/schema.js';
import { isAtLeast } from '../model/findings/severity.js';
import type { Severity } from '../model/findings/types.js';
import type { Snapshot } from '../model/snapshot/snapshot.js';
import { renderDiffMarkdown } from '../report/diff/markdown.js';
import { isDiffIncomplete } from '../report/diff/outline.js';
import { renderDiffText } from '../report/diff/text.js';
import { renderJson } from '../report/json.js';
import { locationOf } from '../util/arn.js';
import { sortedUnique } from '../util/collections.js';
import { InputError } from '../util/errors.js';
import { EXIT } from './exit-codes.js';
import { failOnOption, formatOption, outputFile, parseTime } from './options.js';
import { emit, tellIfSlow, textOptions } from './output.js';
import { settingsFor } from './settings.js';
import { addLiveOptions, forEachSnapshot, fromFiles, type SourceFlags } from './sources.js';

const EXAMPLES = `
Examples:
  eks-auditor diff snapshots/monday snapshots/tuesday
  eks-auditor diff snapshots/monday --live
  eks-auditor diff before.json.gz after.json.gz --format markdown
  eks-auditor diff old-fleet new-fleet --cluster payments --format json

Exit codes: 0 nothing new or worse at or above --fail-on, 1 at least one such finding,
2 bad usage or input, different clusters, or the later snapshot first,
3 none found but something could not be compared, 4 a bug in eks-auditor.`;

interface DiffFlags extends SourceFlags {
  live?: boolean;
  format: 'text' | 'json' | 'markdown';
  output?: string;
  failOn: Severity | 'never';
  oldTime?: Date;
  now?: Date;
}

function exitCodeOfDiff(report: DiffReport, failOn: DiffFlags['failOn']): number {
  const fails = ({ status, finding }: VerdictChange): boolean => {
    if (failOn === 'never' || !finding || finding.suppression) return false;
    return (status === 'new' || status === 'worsened') && isAtLeast(finding.severity, failOn);
  };
  if (report.clusters.some(({ changes }) => changes.some(fails))) return EXIT.found;
  return isDiffIncomplete(report) ? EXIT.incomplete : EXIT.clear;
}

/** Reads the clusters of the earlier side as they are now, and asks CloudTrail who changed them. */
async function diffWithLive(
  earlier: Snapshot[],
  flags: DiffFlags,
  config: Config,
  options: DiffOptions,
): Promise<DiffReport> {
  const regions = sortedUnique(earlier.flatMap(({ arn }) => locationOf(arn).region ?? []));
  const names = earlier.every(({ arn }) => arn) ? earlier.map(({ name }) => name) : undefined;
  const scope = flags.kubeconfig ? flags : { region: regions, cluster: names, ...flags };
  const read = new Map<Snapshot, AccessTo | undefined>();
  const { gaps } = await forEachSnapshot(
    scope,
    config,
    (snapshot, _tags, accessTo) => void read.set(snapshot, accessTo),
  );
  if (read.size === 0) return { schemaVersion: 1, clusters: [], gaps };
  const report = diffSnapshots(earlier, [...read.keys()], options);
  const { attributedDiffs } = await import('./authors.js');
  return { ...report, clusters: await attributedDiffs(report.clusters, read), gaps: [...gaps, ...report.gaps] };
}

async function runDiff(old: string, current: string | undefined, flags: DiffFlags): Promise<number> {
  const { format, output, cluster, oldTime, now, live = false } = flags;
  if (live === (current !== undefined)) throw new InputError('Give either the later snapshot or --live.');
  const config = settingsFor(flags);
  const earlier = await fromFiles([old], cluster);
  const options: DiffOptions = {
    oldTime,
    now,
    settings: auditSettingsOf(config),
    triage: config,
    labels: { old, new: current ?? 'the live read' },
    onCluster: (name) => tellIfSlow(`Comparing ${name}`),
    onProgress: tellIfSlow,
  };
  const report =
    current === undefined
      ? await diffWithLive(earlier, flags, config, options)
      : diffSnapshots(earlier, await fromFiles([current], cluster), options);
  const renderers = {
    text: (): string => renderDiffText(report, textOptions(output)),
    json: (): string => renderJson(report),
    markdown: (): string => renderDiffMarkdown(report),
  };
  await emit(renderers[format](), output);
  return exitCodeOfDiff(report, flags.failOn);
}

export function addDiffCommand(program: Command): void {
  const command = program
    .command('diff')
    .description('show which verdicts changed between two snapshots, and the change behind each')
    .argument('<old>', 'the earlier snapshot: a file, a folder, or a folder of clusters')
    .argument('[new]', 'the later one')
    .option('--live', 'compare with the clusters as they are now, and ask CloudTrail who changed them')
    .addOption(formatOption(['text', 'json', 'markdown']))
    .option('--output <file>', 'write the result to this file', outputFile);
  addLiveOptions(command)
    .addOption(failOnOption('a new or worsened finding'))
    .option(
      '--old-time <time>',
      "judge the earlier snapshot's dates by this time; default: its own, else the later one's",
      parseTime,
    )
    .option(
      '--now <time>',
      "judge the later snapshot's dates by this time; default: its own, else the clock",
      parseTime,
    )
    .addHelpText('after', EXAMPLES)
    .action(async (old: string, current: string | undefined, flags: DiffFlags) => {
      process.exitCode = await runDiff(old, current, flags);
    });
}
