/** Types the tutorial's commands into a shell, in order, and expects the output that the page shows. */
import { mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { descendantsOf, processes, start, until } from '../e2e/harness';
import { ROOT, scripts } from './pages';
import { patternOf, stepsOf, TUTORIAL } from './transcript';

const [alias, ...steps] = stepsOf(TUTORIAL);
const serving = steps.pop();

// Inside the checkout, where npm finds its scripts, and apart from the jobs that its owner has run.
const cwd = mkdtempSync(path.join(ROOT, '.cache/tutorial-'));
symlinkSync(path.join(ROOT, 'examples'), path.join(cwd, 'examples'));
afterAll(() => rmSync(cwd, { recursive: true, force: true }));

const type = (command: string) => start(['sh', '-c', `${alias.command}\n${command}`], { cwd });
const saved = (name: string) => readFileSync(path.join(cwd, 'catherd-out/fields', name), 'utf8');

test.each(steps)('$command', async ({ command, shown }) => {
  const { code, stdout, stderr } = await type(command).result;

  expect({ code, stdout, stderr }).toMatchObject({
    code: shown.includes('failed after') ? 1 : 0,
    stdout: expect.stringMatching(patternOf(shown)),
  });
});

test('`npm start` is the command that the tutorial says it is', () => {
  const asTyped = scripts.start.replace('npm run -s catherd --', 'catherd').replace(' --local', '');
  expect(steps.map(({ command }) => command.replace(/ --out .*/, ''))).toContain(asTyped);
});

test("each class's true area, as generate.py prints it, lies within its margin", () => {
  const trueHa = { forest: 8.14, grassland: 17.51, maize: 18.93, water: 6.67, wheat: 29.39 };
  const rows = saved('areas/areas.csv').trim().split(/\r?\n/).slice(1);

  const inside = rows
    .map((row) => row.split(','))
    .filter(([label, , areaHa, margin]) => Math.abs(Number(areaHa) - trueHa[label]) < Number(margin));
  expect(inside.map(([label]) => label)).toEqual(Object.keys(trueHa));
});

test(serving.command, async () => {
  const { child, output, result } = type(`${serving.command} --no-open`);
  try {
    const [url] = await until(async () => /http:\/\/\S+/.exec(output.stdout + output.stderr), Boolean);
    expect(await (await fetch(url)).text()).toContain('<title>catherd');
  } finally {
    const started = descendantsOf(child.pid);
    const cli = processes().find(
      ({ pid, command }) => started.includes(pid) && /^\S*node .*catherd\.mjs/.test(command),
    );
    if (cli) process.kill(cli.pid, 'SIGINT');
    await result;
  }
});
