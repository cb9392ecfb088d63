import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { copyWorkingTree } from '../../package-registry.js';
import { runOrThrow } from '../processes.js';
import { scratchDirectory } from '../sandbox.js';
import type { AwsLab } from './lab.js';

const STACK = 'EksAuditor';

export interface Template {
  Resources: Record<string, { Type: string; Properties: Record<string, unknown> }>;
}

export interface Assembly {
  directory: string;
  templateFile: string;
  template: Template;
}

function cdk(aws: AwsLab, args: string[], cwd?: string): Promise<string> {
  // moto takes a template's URL for a path-style one only when it says localhost.
  const env = { ...aws.env(), AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION: aws.url.replace('127.0.0.1', 'localhost') };
  const home = { CDK_HOME: scratchDirectory('cdk-home') };
  return runOrThrow(resolve('node_modules/.bin/cdk'), ['--no-notices', '--no-version-reporting', ...args], {
    cwd,
    env: { ...env, ...home },
  });
}

async function synth(aws: AwsLab, config: object, args: string[], cwd?: string): Promise<Assembly> {
  const scratch = scratchDirectory('cdk');
  const configFile = join(scratch, 'eks-auditor.config.yaml');
  const directory = join(scratch, 'cdk.out');
  writeFileSync(configFile, JSON.stringify({ version: 1, ...config }));
  await cdk(aws, ['synth', '--quiet', '--output', directory, '--context', `config=${configFile}`, ...args], cwd);
  const templateFile = join(directory, `${STACK}.template.json`);
  return { directory, templateFile, template: JSON.parse(readFileSync(templateFile, 'utf8')) };
}

/** Runs `cdk synth` on the built package with these `deploy` settings, and any other keys of the config file. */
export function synthesize(aws: AwsLab, deploy: Record<string, unknown>, config: object = {}): Promise<Assembly> {
  return synth(aws, { deploy, ...config }, ['--app', 'node test/lab/harness/aws/app.cjs']);
}

/** The same with a clone's own app, which builds first. It gets a copy, since other tests are reading dist/. */
export async function synthesizeInClone(aws: AwsLab, deploy: Record<string, unknown>): Promise<Assembly> {
  const clone = await copyWorkingTree();
  symlinkSync(resolve('node_modules'), join(clone, 'node_modules'));
  return synth(aws, { deploy }, [], clone);
}

/** moto skips alarms, and then fails on the dashboard that names them. A queue's mapping would need Docker. */
const LEFT_OUT = ['AWS::CloudWatch::Dashboard', 'AWS::Lambda::EventSourceMapping'];

function dropUnsupported(templateFile: string): void {
  const template: Template & { Outputs: object } = JSON.parse(readFileSync(templateFile, 'utf8'));
  const ids = Object.keys(template.Resources).filter((id) => LEFT_OUT.includes(template.Resources[id]?.Type ?? ''));
  const without = (entries: object) =>
    Object.fromEntries(
      Object.entries(entries).filter((entry) => !ids.some((id) => JSON.stringify(entry).includes(id))),
    );
  const { Resources, Outputs } = template;
  writeFileSync(
    templateFile,
    JSON.stringify({ ...template, Resources: without(Resources), Outputs: without(Outputs) }),
  );
}

/** Runs `cdk bootstrap` and `cdk deploy`, and returns the stack's outputs. moto cannot update a stack. */
export async function deploy(aws: AwsLab, { directory, templateFile }: Assembly): Promise<Record<string, string>> {
  dropUnsupported(templateFile);
  const outputsFile = join(directory, 'outputs.json');
  await cdk(aws, ['bootstrap', '--app', directory]);
  // moto gives no outputs for a change set.
  const options = ['--method=direct', '--require-approval=never', `--outputs-file=${outputsFile}`];
  await cdk(aws, ['deploy', '--app', directory, ...options]);
  return JSON.parse(readFileSync(outputsFile, 'utf8'))[STACK];
}

export function resourcesOfType({ Resources }: Template, type: string): Record<string, unknown>[] {
  return Object.values(Resources)
    .filter(({ Type }) => Type === type)
    .map(({ Properties }) => Properties);
}
