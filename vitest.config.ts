import { defineConfig } from 'vitest/config';

const setupFiles: string[] = ['test/support/offline.ts', 'test/support/clean-up.ts'];

export default defineConfig({
  test: {
    // Vitest would keep a core for itself, which halves the speed of a machine with two.
    maxWorkers: '100%',
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/lab/**'],
          setupFiles,
          testTimeout: 120_000,
          // Loading the engine afresh for each file would take longer than the tests.
          isolate: false,
          unstubEnvs: true,
          restoreMocks: true,
        },
      },
      {
        test: {
          name: 'lab',
          include: ['test/lab/**/*.test.ts'],
          setupFiles,
          fileParallelism: false,
          // Each file has a Vitest of its own, which would compile the engine again.
          experimental: { fsModuleCache: true },
          testTimeout: 300_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});
