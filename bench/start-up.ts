import { fileURLToPath } from 'node:url';
import { atMost, CLI, measure, NO_EXTRA_CAS, type Row, sideBySide, type Usage } from './measure.js';

const ROUNDS = 21;
/** It has a webhook with a CA to parse, and a fault with a fix to verify. */
const SMALL_CLUSTER = fileURLToPath(new URL('../examples/fleet/checkout', import.meta.url));

async function audit(): Promise<Usage> {
  const result = await measure([process.execPath, CLI, 'audit', '--snapshot', SMALL_CLUSTER], NO_EXTRA_CAS);
  if (!result.stdout.includes('CRITICAL webhook-port-blocked')) throw new Error('The fault was missed');
  return result;
}

export async function startUp(): Promise<Row[]> {
  const used = await sideBySide(ROUNDS, { audit });
  return [atMost('Small snapshot', used.audit.seconds, 0.4, ' s')];
}
