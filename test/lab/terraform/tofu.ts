import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { runOrThrow, type Servers, startDaemon } from '../harness/processes.js';
import { scratchDirectory } from '../harness/sandbox.js';
import { terraformDirectory } from '../harness/tools.js';

/** A source that names no registry means the second. */
const REGISTRIES = ['registry.terraform.io', 'registry.opentofu.org'];

const MIRROR = join(terraformDirectory(), 'plugins');
const FEWER_COLLECTIONS = { GOGC: '400' };
const QUIET = { TF_LOG_SDK: 'off', TF_LOG_PROVIDER_AWS: 'off' };

/** Each provider's program, by name. */
function providers(): Record<string, string> {
  const found = readdirSync(MIRROR, { recursive: true, encoding: 'utf8' }).flatMap((file) => {
    const name = /terraform-provider-([a-z]+)_/.exec(file)?.[1];
    return name ? [[name, join(MIRROR, file)]] : [];
  });
  return Object.fromEntries(found);
}

/** With one AWS provider for all its commands, each of which would else start it several times. */
export async function startTofu(servers: Servers, env: NodeJS.ProcessEnv): Promise<Tofu> {
  const logFile = join(scratchDirectory('provider'), 'provider.log');
  const announced = () => /TF_REATTACH_PROVIDERS='(.+)'/.exec(readFileSync(logFile, 'utf8'))?.[1];
  const isReady = async () => announced() !== undefined;
  await servers.add(
    startDaemon(providers().aws, ['-debug'], { logFile, isReady, env: { ...env, ...QUIET, ...FEWER_COLLECTIONS } }),
  );
  const [address] = Object.values(JSON.parse(announced()));
  const attached = Object.fromEntries(REGISTRIES.map((registry) => [`${registry}/hashicorp/aws`, address]));
  return new Tofu({ ...env, TF_REATTACH_PROVIDERS: JSON.stringify(attached) });
}

/** OpenTofu in a folder of its own. Its providers come from the installed tools, so it asks no registry. */
export class Tofu {
  readonly directory = scratchDirectory('tofu');
  #variables = {};

  constructor(private readonly env: NodeJS.ProcessEnv = {}) {
    // An override names the mirror's own copy. It spares every command a checksum of more than a gigabyte.
    const overrides = Object.entries(providers()).flatMap(([name, program]) =>
      REGISTRIES.map((registry) => `"${registry}/hashicorp/${name}" = ${JSON.stringify(dirname(program))}`),
    );
    const settings = [
      `dev_overrides {\n${overrides.join('\n')}\n}`,
      `filesystem_mirror { path = ${JSON.stringify(MIRROR)} }`,
    ];
    this.write('tofurc', `provider_installation {\n${settings.join('\n')}\n}\n`);
  }

  copy(name: string, as = name): void {
    cpSync(join(import.meta.dirname, 'config', name), join(this.directory, as), { recursive: true });
  }

  write(name: string, text: string): string {
    const file = join(this.directory, name);
    writeFileSync(file, text);
    return file;
  }

  remove(name: string): void {
    rmSync(join(this.directory, name));
  }

  set(variables: object): void {
    this.#variables = { ...this.#variables, ...variables };
    this.write('terraform.tfvars.json', JSON.stringify(this.#variables));
  }

  run(command: string, ...args: string[]): Promise<string> {
    const env = {
      ...this.env,
      TF_CLI_CONFIG_FILE: join(this.directory, 'tofurc'),
      CHECKPOINT_DISABLE: '1',
      ...FEWER_COLLECTIONS,
    };
    return runOrThrow(join(terraformDirectory(), 'bin/tofu'), [command, '-no-color', ...args], {
      cwd: this.directory,
      env,
    });
  }

  /** Saves a plan as `tfplan`, and gives the file of its JSON form. */
  async plan(): Promise<string> {
    await this.run('plan', '-input=false', '-out=tfplan');
    return this.write('plan.json', await this.run('show', '-json', 'tfplan'));
  }
}
