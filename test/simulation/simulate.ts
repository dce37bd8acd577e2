/** `npm run simulate [-- --seeds N | --seed N]`. With one seed, it prints all that happened. */
import { parseArgs } from 'node:util';
import { runSeed } from './chaos';

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: {
      seeds: { type: 'string', default: '10000' },
      from: { type: 'string', default: '1' },
      seed: { type: 'string' },
    },
  });
  const [first, count] = values.seed ? [Number(values.seed), 1] : [Number(values.from), Number(values.seeds)];
  if (!Number.isInteger(first) || !Number.isInteger(count) || count < 1)
    throw new Error('--seed, --seeds and --from take whole numbers');
  let [failed, jobs] = [0, 0];
  for (let seed = first; seed < first + count; seed++) {
    const { violations, world } = await runSeed(seed, values.seed ? console.log : undefined);
    jobs += [...world.jobs()].length;
    if (violations.length > 0) {
      failed += 1;
      console.log(`Seed ${seed}: ${violations[0]}\n  Replay it: npm run simulate -- --seed ${seed}`);
    }
    if (seed % 1000 === 0 && count > 1) console.error(`${seed} seeds run`);
  }
  console.log(`${count} simulated runs of ${jobs} jobs in all: ${failed} broke an invariant`);
  process.exitCode = failed > 0 ? 1 : 0;
}

void main();
