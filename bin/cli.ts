#!/usr/bin/env node
import { isMainThread } from 'node:worker_threads';
import { main, reportFailure } from '../lib/cli/main.js';

async function start(): Promise<void> {
  if (!isMainThread) return (await import('../lib/model/snapshot/files/threads.js')).serveAsReader();
  process.on('uncaughtException', (error) => process.exit(reportFailure(error)));
  // A reader such as `head` may leave early. The audit's exit code still stands.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
  await main(process.argv);
}

void start();
