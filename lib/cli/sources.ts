import { type Command, Option } from 'commander';
import { MEMBER_ROLE_NAME } from '../collect/cluster-role.js';
import type { LeftOut, OnSnapshot } from '../collect/fleet-options.js';
import { type Config, collectSettingsOf } from '../model/config/schema.js';
import type { Snapshot } from '../model/snapshot/snapshot.js';
import { InputError } from '../util/errors.js';
import { repeatable } from './options.js';
import { tell, tellIfSlow } from './output.js';
import { packagePath } from './package-root.js';
import type { SettingFlags } from './settings.js';

/** The flags that say which clusters to read, and from where. */
export interface SourceFlags extends SettingFlags {
  snapshot?: string[];
  profile?: string;
  region?: string[];
  allRegions?: boolean;
  cluster?: string[];
  org?: boolean;
  roleName?: string;
  kubeconfig?: string;
  context?: string;
  aws?: boolean;
  caBundle?: string;
  /** No flag sets it: hosts that the question names, which a live read looks up beside the cluster's own. */
  destinations?: readonly string[];
  /** No flag sets it: the MCP server reads through what it has kept. */
  read?: (use: OnSnapshot, destinations?: readonly string[]) => Promise<LeftOut>;
}

export function useRelayOption(): Option {
  return repeatable('--use-relay <cluster>', 'read this cluster through its relay, which gets your token');
}

export function addLiveOptions(command: Command): Command {
  return command
    .option('--profile <name>', 'AWS profile')
    .addOption(repeatable('--region <name>', "region to read; default: the profile's"))
    .addOption(new Option('--all-regions', 'read every region that is enabled').conflicts('region'))
    .addOption(repeatable('--cluster <name>', 'cluster to read; default: all'))
    .option('--org', 'read every account of the organisation')
    .option('--role-name <name>', 'role to assume in each account, with --org', MEMBER_ROLE_NAME)
    .addOption(
      new Option('--kubeconfig <file>', 'read Kubernetes through this file').conflicts([
        'org',
        'allRegions',
        'cluster',
      ]),
    )
    .option('--context <name>', "the kubeconfig's context; default: its current one")
    .option('--no-aws', 'with --kubeconfig, leave the AWS side out of scope')
    .option('--ca-bundle <file>', 'also trust these CAs, such as that of a proxy that inspects TLS')
    .addOption(repeatable('--read-secret <namespace/name>', "read a webhook's serving certificate from this Secret"))
    .option('--read-mounted-secrets', 'read serving certificates from the Secrets that webhook pods mount')
    .option('--control-plane-logs', "search the API server's CloudWatch log for failed calls")
    .addOption(useRelayOption().conflicts('kubeconfig'))
    .option('--config <file>', 'config file');
}

export function addSnapshotOption(command: Command): Command {
  const liveOnly = [
    'profile',
    'region',
    'allRegions',
    'org',
    'kubeconfig',
    'context',
    'aws',
    'readSecret',
    'readMountedSecrets',
    'controlPlaneLogs',
    'useRelay',
  ];
  return command.addOption(repeatable('--snapshot <path>', 'read files, with no network').conflicts(liveOnly));
}

export async function fromFiles(paths: readonly string[], names: readonly string[] | undefined): Promise<Snapshot[]> {
  const { readSnapshots } = await import('../model/snapshot/read.js');
  const { snapshots, warnings } = await readSnapshots(paths, tellIfSlow, packagePath('dist/cli/cli.js'));
  for (const warning of warnings) tell(`warning: ${warning}`);
  const missing = names?.find((name) => !snapshots.some((snapshot) => snapshot.name === name));
  if (missing !== undefined) throw new InputError(`${paths.join(', ')}: holds no cluster named ${missing}.`);
  return snapshots.filter(({ name }) => names?.includes(name) ?? true);
}

/** Hands over each cluster in scope as soon as it is read, and returns what was not read at all. */
export async function forEachSnapshot(flags: SourceFlags, config: Config, use: OnSnapshot): Promise<LeftOut> {
  if (flags.read) return flags.read(use, flags.destinations);
  if (flags.snapshot) {
    for (const snapshot of await fromFiles(flags.snapshot, flags.cluster)) await use(snapshot);
    return { gaps: [], excluded: [] };
  }
  const { profile, kubeconfig, context, caBundle: caBundleFile, region: regions = [], cluster: clusters = [] } = flags;
  const { allRegions = false, org = false, roleName = MEMBER_ROLE_NAME, aws = true } = flags;
  if (context !== undefined && kubeconfig === undefined) throw new InputError('--context needs --kubeconfig.');
  const where = { profile, regions, allRegions, clusters, org, roleName, kubeconfig, context, aws, caBundleFile };
  const { scope, owners } = config;
  const settings = { ...collectSettingsOf(config), destinations: flags.destinations };
  const accountTags = org && owners.accountTags.length > 0;
  const { collectFleet } = await import('../collect/fleet.js');
  return collectFleet({ ...where, settings, scope, accountTags, progress: tell }, use);
}

/** A snapshot's dates are judged by its own time, unless `--now` gives another. */
export function judgedAt({ collectedAt }: Snapshot, now?: Date): Date {
  return now ?? new Date(collectedAt ?? Date.now());
}
