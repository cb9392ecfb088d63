import { request as httpRequest, type IncomingMessage, type RequestOptions } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { ReadError, safeLine } from '../failures.js';
import { decodeReply, isProtobuf } from './protobuf.js';

export interface ExchangeLimits {
  /** The longest silence, and the longest whole exchange. */
  idleMs: number;
  totalMs: number;
  /** Counted after decompression. */
  maxBytes: number;
}

export type BodyReader<Result> = (chunks: AsyncIterable<Buffer>) => Promise<Result>;

/** A way to one API server, direct or through a relay, that adds the reader's credentials. */
export interface Channel {
  get<Result>(url: URL, accept: string, limits: ExchangeLimits, readBody: BodyReader<Result>): Promise<Result>;
}

type Response = Readable & Pick<IncomingMessage, 'statusCode' | 'headers'>;

const MAX_ERROR_BYTES = 64 * 1024;
const INFLATE_CHUNK_BYTES = 1024 * 1024;

/** Any reply but 200. Redirects are among them, and are never followed. */
export class StatusError extends ReadError {
  override readonly name: string = 'StatusError';

  constructor(
    readonly status: number,
    /** The server's own words. */
    readonly detail: string,
    readonly retryAfterMs?: number,
  ) {
    const message = `the API server answered HTTP ${status}${detail && `: ${detail}`}`;
    super(`Http${status}`, message, status === 401 || status === 403);
  }
}

function statusErrorOf({ statusCode = 0, headers }: Response, body: Buffer): StatusError {
  const retryAfter = headers['retry-after'] ?? '';
  const retryAfterMs = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : undefined;
  return new StatusError(statusCode, safeLine(statusMessageIn(body)), retryAfterMs);
}

export function hasStatus(error: unknown, status: number): error is StatusError {
  return error instanceof StatusError && error.status === status;
}

function statusMessageIn(body: Buffer): string {
  try {
    const { message } = isProtobuf(body) ? decodeReply(body, 'Status') : JSON.parse(body.toString());
    return typeof message === 'string' ? message : '';
  } catch {
    return body.toString();
  }
}

export async function readBytes(chunks: AsyncIterable<Buffer>): Promise<Buffer> {
  const all: Buffer[] = [];
  for await (const chunk of chunks) all.push(chunk);
  return Buffer.concat(all);
}

async function* chunksOf(response: Response, maxBytes: number): AsyncGenerator<Buffer> {
  // An error anywhere in the pipeline also ends the loop below, so its callback has nothing to do.
  const body: Readable =
    response.headers['content-encoding'] === 'gzip'
      ? pipeline(response, createGunzip({ chunkSize: INFLATE_CHUNK_BYTES }), () => {})
      : response;
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new ReadError('TooLarge', `a reply is larger than the limit of ${maxBytes} bytes`);
    yield chunk;
  }
}

/** Throws a StatusError for any status that is not `expected`. */
export async function bodyOf<Result>(
  response: Response,
  maxBytes: number,
  readBody: BodyReader<Result>,
  expected: number[] = [200],
): Promise<Result> {
  if (expected.includes(response.statusCode ?? 0)) return readBody(chunksOf(response, maxBytes));
  throw statusErrorOf(response, await readBytes(chunksOf(response, MAX_ERROR_BYTES)).catch(() => Buffer.alloc(0)));
}

/** One GET, within limits. */
export async function exchange<Result>(
  url: URL,
  options: Pick<RequestOptions, 'agent' | 'headers'>,
  limits: ExchangeLimits,
  readBody: BodyReader<Result>,
): Promise<Result> {
  const request = (url.protocol === 'http:' ? httpRequest : httpsRequest)(url, { ...options, method: 'GET' });
  let timeout: ReadError | undefined;
  const giveUp = (afterMs: number): void => {
    timeout ??= new ReadError(
      'ETIMEDOUT',
      `the API server did not finish a reply within ${Math.ceil(afterMs / 1000)} s`,
    );
    request.destroy(timeout);
  };
  const timer = setTimeout(() => giveUp(limits.totalMs), limits.totalMs);
  request.setTimeout(limits.idleMs, () => giveUp(limits.idleMs));
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request.on('response', resolve).on('error', reject).end();
    });
    return await bodyOf(response, limits.maxBytes, readBody);
  } catch (error) {
    throw timeout ?? error;
  } finally {
    clearTimeout(timer);
  }
}
