/** `npm run bench:trainer`. Arguments go to the benchmark. */
import { runSteps, setUpPython } from './steps';

void setUpPython('bench').then(() =>
  runSteps([{ command: ['python', 'trainer/bench/run.py', ...process.argv.slice(2)] }]),
);
