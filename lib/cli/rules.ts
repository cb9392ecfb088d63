import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { RULES } from '../engine/rules/index.js';
import { Page } from '../report/page.js';
import { InputError } from '../util/errors.js';
import { emit, textOptions } from './output.js';
import { packagePath } from './package-root.js';
import { noSuchRule } from './rule-names.js';

function listRules(): string {
  const page = new Page(textOptions());
  const width = Math.max(...RULES.map(({ name }) => name.length)) + 2;
  for (const { name, reports } of RULES) page.paragraph(0, reports, { lead: page.colors.bold(name.padEnd(width)) });
  return page.toString();
}

function explainRule(name: string): string {
  if (RULES.some((rule) => rule.name === name)) return readFileSync(packagePath(`docs/rules/${name}.md`), 'utf8');
  throw new InputError(noSuchRule(name));
}

export function addRulesCommand(program: Command): void {
  program
    .command('rules')
    .description('list the rules, or explain one')
    .argument('[name]')
    .addHelpText('after', '\nExample:\n  eks-auditor rules webhook-port-blocked')
    .action(async (name?: string) => emit(name === undefined ? listRules() : explainRule(name)));
}
