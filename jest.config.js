const { availableParallelism } = require('node:os');

// The SDK would say in every suite that its later releases will drop Node 20.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

const common = {
  roots: ['<rootDir>/test'],
  transform: { '\\.[jt]s$': ['@swc/jest', { jsc: { target: 'es2023' } }] },
  // These ship as ES modules only.
  transformIgnorePatterns: ['/node_modules/(?!(@middy|p-map|p-limit|yocto-queue)/)'],
};

const onSharedPlane = {
  ...common,
  globalSetup: '<rootDir>/test/e2e/harness/setup.ts',
  globalTeardown: '<rootDir>/test/e2e/harness/teardown.ts',
};

const END_TO_END = ['**/test/{e2e,docs}/**/*.test.ts', '**/*.e2e.test.ts'];
/** The end-to-end tests that take longest, which `npm test` has no time for. */
const LONG = [
  '**/test/releases/programs.e2e.test.ts',
  '**/test/docs/{commands,tutorial}.test.ts',
  '**/test/e2e/{areas,chains,groups,neighbours,parts,sharing,state}.test.ts',
];
const SPARK = ['**/test/spark/**/*.test.ts'];
const CONSOLE = ['**/test/console/**/*.test.ts'];
const PACKAGE = ['**/test/package/**/*.test.ts'];

module.exports = {
  // It only ends a test that hangs: no test may rely on being fast.
  testTimeout: 240_000,
  // Jest's default leaves a core free, but end-to-end tests spend much of their time waiting.
  maxWorkers: Math.min(4, availableParallelism()),
  projects: [
    {
      ...common,
      displayName: 'unit',
      testMatch: [
        '**/*.test.ts',
        ...[...END_TO_END, ...SPARK, ...CONSOLE, ...PACKAGE].map((glob) => `!${glob}`),
      ],
    },
    { ...onSharedPlane, displayName: 'e2e', testMatch: [...END_TO_END, ...LONG.map((glob) => `!${glob}`)] },
    { ...onSharedPlane, displayName: 'long', testMatch: LONG },
    { ...common, displayName: 'spark', testMatch: SPARK },
    { ...common, displayName: 'console', testMatch: CONSOLE },
    { ...common, displayName: 'package', testMatch: PACKAGE },
  ],
};
