/** `npm run lint`: every check that runs no test. */
import { runSteps, setUpPython } from './steps';

/** From trainer/, where ruff can tell the package's own imports, over all of the project. */
const RUFF = ['--config', 'pyproject.toml', '..'];

void setUpPython('lint').then(() =>
  runSteps([
    { command: ['prettier', '--check', '.'] },
    { command: ['eslint', '--max-warnings=0', '.'] },
    { command: ['tsc'] },
    { command: ['tsc', '--project', 'lib/console'] },
    { command: ['depcruise', 'bin', 'lib', 'lambdas'] },
    { command: ['ruff', 'format', '--check', ...RUFF], folder: 'trainer' },
    { command: ['ruff', 'check', ...RUFF], folder: 'trainer' },
    { command: ['lint-imports', '--no-cache'], folder: 'trainer' },
    { command: ['mypy'], folder: 'trainer' },
    { command: ['npm', 'run', '-s', 'lint:templates'] },
  ]),
);
