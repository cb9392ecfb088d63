import { spawn } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const CLI = fileURLToPath(new URL('../dist/cli/cli.js', import.meta.url));

/** A machine that names extra CAs pays for them at every start, whatever the work. */
export const NO_EXTRA_CAS = { NODE_EXTRA_CA_CERTS: undefined, AWS_CA_BUNDLE: undefined };

/** One line of the results. */
export interface Row {
  work: string;
  measured: string;
  /** Left out, with `met`, where a figure is only for information. */
  target?: string;
  met?: boolean;
}

export interface Usage {
  seconds: number;
  cpuSeconds: number;
  /** Peak resident memory, in units of 1,000,000 bytes. */
  megabytes: number;
}

export interface Measured extends Usage {
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

export async function inScratchFolder<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'eks-auditor-bench-'));
  try {
    return await use(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Wall time alone. GNU time would add to both sides of a short run, and flatter their ratio. */
export async function run(
  command: string[],
  env?: NodeJS.ProcessEnv,
): Promise<Omit<Measured, 'cpuSeconds' | 'megabytes'>> {
  const [program = '', ...args] = command;
  const start = performance.now();
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  const ended = new Promise<number | null>((resolve, reject) => child.on('error', reject).on('close', resolve));
  const [exitCode, stdout, stderr] = await Promise.all([ended, text(child.stdout), text(child.stderr)]);
  return { exitCode, stdout, stderr, seconds: (performance.now() - start) / 1000 };
}

/** Runs a command under GNU time, which knows the CPU time and peak memory of all its threads. */
export function measure(command: string[], env?: NodeJS.ProcessEnv): Promise<Measured> {
  return inScratchFolder(async (folder) => {
    const file = join(folder, 'usage');
    const result = await run(['time', '--quiet', '--output', file, '--format', '%U %S %M', ...command], env);
    const [user = 0, system = 0, kibibytes = 0] = readFileSync(file, 'utf8').split(' ').map(Number);
    return { ...result, cpuSeconds: user + system, megabytes: (kibibytes * 1024) / 1e6 };
  });
}

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

/** Takes turns, so that a change in the machine's load hits all alike. Gives median times and the highest memory. */
export async function sideBySide<Name extends string>(
  rounds: number,
  contenders: Record<Name, () => Promise<Usage>>,
): Promise<Record<Name, Usage>> {
  const runs = Object.entries<() => Promise<Usage>>(contenders).map(([name, start]) => ({
    name,
    start,
    usages: [] as Usage[],
  }));
  for (let round = 0; round < rounds; round++) for (const { start, usages } of runs) usages.push(await start());
  const summary = (usages: Usage[]): Usage => ({
    seconds: median(usages.map(({ seconds }) => seconds)),
    cpuSeconds: median(usages.map(({ cpuSeconds }) => cpuSeconds)),
    megabytes: Math.max(...usages.map(({ megabytes }) => megabytes)),
  });
  return Object.fromEntries(runs.map(({ name, usages }) => [name, summary(usages)])) as Record<Name, Usage>;
}

export function atMost(work: string, value: number, limit: number, unit: string, detail?: string): Row {
  const shown = `${Number(value.toPrecision(3))}${unit}`;
  return { work, measured: detail ? `${shown} (${detail})` : shown, target: `${limit}${unit}`, met: value <= limit };
}
