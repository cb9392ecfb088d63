import { isIP } from 'node:net';
import { formatIp, parseCidr } from '../../../engine/network/address.js';
import { isFields } from '../../../model/snapshot/files/listing.js';
import { isCidr } from '../../../model/snapshot/schemas/addresses.js';
import type { Snapshot } from '../../../model/snapshot/snapshot.js';
import type { PlanDocument } from './document.js';
import { leavesOf, type Resource, valueAt } from './resources.js';
import { Values } from './values.js';

const HIDDEN = '(sensitive)';

/** The sensitive values that have the form of something that a report prints. */
export interface Secrets {
  texts: Set<string>;
  ports: Set<number>;
}

/** Reports name these whatever a plan holds: the ends of the client ranges, and what every cluster and CNI uses. */
const COMMON_PORTS = [0, 53, 179, 443, 1024, 4789, 5473, 6081, 8472, 10250, 32768, 51820, 51871, 60999, 65535];
const AWS_ID = /^([a-z]+(-[a-z]+)?-[0-9a-f]{8,17}|arn:.+)$/;
/** Reports take these names from the cluster. A short one is a word that they use anyway. */
const NAME_OF_TYPE = new Map([
  ['aws_security_group', 'name'],
  ['aws_launch_template', 'name'],
  ['aws_autoscaling_group', 'name'],
  ['aws_eks_node_group', 'node_group_name'],
]);
const LONGEST_WORD = 8;
const PRINTED_NAME = /^(service_name|labels|taint|tag)$/;

/** AWS stores a block in its shortest form, and a report names the one address of a /32. */
function spellingsOf(block: string): string[] {
  const { family, first, last, bits } = parseCidr(block);
  const address = formatIp({ family, value: first });
  return bits === 0 ? [] : [block, `${address}/${bits}`, ...(first === last ? [address] : [])];
}

function addSecret(secrets: Secrets, value: unknown, key: string, isItsOwn: boolean): void {
  if (typeof value === 'object' && value !== null) {
    // One sensitive value marks a whole set of blocks, so the ids and names in it are not secrets for that.
    const isKept = isItsOwn && (isFields(value) || !Object.values(value).some(isFields) || key === 'variable');
    for (const [name, each] of Object.entries(value))
      addSecret(secrets, each, isFields(value) && !PRINTED_NAME.test(key) ? name : key, isKept);
  } else if (/port|^variable$/.test(key) && /^\d{1,5}$/.test(String(value))) secrets.ports.add(Number(value));
  else if (typeof value !== 'string') return;
  else if (isCidr(value)) for (const spelling of spellingsOf(value)) secrets.texts.add(spelling);
  else if (isIP(value) || (isItsOwn && (AWS_ID.test(value) || (PRINTED_NAME.test(key) && value.length > LONGEST_WORD))))
    secrets.texts.add(value);
}

function addMarked(secrets: Secrets, value: unknown, marks: unknown, key = ''): void {
  if (marks === true) addSecret(secrets, value, key, true);
  else if (typeof marks === 'object' && marks !== null) {
    for (const [name, each] of Object.entries(marks))
      addMarked(secrets, valueAt(value, [name]), each, isFields(marks) && !PRINTED_NAME.test(key) ? name : key);
  }
}

export function secretsOf(document: PlanDocument, resources: readonly Resource[]): Secrets {
  const secrets: Secrets = { texts: new Set(), ports: new Set() };
  for (const resource of resources) {
    const nameKey = NAME_OF_TYPE.get(resource.type);
    for (const side of ['before', 'after'] as const) {
      addMarked(secrets, resource[side], resource[`${side}Sensitive`]);
      const values = new Values(resource, side);
      const name = nameKey && values.isSensitive(nameKey) ? values.text(nameKey) : undefined;
      if (name && name.length > LONGEST_WORD) secrets.texts.add(name);
    }
  }
  for (const [name, { sensitive }] of Object.entries(document.configuration?.root_module?.variables ?? {})) {
    if (sensitive) addSecret(secrets, valueAt(document.variables, [name, 'value']), 'variable', true);
  }
  return secrets;
}

/** A port that a Service or an EndpointSlice gives is the cluster's own fact, and no finding can do without it. */
function portsToHide({ ports }: Secrets, { parts }: Snapshot): (port: number, isEdge: boolean) => boolean {
  const stated = [
    parts.endpointSlices.items.map((slice) => slice.ports),
    parts.services.items.map(({ spec }) => spec.ports),
  ];
  const open = new Set([...COMMON_PORTS, ...(ports.size > 0 ? leavesOf(stated) : [])]);
  const isSecret = (port: number): boolean => ports.has(port) && !open.has(port);
  // What an ACL lets through ends next to what it denies.
  return (port, isEdge) =>
    !open.has(port) && (isSecret(port) || (isEdge && (isSecret(port - 1) || isSecret(port + 1))));
}

function replacer(replacements: ReadonlyMap<string, string>): (text: string) => string {
  if (replacements.size === 0) return (text) => text;
  // A Terraform fix makes its resource's name from the values.
  const named = [...replacements].flatMap(([text, shown]): [string, string][] =>
    shown === HIDDEN ? [[text.replace(/\W+/g, '_'), 'sensitive']] : [],
  );
  const all = new Map([...named, ...replacements]);
  const choices = [...all.keys()].sort((a, b) => b.length - a.length).map((text) => text.replace(/[^\w]/g, '\\$&'));
  const pattern = new RegExp(`(?<![\\da-z]|\\d\\.)(?:${choices.join('|')})(?![\\da-z]|[.:/]\\d)`, 'g');
  return (text) => text.replace(pattern, (found) => all.get(found) ?? found);
}

/** Hides the secrets in a text of the report, whether they got there from the plan or from the snapshot. */
export function redactor(
  secrets: Secrets,
  snapshot: Snapshot,
  madeUp: ReadonlyMap<string, string>,
): (text: string) => string {
  const describe = replacer(madeUp);
  const hide = replacer(new Map([...secrets.texts].map((text) => [text, HIDDEN])));
  const hidesPort = portsToHide(secrets, snapshot);
  return (text) =>
    hide(describe(text)).replace(/\b(TCP|UDP|ports) (\d+(?:(?:-|, | and )\d+)*)/g, (_, word: string, list: string) => {
      return `${word} ${list.replace(/\d+/g, (port) => (hidesPort(Number(port), word === 'ports') ? HIDDEN : port))}`;
    });
}
