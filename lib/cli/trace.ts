import { type Command, InvalidArgumentError, Option } from 'commander';
import { addressStep } from '../engine/network/flow.js';
import { checkTraceQuery, type TraceQuery, traceConnection, untraced } from '../engine/trace/trace.js';
import { auditSettingsOf } from '../model/config/schema.js';
import type { TraceReport } from '../model/findings/types.js';
import type { Snapshot } from '../model/snapshot/snapshot.js';
import { renderJson } from '../report/json.js';
import { renderTraceText } from '../report/text-trace.js';
import { InputError } from '../util/errors.js';
import { EXIT } from './exit-codes.js';
import { formatOption } from './options.js';
import { emit, textOptions } from './output.js';
import { settingsFor } from './settings.js';
import { addLiveOptions, addSnapshotOption, forEachSnapshot, judgedAt, type SourceFlags } from './sources.js';

type TraceFlags = SourceFlags & Pick<TraceQuery, 'port' | 'protocol' | 'sourcePort'> & { format: 'text' | 'json' };

export const TRACE_ENDS = `An end is an address, an interface or instance id, control-plane, node/NAME, pod/NS/NAME,
a workload such as deployment/NS/NAME, namespace/NAME, pods (all that run), service/NS/NAME
(--port is then the Service's), webhook/NAME (no --port), ingress/NS/NAME or a load balancer's
name, or a host name: of a Service, load balancer, database, cache, broker, file system
or search domain, of an AWS API, or in a private zone.`;

const HELP = `
${TRACE_ENDS}

Examples:
  eks-auditor trace control-plane webhook/webhook.cert-manager.io --cluster payments
  eks-auditor trace deployment/shop/cart orders.c9akciq32.eu-west-1.rds.amazonaws.com --cluster payments
  eks-auditor trace pod/shop/cart-0 service/kube-system/kube-dns --port 53 --protocol udp --snapshot ./payments

Exit codes: 0 allowed, 1 blocked, 2 bad usage or input, 3 unknown, 4 a bug in eks-auditor.`;

function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) >= 1 && Number(text) <= 65535) return Number(text);
  throw new InvalidArgumentError('Expected a number from 1 to 65535.');
}

export async function runTrace(query: TraceQuery, flags: SourceFlags): Promise<TraceReport> {
  checkTraceQuery(query);
  const config = settingsFor(flags);
  const snapshots: Snapshot[] = [];
  const { gaps } = await forEachSnapshot({ ...flags, destinations: [query.destination] }, config, (snapshot) => {
    const [other] = snapshots;
    if (other)
      throw new InputError(
        `More than one cluster is in scope, such as ${other.name} and ${snapshot.name}. Choose one with --cluster.`,
      );
    snapshots.push(snapshot);
  });
  const [snapshot] = snapshots;
  if (snapshot) return traceConnection(snapshot, query, { now: judgedAt(snapshot), settings: auditSettingsOf(config) });
  const why = gaps.slice(0, 1).map(({ reason }) => addressStep('unknown', reason));
  return untraced(query, why);
}

export function addTraceCommand(program: Command): void {
  const command = program
    .command('trace')
    .description('follow one connection, request and reply, hop by hop')
    .argument('<source>')
    .argument('<destination>')
    .option('--port <number>', 'destination port', parsePort)
    .addOption(new Option('--protocol <name>', 'transport protocol').choices(['tcp', 'udp']).default('tcp'))
    .option('--source-port <number>', "the client's port; default: any that it may pick", parsePort)
    .addOption(formatOption());
  addLiveOptions(addSnapshotOption(command))
    .addHelpText('after', HELP)
    .action(async (source: string, destination: string, flags: TraceFlags) => {
      const { port, protocol, sourcePort } = flags;
      const report = await runTrace({ source, destination, port, protocol, sourcePort }, flags);
      await emit(flags.format === 'json' ? renderJson(report) : renderTraceText(report, textOptions()));
      process.exitCode = { allowed: EXIT.clear, blocked: EXIT.found, unknown: EXIT.incomplete }[report.verdict];
    });
}
