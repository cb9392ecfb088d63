import { availableParallelism } from 'node:os';
import { parentPort, Worker, workerData } from 'node:worker_threads';
import type { FileContent } from './content.js';
import { type FoundFile, readFile } from './read-file.js';

interface Work {
  files: FoundFile[];
  /** The index of the next file that no thread has taken, in memory that all share. */
  next: Int32Array;
}

// Each holds a whole parsed file, which takes several hundred MB.
const MAX_HELPING_THREADS = 1;

function takeFiles(
  { files, next }: Work,
  read: (file: FoundFile) => FileContent,
  done: (index: number, content: FileContent) => void,
): void {
  for (;;) {
    const index = Atomics.add(next, 0, 1);
    const file = files[index];
    if (!file) return;
    done(index, read(file));
  }
}

export function serveAsReader(): void {
  takeFiles(workerData as Work, readFile, (...result) => parentPort?.postMessage(result));
}

/**
 * Reads files on several cores. As a worker, `program` must call `serveAsReader`. It stops at the first trouble, in any
 * thread, and leaves out what was not read, so that the caller meets each error itself, in the order of the files.
 */
export async function readInThreads(
  files: FoundFile[],
  program: string,
  readHere: (file: FoundFile) => FileContent,
): Promise<Map<FoundFile | undefined, FileContent>> {
  const work: Work = { files, next: new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT)) };
  const contents = new Map<FoundFile | undefined, FileContent>();
  const keep = (index: number, content: FileContent): unknown => contents.set(files[index], content);
  const stop = (): unknown => Atomics.store(work.next, 0, files.length);
  const count = Math.min(MAX_HELPING_THREADS, availableParallelism() - 1);
  const ended = Array.from({ length: count }, () => {
    const thread = new Worker(program, { workerData: work });
    thread.on('message', ([index, content]: [number, FileContent]) => keep(index, content)).on('error', stop);
    return new Promise((resolve) => thread.on('exit', resolve));
  });
  try {
    takeFiles(work, readHere, keep);
  } catch {
    stop();
  }
  await Promise.all(ended);
  return contents;
}
