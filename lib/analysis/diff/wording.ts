import { describeCertificate, parseBase64Certificates, parseCertificates } from '../../engine/trust/certificate.js';
import type { ConfigurationChange } from '../../model/findings/cause.js';
import { fieldsOf, isFields } from '../../model/snapshot/files/listing.js';
import { clip } from '../../util/escape.js';
import { capitalise, firstOf } from '../../util/text.js';
import { type FieldChange, pathLabel } from './fields.js';

const MAX_VALUE_LENGTH = 400;
const MAX_LISTED = 6;
const PEM_START = '-----BEGIN';
const BASE64_PEM_START = btoa(PEM_START).slice(0, 12);

function textLabel(text: string): string {
  if (!text.startsWith(BASE64_PEM_START) && !text.includes(PEM_START)) return text === '' ? 'empty' : text;
  const certificates = [...parseCertificates(text), ...parseBase64Certificates(text)];
  return firstOf(certificates.map(describeCertificate), 2) || 'data that holds no certificate';
}

/** Flow-style YAML, without what is unset. */
function flow(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(flow).join(', ')}]`;
  if (!isFields(value)) return textLabel(String(value));
  const set = Object.entries(value).filter(([, each]) => each !== undefined && !(Array.isArray(each) && !each.length));
  return `{${set.map(([key, each]) => `${key}: ${flow(each)}`).join(', ')}}`;
}

export function listLabel(items: readonly string[]): string {
  return firstOf(items, MAX_LISTED) || 'none';
}

export function valueLabel(value: unknown): string {
  return clip(Array.isArray(value) ? listLabel(value.map(flow)) : flow(value), MAX_VALUE_LENGTH);
}

type Words = Pick<ConfigurationChange, 'description' | 'before' | 'after'>;

/** Such as `The groups of X changed from A to B.` */
export function changedFrom(what: string, before: string | undefined, after: string | undefined): Words {
  const how = (): string => {
    if (before === undefined) return `was set to ${after}`;
    return after === undefined ? `was removed; it was ${before}` : `changed from ${before} to ${after}`;
  };
  return { description: `${capitalise(what)} ${how()}.`, before, after };
}

/** Each value of an IAM policy's statements, after the names that lead to it. */
function settingsIn(value: unknown, names = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((each) => settingsIn(each, names));
  if (!isFields(value)) return value === undefined ? [] : [`${names}${value}`];
  return Object.entries(value).flatMap(([key, each]) => settingsIn(each, `${names}${key} `));
}

/** Of a long list or a text of many lines, only what went and what came. */
function elementsOf({ path, before, after }: FieldChange): [string[], string[]] | undefined {
  if (path.at(-1) === 'Statement' && before && after) return [settingsIn(before), settingsIn(after)];
  if (Array.isArray(before) && Array.isArray(after))
    return Math.max(before.length, after.length) > MAX_LISTED ? [before.map(flow), after.map(flow)] : undefined;
  if (typeof before !== 'string' || typeof after !== 'string' || before.includes(PEM_START)) return undefined;
  const lines = (text: string): string[] => text.split('\n').flatMap((line) => line.trim() || []);
  return `${before}${after}`.includes('\n') ? [lines(before), lines(after)] : undefined;
}

/** A variable or a tag that came or went is told by its value. */
function bareValue(value: unknown): unknown {
  const { value: variable, Value: tag } = fieldsOf(value);
  return variable ?? tag ?? value;
}

export function describeField(owner: string, change: FieldChange, field = pathLabel(change.path)): Words {
  const what = `${capitalise(owner)}: ${field}`;
  const [old = [], current = []] = elementsOf(change) ?? [];
  const [before, after] = [
    old.filter((each) => !current.includes(each)),
    current.filter((each) => !old.includes(each)),
  ].map((elements) => (elements.length > 0 ? valueLabel(elements) : undefined));
  if (before ?? after) {
    const halves = [before && `lost ${before}`, after && `gained ${after}`].filter(Boolean);
    return { description: `${what} ${halves.join(' and ')}.`, before, after };
  }
  const label = (value: unknown): string | undefined =>
    value === undefined ? undefined : valueLabel(bareValue(value));
  return changedFrom(what, label(change.before), label(change.after));
}

/** For something that only one snapshot has. `content` says what it holds. */
export function describePresence(owner: string, isNew: boolean, content?: string): Words {
  const description = `${capitalise(owner)} was ${isNew ? 'created' : 'deleted'}${content ? `; it ${isNew ? 'has' : 'had'} ${content}` : ''}.`;
  return { description, [isNew ? 'after' : 'before']: content };
}

export function actionOf({ before, after }: { before?: unknown; after?: unknown }): ConfigurationChange['kind'] {
  if (before === undefined) return 'added';
  return after === undefined ? 'removed' : 'changed';
}
