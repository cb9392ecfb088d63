// The four tools, each a thin caller of the command of its name.

import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import * as z from 'zod';
import { explainError } from '../../analysis/explain/explain.js';
import { DIAGNOSES } from '../../analysis/explain/types.js';
import type { Report } from '../../model/findings/types.js';
import { headlineOf } from '../../report/overview.js';
import { InputError } from '../../util/errors.js';
import { attempt } from '../../util/text-file.js';
import { auditAsGate } from '../audit-gate.js';
import { EXIT, exitCodeOf } from '../exit-codes.js';
import { inClusters } from '../explain.js';
import { runTrace, TRACE_ENDS } from '../trace.js';
import { type Age, KEEP_MINUTES, type Reads } from './reads.js';
import { briefExplanation, briefReport, briefTrace, findingIn } from './replies.js';

export interface Tool<Input extends z.ZodObject = z.ZodObject, Verdict extends string = string> {
  description: string;
  input: Input;
  verdicts: readonly Verdict[];
  answer(input: z.output<Input>, reads: Reads): Promise<{ verdict: NoInfer<Verdict>; age?: Age; data: object }>;
}

function tool<Input extends z.ZodObject, Verdict extends string>(
  definition: Tool<Input, Verdict>,
): Tool<Input, Verdict> {
  return definition;
}

const selection = {
  cluster: z
    .string()
    .min(1)
    .optional()
    .describe("A cluster's name or ARN. Default: every cluster in the server's scope."),
  refresh: z
    .boolean()
    .optional()
    .describe(`Read again, as after a fix. A read is otherwise kept for ${KEEP_MINUTES} minutes.`),
};
const view = {
  finding: z
    .string()
    .optional()
    .describe('An id from the same question. Gives that alone, with its evidence and commands.'),
  skip: z.int().min(0).optional().describe('How many findings to pass over, to list those that were left out.'),
};

/** Standard input carries the protocol, so neither `-` nor a pipe may be read. */
function onDisk(path: string): string {
  const stats = attempt(path, () => statSync(path));
  if (stats.isFile() || stats.isDirectory()) return resolve(path);
  throw new InputError(`${path}: it is not a file or a folder.`);
}

function dataOf(report: Report, { finding, skip }: { finding?: string; skip?: number }): object {
  return finding === undefined ? briefReport(report, skip) : findingIn(report, finding);
}

const audit = tool({
  description:
    'Lists the broken and endangered connections of clusters, worst first, and what could not be checked: webhooks, DNS, nodes, load balancers, credentials and databases.',
  input: z.object({ ...selection, ...view }),
  verdicts: ['findings', 'incomplete', 'suppressed', 'clear'],
  async answer(input, reads) {
    const { result: report, age } = await reads.report(input);
    const { tone } = headlineOf(report);
    return {
      verdict: tone === 'clear' || tone === 'incomplete' || tone === 'suppressed' ? tone : 'findings',
      age,
      data: dataOf(report, input),
    };
  },
});

const trace = tool({
  description: `Follows one connection in one cluster through policies, security groups, ACLs and routes, and gives the fix for a block. ${TRACE_ENDS}`,
  input: z.object({
    source: z.string(),
    destination: z.string(),
    port: z.int().min(1).max(65535).optional().describe('The destination port.'),
    protocol: z.enum(['tcp', 'udp']).default('tcp'),
    ...selection,
  }),
  verdicts: ['allowed', 'blocked', 'unknown'],
  async answer({ cluster, refresh, ...query }, reads) {
    const { result, age } = await reads.through({ cluster, refresh }, (flags) => runTrace(query, flags));
    return { verdict: result.verdict, age, data: briefTrace(result) };
  },
});

const explain = tool({
  description:
    "Takes an error from kubectl, Helm or a log, and says which connection it is about and what in the cluster causes it. For a finding's commands, call audit with its id.",
  input: z.object({ error: z.string().min(1).describe('The whole error, unchanged.'), ...selection }),
  verdicts: [...DIAGNOSES, 'not-recognised'],
  async answer(input, reads) {
    const fromText = explainError(input.error);
    if (fromText.errors.length === 0) return { verdict: 'not-recognised', data: briefExplanation(fromText) };
    const { result: explanation, age } = await reads.through(input, (flags) => inClusters(fromText, flags));
    const { errors, omitted, unrecognised, gaps } = explanation;
    const verdicts = errors.map(({ clusters }) => clusters[0]?.verdict ?? 'undecided');
    // Open is a claim about all of the text, in every cluster.
    if (omitted + unrecognised.length + gaps.length > 0 || new Set(verdicts).size > 1) verdicts.push('undecided');
    const verdict = DIAGNOSES.find((each) => verdicts.includes(each)) ?? 'undecided';
    return { verdict, age, data: briefExplanation(explanation) };
  },
});

const preview = tool({
  description:
    'Says what Kubernetes manifests or a Terraform plan would break or resolve, before they are applied. It applies nothing.',
  input: z.object({
    manifests: z.string().min(1).optional().describe('Rendered manifests, as YAML.'),
    manifestPaths: z.array(z.string()).default([]).describe('Files or folders of rendered manifests.'),
    namespace: z.string().optional().describe('For the objects that name none.'),
    planPath: z.string().optional().describe('A file with the output of "terraform show -json".'),
    ...selection,
    ...view,
  }),
  verdicts: ['fails', 'incomplete', 'passes'],
  async answer({ manifests: text, manifestPaths, planPath, namespace, ...input }, reads) {
    const sources = [...manifestPaths.map(onDisk), ...(text === undefined ? [] : [{ name: 'manifests', text }])];
    if (sources.length === 0 && planPath === undefined)
      throw new InputError('Give manifests, manifestPaths or planPath.');
    const withManifests = sources.length > 0 ? sources : undefined;
    const withPlan = planPath === undefined ? undefined : onDisk(planPath);
    const { result: report, age } = await reads.through(input, (flags) =>
      auditAsGate({ ...flags, format: 'json', withManifests, withPlan, namespace }),
    );
    const code = exitCodeOf(report, 'medium');
    const verdict = code === EXIT.clear ? 'passes' : code === EXIT.found ? 'fails' : 'incomplete';
    return { verdict, age, data: dataOf(report, input) };
  },
});

export const TOOLS: Record<string, Tool> = { audit, trace, explain, preview };
