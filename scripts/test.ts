/** `npm test`. With arguments, it runs Jest alone and hands them on. */
import { type Step, runSteps, setUpPython } from './steps';

const args = process.argv.slice(2);
const jest: Step = { command: ['jest', ...args, '--selectProjects', 'unit', 'e2e'] };
const pytest: Step = { command: ['python', '-m', 'pytest', '-q'], folder: 'trainer' };

void setUpPython('test', 'emulator', 'openeo').then(() =>
  runSteps(args.length > 0 ? [jest] : [jest, pytest]),
);
