/** Runs one of the benchmarks in trainer/bench: its file, and then its arguments. */
import { runSteps, setUpPython } from './steps';

void setUpPython('bench').then(() => runSteps([{ command: ['python', ...process.argv.slice(2)] }]));
