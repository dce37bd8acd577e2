/** `npm run lint`: every check that runs no test. */
import { runSteps, setUpPython } from './steps';

const RUFF = ['--config', 'trainer/pyproject.toml', '.'];

void setUpPython('test', 'lint').then(() =>
  runSteps([
    { command: ['prettier', '--check', '.'] },
    { command: ['eslint', '--max-warnings=0', '.'] },
    { command: ['tsc'] },
    { command: ['depcruise', 'bin', 'lib', 'lambdas'] },
    { command: ['ruff', 'format', '--check', ...RUFF] },
    { command: ['ruff', 'check', ...RUFF] },
    { command: ['mypy'], folder: 'trainer' },
    { command: ['npm', 'run', '-s', 'lint:templates'] },
  ]),
);
