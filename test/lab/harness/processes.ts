import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

export interface RunOptions {
  /** Added to this process's environment; `undefined` removes a variable. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  input?: string;
  timeoutMs?: number;
}

export interface Outcome {
  /** Null when a signal ended the program, as a timeout does. */
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Never synchronous: most programs call a server that lives in this process. */
export async function run(program: string, args: string[], options: RunOptions = {}): Promise<Outcome> {
  const { cwd, env, input, timeoutMs = 240_000 } = options;
  const child = spawn(program, args, {
    cwd,
    env: { ...process.env, ...env },
    timeout: timeoutMs,
    killSignal: 'SIGKILL',
  });
  child.stdin.on('error', () => undefined).end(input);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code, stdout, stderr };
}

export async function runOrThrow(program: string, args: string[], options?: RunOptions): Promise<string> {
  const { code, stdout, stderr } = await run(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} exited with ${code}\n${stdout}${stderr}`);
  return stdout;
}

export async function waitFor<Value>(what: string, probe: () => Promise<Value | undefined | false>): Promise<Value> {
  const deadline = Date.now() + 120_000;
  while (Date.now() < deadline) {
    const value = await probe();
    if (value) return value;
    await sleep(200);
  }
  throw new Error(`Gave up waiting for ${what}`);
}

export interface Stoppable {
  stop(): Promise<void>;
}

export interface DaemonOptions {
  logFile: string;
  env?: NodeJS.ProcessEnv;
  /** A rejection counts as not ready. */
  isReady(): Promise<boolean>;
}

export async function startDaemon(program: string, args: string[], options: DaemonOptions): Promise<Stoppable> {
  const log = openSync(options.logFile, 'a');
  const child = spawn(program, args, { env: { ...process.env, ...options.env }, stdio: ['ignore', log, log] });
  closeSync(log);
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  await waitFor(program, () => {
    if (child.exitCode === null && child.signalCode === null) return options.isReady().catch(() => false);
    throw new Error(`${program} ended while starting:\n${readFileSync(options.logFile, 'utf8').slice(-2000)}`);
  });
  return {
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}

/** Stops what was started, last first, even when the set-up broke off halfway. */
export class Servers implements Stoppable {
  private readonly started: Stoppable[] = [];

  async add<Server extends Stoppable>(starting: Promise<Server>): Promise<Server> {
    const server = await starting;
    this.started.unshift(server);
    return server;
  }

  async stop(): Promise<void> {
    for (const server of this.started.splice(0)) await server.stop();
  }
}
