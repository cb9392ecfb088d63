// `npm run test:lab`: installs the tools, builds the product, and runs Vitest where there is no route out.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import pMap from 'p-map';
import { requireSandbox, sandboxArguments } from './harness/sandbox.js';
import { installTools, MissingPrerequisite } from './harness/tools.js';

const VITEST = ['npx', 'vitest', 'run', '--project', 'lab'];
const MAX_SANDBOXES = 4;
// The longest start first, so that they do not run on alone at the end.
const BY_LENGTH = [
  /delivery/,
  /deployment|enrolment|package|terraform/,
  /aws|reach|refusals|webhooks/,
  /action|fixes|trust/,
  /./,
];

const running = new Set();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => {
    // unshare ignores the polite signals while it waits.
    for (const sandbox of running) sandbox.kill('SIGKILL');
    process.exit(1);
  });
}

function newDirectory(): string {
  return mkdtempSync(join(tmpdir(), 'eks-auditor-lab-'));
}

/** With `holdOutput`, what the command prints is shown in one piece at its end. */
async function inSandbox(command: string[], holdOutput = false): Promise<boolean> {
  const directory = newDirectory();
  const output = holdOutput ? 'pipe' : 'inherit';
  const sandbox = spawn('unshare', sandboxArguments(directory, command), { stdio: ['ignore', output, output] });
  const held = [];
  for (const stream of [sandbox.stdout, sandbox.stderr]) stream?.on('data', (chunk) => held.push(chunk));
  running.add(sandbox);
  const [code] = await once(sandbox, 'close');
  running.delete(sandbox);
  process.stdout.write(Buffer.concat(held));
  if (code === 0) rmSync(directory, { recursive: true, force: true });
  else console.error(`The servers' and functions' logs are in ${directory}`);
  return code === 0;
}

/** Each file gets a sandbox of its own, so that several can run at once. */
async function runEveryFile(): Promise<boolean> {
  const rank = (name: string) => BY_LENGTH.findIndex((pattern) => pattern.test(name));
  const files = readdirSync('test/lab', { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.test.ts'))
    .sort((a, b) => rank(a) - rank(b))
    .map((name) => `test/lab/${name}`);
  const concurrency = Math.min(availableParallelism() + 1, MAX_SANDBOXES);
  const passed = await pMap(files, (file) => inSandbox([...VITEST, file], true), { concurrency });
  const failed = files.filter((_, index) => !passed[index]);
  for (const file of failed) console.log(`FAILED ${file}`);
  console.log(`files: ${files.length - failed.length} passed, ${failed.length} failed`);
  return failed.length === 0;
}

function prepare(): void {
  const directory = newDirectory();
  try {
    requireSandbox(directory);
    installTools();
  } catch (error) {
    if (!(error instanceof MissingPrerequisite)) throw error;
    console.error(`The lab cannot run. ${error.message}`);
    process.exitCode = 1;
  } finally {
    rmSync(directory, { recursive: true });
  }
}

// Debian keeps nft and other network tools off an ordinary user's PATH.
process.env.PATH = `${process.env.PATH}:/usr/sbin:/sbin`;

prepare();
const filters = process.argv.slice(2);
const runTests = () => (filters.length > 0 ? inSandbox([...VITEST, ...filters]) : runEveryFile());
const build = () => process.env.EKS_AUDITOR_LAB_BUILD === '0' || inSandbox(['npm', 'run', '--silent', 'build']);
const passed = !process.exitCode && (await build()) && (await runTests());
process.exitCode = passed ? 0 : 1;
