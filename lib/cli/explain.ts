import type { Command } from 'commander';
import { explainError, explainInCluster, MAX_PASTE_BYTES, TOO_LONG } from '../analysis/explain/explain.js';
import type { Explanation } from '../analysis/explain/types.js';
import { auditSettingsOf } from '../model/config/schema.js';
import { renderExplanation } from '../report/explanation.js';
import { renderJson } from '../report/json.js';
import { InputError } from '../util/errors.js';
import { readStandardInput } from '../util/text-file.js';
import { EXIT } from './exit-codes.js';
import { formatOption, parseTime } from './options.js';
import { emit, tell, textOptions } from './output.js';
import { settingsFor } from './settings.js';
import { addLiveOptions, addSnapshotOption, forEachSnapshot, judgedAt, type SourceFlags } from './sources.js';

const HELP = `
With no flag that names a cluster it makes no network call, and lists the possible causes.

Examples:
  eks-auditor explain 'error dialing backend: dial tcp 10.0.1.2:10250: i/o timeout'
  helm upgrade shop ./chart 2>&1 | eks-auditor explain --cluster payments

Exit codes: 0 recognised, and no cluster was read or its path was traced and is open; 1 the cluster shows the cause, or a possible one;
2 bad usage or input; 3 not recognised, not found in the cluster, or not checked; 4 a bug in eks-auditor.`;

type ExplainFlags = SourceFlags & { format: 'text' | 'json'; now?: Date };

function readPaste(): Promise<string> {
  if (process.stdin.isTTY) tell('Paste the error, then press Enter and Ctrl-D.');
  return readStandardInput(MAX_PASTE_BYTES, TOO_LONG);
}

/** The profile's default region is not enough: explaining an error must not reach out unasked. */
function namesCluster(flags: SourceFlags): boolean {
  const { snapshot, profile, region, allRegions, cluster, org, kubeconfig, context } = flags;
  const isNamed = [snapshot, profile, region, allRegions, cluster, org, kubeconfig, context].some(
    (flag) => flag !== undefined,
  );
  if (!isNamed && (flags.readSecret || flags.readMountedSecrets || flags.controlPlaneLogs || flags.aws === false))
    throw new InputError('Say which cluster to read, with --cluster, --region or --kubeconfig.');
  return isNamed;
}

export async function inClusters(fromText: Explanation, flags: SourceFlags & { now?: Date }): Promise<Explanation> {
  const config = settingsFor(flags);
  let explanation = fromText;
  const destinations = fromText.errors.flatMap(({ clues }) => clues.host ?? []);
  const { gaps } = await forEachSnapshot({ ...flags, destinations }, config, async (snapshot, _tags, accessTo) => {
    const now = judgedAt(snapshot, flags.now);
    explanation = explainInCluster(explanation, snapshot, { now, settings: auditSettingsOf(config) });
    const explained = explanation.errors
      .flatMap(({ clusters }) => clusters)
      .filter(
        ({ cluster, arn, verdict }) => cluster === snapshot.name && arn === snapshot.arn && verdict === 'explained',
      );
    if (flags.snapshot || explained.length === 0) return;
    const { lastChangesOf, withLastChanges } = await import('./authors.js');
    const lastChanges = await lastChangesOf(explained, snapshot, accessTo);
    // Other clusters may have been added in the meantime.
    explanation = withLastChanges(explanation, lastChanges);
  });
  return { ...explanation, gaps };
}

function exitCodeOf({ errors, omitted, unrecognised, gaps }: Explanation): number {
  const verdicts = errors.flatMap(({ clusters }) => clusters[0]?.verdict ?? []);
  if (verdicts.includes('explained') || verdicts.includes('possible')) return EXIT.found;
  if (errors.length === 0 || gaps.length > 0) return EXIT.incomplete;
  const isAllOpen = omitted === 0 && unrecognised.length === 0 && verdicts.every((verdict) => verdict === 'open');
  return verdicts.length === 0 || isAllOpen ? EXIT.clear : EXIT.incomplete;
}

async function runExplain(words: readonly string[], flags: ExplainFlags): Promise<number> {
  const readsCluster = namesCluster(flags);
  const given = words.join(' ');
  const text = words.length === 0 || given === '-' ? await readPaste() : given;
  if (text.trim() === '')
    throw new InputError('There is no text to explain. To pipe in the errors of a command, add 2>&1 to it.');
  const fromText = explainError(text);
  const explanation = readsCluster && fromText.errors.length > 0 ? await inClusters(fromText, flags) : fromText;
  await emit(flags.format === 'json' ? renderJson(explanation) : renderExplanation(explanation, textOptions()));
  return exitCodeOf(explanation);
}

export function addExplainCommand(program: Command): void {
  const command = program
    .command('explain')
    .description('say which connection an error is about, its cause and its fix')
    .argument('[text...]', 'the error from kubectl, Helm or a log; - or nothing reads standard input')
    .addOption(formatOption());
  addLiveOptions(addSnapshotOption(command))
    .option('--now <time>', "judge dates by this time; default: the snapshot's, else the clock", parseTime)
    .addHelpText('after', HELP)
    .action(async (words: string[], flags: ExplainFlags) => {
      process.exitCode = await runExplain(words, flags);
    });
}
