module.exports = {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  transform: { '\\.[jt]s$': ['@swc/jest', { jsc: { target: 'es2023' } }] },
  // These ship as ES modules only.
  transformIgnorePatterns: ['/node_modules/(?!(@middy|p-map)/)'],
};
