import {
  boolYaml11Tag,
  CORE_SCHEMA,
  defineMappingTag,
  defineScalarTag,
  defineSequenceTag,
  dump,
  floatYaml11Tag,
  intYaml11Tag,
  legacyMapTag,
  loadAll,
  mergeTag,
  NOT_RESOLVED,
  type Schema,
  seqTag,
  strTag,
  YAMLException,
} from 'js-yaml';
import { InputError, messageOf } from './errors.js';
import { MAX_DEPTH, tooDeep, tooLarge } from './text-file.js';

/** The most that a file's aliases may add to it. How often an anchor is used does not matter. */
export const MAX_EXPANSION_BYTES = 16 * 1024 * 1024;
/** What a list or a map is counted as, beside its content. */
const NODE_BYTES = 8;
const MAX_MERGED_KEYS = 500_000;
const MAX_REREADS = { times: 100, bytes: 64 * 1024 * 1024 };

const anyTag = { matchByTagPrefix: true, implicit: false, identify: (): boolean => false } as const;

/** A folder may hold a template with tags such as `!Ref`, which must not stop the run. */
const ORDINARY: Schema = CORE_SCHEMA.withTags(
  mergeTag,
  legacyMapTag,
  defineScalarTag('', { ...strTag, ...anyTag }),
  defineSequenceTag('', { ...seqTag, ...anyTag }),
  defineMappingTag('', { ...legacyMapTag, ...anyTag }),
);

/** As Helm and kubectl read it: `yes` is true and 0644 is octal, but a date or 12:30 is text. */
const KUBERNETES: Schema = ORDINARY.withTags(
  boolYaml11Tag,
  ...[intYaml11Tag, floatYaml11Tag].map((tag) =>
    defineScalarTag(tag.tagName, {
      ...tag,
      resolve: (source, ...rest) => (source.includes(':') ? NOT_RESOLVED : tag.resolve(source, ...rest)),
    }),
  ),
);

interface Dialect {
  asKubernetes?: boolean;
  /** Of two equal keys, the last counts. */
  repeatedKeys?: boolean;
}

function expandsTooFar(file: string): InputError {
  return tooLarge(file, MAX_EXPANSION_BYTES, 'That is what its aliases expand to. Is it the right file?');
}

/** An alias shares its anchor's value, so a small file can stand for a huge or an endless one. */
function checkExpansion(file: string, text: string, documents: unknown[]): void {
  let room = text.length + MAX_EXPANSION_BYTES;
  const walk = (value: unknown, depth: number): void => {
    if (typeof value === 'object' && value !== null) {
      if (depth > MAX_DEPTH) throw tooDeep(file);
      room -= NODE_BYTES;
      for (const [key, item] of Object.entries(value)) {
        room -= Array.isArray(value) ? 1 : key.length;
        walk(item, depth + 1);
      }
    } else room -= String(value).length;
    if (room < 0) throw expandsTooFar(file);
  };
  walk(documents, 0);
}

/** Text pasted from a web page or a chat has faults that the parser's message does not name. */
function fixFor(text: string): string {
  if (text.includes('\u00a0')) return 'Replace its no-break spaces with ordinary ones.';
  return /^```/m.test(text) ? 'Remove the lines of its code fence.' : 'Correct it or save it again.';
}

function refusal(file: string, text: string, error: unknown): InputError {
  const { reason, mark } = error instanceof YAMLException ? error : { reason: messageOf(error), mark: undefined };
  if (reason.includes('maxDepth')) return tooDeep(file);
  if (reason.includes('maxTotalMergeKeys')) return expandsTooFar(file);
  // Some reasons end by quoting the file, which may hold a secret.
  const why = `${reason.replace(/(: | ["!]).*/s, '')}${mark ? ` at line ${mark.line + 1}` : ''}`;
  return new InputError(`${file}: not valid YAML: ${why}. ${fixFor(text)}`);
}

/** Helm and kubectl let a closing bracket stand right under its key, as Tekton's manifests have it. YAML does not. */
function withBracketIndented(text: string, error: unknown): string | undefined {
  if (!(error instanceof YAMLException) || error.reason !== 'deficient indentation' || !error.mark) return undefined;
  const { position } = error.mark;
  return /[\]}]/.test(text.charAt(position)) ? `${text.slice(0, position)}  ${text.slice(position)}` : undefined;
}

function load(file: string, text: string, { asKubernetes, repeatedKeys }: Dialect, rereads = 0): unknown[] {
  try {
    return loadAll(text, {
      schema: asKubernetes ? KUBERNETES : ORDINARY,
      json: repeatedKeys,
      maxDepth: MAX_DEPTH + 2,
      maxTotalMergeKeys: MAX_MERGED_KEYS,
    });
  } catch (error) {
    const mayReread = asKubernetes && rereads < MAX_REREADS.times && rereads * text.length < MAX_REREADS.bytes;
    const indented = mayReread && withBracketIndented(text, error);
    if (indented) return load(file, indented, { asKubernetes, repeatedKeys }, rereads + 1);
    throw refusal(file, text, error);
  }
}

/** Every document that is not empty. */
export function parseYamlDocuments(file: string, text: string, dialect: Dialect = {}): unknown[] {
  const documents = load(file, text, dialect);
  checkExpansion(file, text, documents);
  return documents.filter((document) => document !== null && document !== undefined);
}

/** Quotes what kubectl would read as another type, and folds no line. */
export function toYaml(value: unknown): string {
  return dump(value, { noRefs: true, lineWidth: -1, skipInvalid: true, quoteStyle: 'double' });
}
