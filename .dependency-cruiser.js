const forbid = (name, comment, from, to) => ({ name, comment, severity: 'error', from, to });

/** Imports point towards lib/core: each part may import itself, lib/core and the parts listed here. */
const MAY_IMPORT = {
  'lib/core': [],
  'lib/constructs': [],
  'lib/client': [],
  'lib/local': ['lib/constructs'],
  'lib/cli': ['lib/client', 'lib/local'],
  'lambdas/control': [],
  'lambdas/http': ['lambdas/control', 'lambdas/aws'],
  'lambdas/aws': ['lambdas/control', 'lambdas/http'],
};

module.exports = {
  forbidden: [
    ...Object.entries(MAY_IMPORT).map(([part, others]) =>
      forbid(
        `direction-of-${part.replace('/', '-')}`,
        `${part} may import only ${['lib/core', ...others].join(', ')}.`,
        { path: `^${part}/` },
        {
          path: '^(bin|lib|lambdas|scripts|test)/',
          pathNot: `^(${[part, 'lib/core', ...others].join('|')})/`,
        },
      ),
    ),
    forbid(
      'functions-stand-apart',
      'What two functions share belongs in lambdas/control, lambdas/aws or lambdas/http.',
      { path: '^lambdas/([^/]+)/' },
      { path: '^(bin|lib|lambdas|scripts|test)/', pathNot: '^(lib/core|lambdas/($1|control|aws|http))/' },
    ),
    forbid(
      'rules-are-pure',
      'The rules reach AWS, files and the network through ports only.',
      { path: '^(lib/core|lambdas/control)/' },
      { path: 'node_modules/@?aws-|^(node:)?(fs|net|https?|child_process|os|timers)(/|$)' },
    ),
    forbid(
      'cli-needs-no-cdk',
      'An installed CLI has no CDK beside it.',
      { path: '^bin/catherd\\.ts$' },
      { path: '^lib/constructs/', reachable: true },
    ),
    forbid('no-cycles', 'Modules that import each other are one module.', {}, { circular: true }),
    forbid('resolvable', 'The import leads nowhere.', {}, { couldNotResolve: true }),
    forbid(
      'declared',
      'A package that is imported must be in package.json.',
      {},
      // An optional peer counts as undeclared, though it is a development dependency too.
      { dependencyTypes: ['npm-no-pkg', 'npm-unknown'], dependencyTypesNot: ['npm-dev'] },
    ),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['import', 'require', 'node', 'default'],
    },
  },
};
