import type { Command } from 'commander';
import { RULES } from '../engine/rules/index.js';
import type { Report } from '../model/findings/types.js';
import { formatOption, outputFile } from './options.js';
import { emit, textOptions } from './output.js';
import { packageVersion } from './package-root.js';

interface OutputFlags {
  output?: string;
  verbose?: boolean;
}

export interface FormatFlags extends OutputFlags {
  format: keyof typeof RENDERERS;
}

type Renderer = (report: Report, flags: OutputFlags) => Promise<string>;

const RENDERERS = {
  text: async (report, { output, verbose }) =>
    (await import('../report/text.js')).renderText(report, { ...textOptions(output), verbose }),
  json: async (report) => (await import('../report/json.js')).renderJson(report),
  html: async (report) => (await import('../report/html.js')).renderHtml(report),
  markdown: async (report) => (await import('../report/markdown.js')).renderMarkdown(report),
  sarif: async (report) =>
    (await import('../report/sarif.js')).renderSarif(report, { version: packageVersion(), rules: RULES }),
  asff: async (report) => (await import('../report/asff.js')).renderAsff(report),
} satisfies Record<string, Renderer>;

export function addReportOptions(command: Command): Command {
  return command
    .addOption(formatOption(Object.keys(RENDERERS), 'report'))
    .option('--output <file>', 'write the report to this file', outputFile)
    .option('--verbose', 'in text, show all the evidence, Terraform, ids and every unknown');
}

export async function writeReport(report: Report, flags: FormatFlags): Promise<void> {
  await emit(await RENDERERS[flags.format](report, flags), flags.output);
}
