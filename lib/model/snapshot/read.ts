import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { sortBy, uniqueBy } from '../../util/collections.js';
import { InputError } from '../../util/errors.js';
import { attempt } from '../../util/text-file.js';
import { assembleSnapshot, snapshotOfEmptyFolder } from './assemble.js';
import type { FileContent } from './files/content.js';
import { isLog } from './files/documents.js';
import { type FoundFile, readFile } from './files/read-file.js';
import { readInThreads } from './files/threads.js';
import { PARTS } from './parts.js';
import type { Snapshot } from './snapshot.js';

type Found = FoundFile | { path: string; inside: Found[] };

/** A file, or a folder with all the files below it. */
interface Entry {
  path: string;
  isFolder: boolean;
  files: FileContent[];
  children: Entry[];
}

type Progress = (line: string) => void;

const CLUTTER = /^(\.|__MACOSX$|Thumbs\.db$|desktop\.ini$)/i;
// Starting a thread takes about as long as reading 20 MB.
const WORTH_THREADS_BYTES = 48 * 1024 * 1024;

function findFiles(path: string, ancestors: readonly string[]): Found {
  const isInFolder = ancestors.length > 0;
  // A link to nowhere is left to the reader, which knows whether the file matters.
  if (isInFolder && !existsSync(path)) return { path, size: 0, isInFolder };
  const stats = attempt(path, () => statSync(path));
  if (!stats.isDirectory()) return { path, size: stats.size, isInFolder, isSkipped: !stats.isFile() && isInFolder };
  const realPath = realpathSync(path);
  const names = ancestors.includes(realPath) ? [] : attempt(path, () => readdirSync(path));
  const inside = names
    .filter((name) => !CLUTTER.test(name))
    .sort()
    .map((name) => findFiles(join(path, name), [...ancestors, realPath]));
  return { path, inside };
}

function filesIn(found: Found): FoundFile[] {
  return 'inside' in found ? found.inside.flatMap(filesIn) : [found];
}

function entryOf(found: Found, contentOf: (file: FoundFile) => FileContent): Entry {
  const { path } = found;
  if (!('inside' in found)) return { path, isFolder: false, files: [contentOf(found)], children: [] };
  const children = found.inside.map((each) => entryOf(each, contentOf));
  return { path, isFolder: true, files: children.flatMap(({ files }) => files), children };
}

async function readEntries(paths: readonly string[], progress?: Progress, helper?: string): Promise<Entry[]> {
  const found = uniqueBy(paths, (path) => resolve(path)).map((path) => findFiles(path, []));
  const read = (file: FoundFile): FileContent => {
    progress?.(`Reading ${file.path}`);
    return readFile(file);
  };
  // A pipe has no size, and must be read only once. The largest go first, so that the threads end together.
  const files = sortBy(found.flatMap(filesIn), ({ size }) => -size).filter(({ size }) => size > 0);
  const bytesToShare = files.slice(1).reduce((sum, { size }) => sum + size, 0);
  const ready = helper && bytesToShare > WORTH_THREADS_BYTES ? await readInThreads(files, helper, read) : undefined;
  return found.map((each) => entryOf(each, (file) => ready?.get(file) ?? read(file)));
}

function holdsSeveralClusters({ files }: Entry): boolean {
  const identities = files.flatMap((file) => file.identities);
  const lastOfType = new Map(identities.map(({ type, value }) => [type, value]));
  return identities.some(({ type, value }) => lastOfType.get(type) !== value);
}

function holdsData({ files }: Entry): boolean {
  return files.some(({ recognised }) => recognised);
}

function standsAlone(entry: Entry): boolean {
  return entry.isFolder || entry.files.some(({ manifest }) => manifest);
}

function isEmptyFolder({ isFolder, files }: Entry): boolean {
  return isFolder && files.length === 0;
}

/** One folder that holds a whole cluster makes a fleet too, with the empty folders beside it. */
function isFleet(entry: Entry): boolean {
  if (holdsSeveralClusters(entry)) return true;
  const [only, ...others] = entry.children.filter(holdsData);
  if (!only || others.length > 0 || !standsAlone(only)) return false;
  const sides = new Set(only.files.flatMap(({ listings }) => listings.map(({ part }) => PARTS[part].side)));
  const isWhole = sides.size > 1 || only.files.some(({ manifest }) => manifest);
  return isWhole && (entry.children.some(isEmptyFolder) || isFleet(only));
}

function snapshotsIn(entry: Entry): Snapshot[] {
  if (!holdsData(entry)) {
    const [fault] = entry.files.flatMap((file) => file.fault ?? []);
    throw new InputError(
      fault ??
        `${entry.path}: holds no output of the AWS CLI, kubectl or \`eks-auditor collect\`. Give the folder that they wrote to.`,
    );
  }
  if (!isFleet(entry)) return [assembleSnapshot(entry.path, basename(resolve(entry.path)), entry.files)];
  const members = entry.children.filter(holdsData);
  if (members.length === 0 || !members.every(standsAlone)) {
    throw new InputError(
      `${entry.path}: holds more than one cluster. Give each cluster a folder of its own, with all its files.`,
    );
  }
  const empty = entry.children.filter(isEmptyFolder).map(({ path }) => snapshotOfEmptyFolder(path, basename(path)));
  return [...members.flatMap(snapshotsIn), ...empty];
}

function warningsOf({ files }: Entry): string[] {
  return files.flatMap(({ file, recognised, fault }) => {
    if (fault) return `skipped ${fault}`;
    return recognised || isLog(file)
      ? []
      : `${file}: skipped, since it is not AWS CLI or kubectl output that the audit reads.`;
  });
}

/** Each folder is a cluster or a fleet. Single files that are not whole snapshots make up one cluster together. */
export async function readSnapshots(
  paths: string | readonly string[],
  progress?: Progress,
  helper?: string,
): Promise<{ snapshots: Snapshot[]; warnings: string[] }> {
  const entries = await readEntries([paths].flat(), progress, helper);
  const loose = entries.filter((entry) => !standsAlone(entry));
  const joined = loose.slice(0, 1).map((first) => ({ ...first, files: loose.flatMap(({ files }) => files) }));
  const snapshots = [...entries.filter(standsAlone), ...joined].flatMap(snapshotsIn);
  return { snapshots, warnings: entries.flatMap(warningsOf) };
}
