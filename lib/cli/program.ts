/** The command line's grammar. A command's code is loaded only when it runs, so that `--help` is quick. */
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { version } from '../../package.json';
import type { Cli, CommonOptions } from './context';
import { EXIT, type ExitCode, UsageError } from './process/failure';
import type { Host } from './process/host';

type Outcome = Promise<ExitCode | void>;

/** Makes commander's action from a loader of a command's function, which gets a `Cli` before its arguments. */
type Lazy = <Args extends unknown[]>(
  load: () => Promise<(cli: Cli, ...args: Args) => Outcome>,
) => (this: Command, ...args: Args) => Promise<void>;

const numberThat =
  (expected: string, isValid: (value: number) => boolean) =>
  (text: string): number => {
    if (text.trim() !== '' && isValid(Number(text))) return Number(text);
    throw new InvalidArgumentError(`Expected ${expected}.`);
  };
const wholeFrom = (least: number) =>
  numberThat(`a whole number from ${least}`, (value) => Number.isSafeInteger(value) && value >= least);
const positive = numberThat('a number above 0', (value) => Number.isFinite(value) && value > 0);

const SPEC = 'a job or a group in YAML or JSON, jobs in a .jsonl file, or - for stdin';
const SUBJECT = 'the id or name of a job or a group';
const MAX_IN_FLIGHT = [
  '--max-in-flight <n>',
  "run at most n of a group's jobs at once",
  wholeFrom(1),
] as const;
const MAX_USD = ['--max-usd <usd>', 'stop the job or group once it has cost this much', positive] as const;
const REUSE = ['--reuse-containers', 'let a container go on to further jobs of the group'] as const;
const STATE = [
  '--state <dir>',
  "keep the local plane's jobs, logs and results here (default: CATHERD_STATE)",
] as const;
const SECRETS = [
  '--secrets <file>',
  "a local plane's secrets: names and values in YAML or JSON (default: CATHERD_SECRETS)",
] as const;
const OUT = ['--out <dir>', 'where to save results (default: catherd-out/<id>)'] as const;

/** A command that ranks a group's jobs. */
const ranking = (command: Command): Command =>
  command
    .option('--metric <name>', "what ranks a group's jobs (default: accuracy, or else rmse)")
    .addOption(
      new Option('--lowest', "the metric's lowest value wins (default: told by its name)").conflicts(
        'highest',
      ),
    )
    .option('--highest', 'its highest value wins');

/** A command that talks to a plane. */
const remote = (parent: Command, name: string, description: string): Command =>
  parent
    .command(name)
    .description(description)
    .optionsGroup('Target:')
    .addOption(
      new Option('--url <url>', "the plane's API (default: CATHERD_URL)").conflicts(['local', 'stack']),
    )
    .addOption(
      new Option('--stack <name>', 'the deployed stack (default: CATHERD_STACK, or Catherd)').conflicts(
        'local',
      ),
    )
    .option('--local', 'the local plane')
    .addOption(new Option(...STATE).conflicts(['url', 'stack']).implies({ local: true }))
    .addOption(new Option(...SECRETS).conflicts(['url', 'stack']).implies({ local: true }))
    .optionsGroup('Options:')
    .option('--json', 'print one JSON document on stdout');

/** One that changes nothing there, and so can open a state folder that is full or read-only. */
const reading = (...declaration: Parameters<typeof remote>): Command =>
  remote(...declaration).setOptionValue('onlyReads', true);

function declareStarting(program: Command, lazy: Lazy): void {
  program.commandsGroup('Start:');
  reading(program, 'check', "Read a spec's data on this machine, and show what its job would do with it")
    .argument('<spec>', SPEC)
    .action(lazy(async () => (await import('./commands/check')).check));
  ranking(remote(program, 'run', 'Submit, follow, and download the results. Ctrl-C cancels'))
    .argument('<spec>', SPEC)
    .option(...OUT)
    .option(...MAX_IN_FLIGHT)
    .option(...MAX_USD)
    .option(...REUSE)
    .action(lazy(async () => (await import('./commands/run')).run));
  remote(program, 'submit', 'Submit a job or a group, and print its id')
    .argument('<spec>', SPEC)
    .option(...MAX_IN_FLIGHT)
    .option(...MAX_USD)
    .option(...REUSE)
    .action(lazy(async () => (await import('./commands/submit')).submit));
  remote(program, 'rerun', "Submit a job or a group's failed jobs again, or run a job on this machine")
    .argument('<id>', SUBJECT)
    .addOption(new Option('--failed', "a group's jobs that still fail, as a new group").conflicts('here'))
    .option('--code <code>', 'with --failed, only those that failed with this code')
    .option('--like <job>', 'with --failed, only those that failed for the same cause as this job')
    .option(...MAX_USD)
    .option('--here', 'run it in the foreground with its inputs, for a debugger')
    .option('--out <dir>', 'with --here, where to work (default: catherd-out/<id>-here)')
    .action(lazy(async () => (await import('./commands/rerun')).rerun));
}

function declareFollowing(program: Command, lazy: Lazy): void {
  program.commandsGroup('Follow:');
  reading(program, 'status', 'Show a job with its timeline and cost, or a group with its failures')
    .argument('<id>', SUBJECT)
    .action(lazy(async () => (await import('./commands/status')).status));
  reading(program, 'logs', 'Print the logs of all attempts and nodes')
    .argument('<id>', SUBJECT)
    .option('-f, --follow', 'go on until the last driver has stopped')
    .option('--node <n>', "only this node's lines", wholeFrom(0))
    .option('--errors', 'only errors')
    .action(lazy(async () => (await import('./commands/logs')).logs));
  ranking(reading(program, 'wait', 'Follow a job or a group to its end. Ctrl-C leaves it running'))
    .argument('<id>', SUBJECT)
    .action(lazy(async () => (await import('./commands/wait')).wait));
  remote(program, 'cancel', 'Cancel a job or a group')
    .argument('<id>', SUBJECT)
    .action(lazy(async () => (await import('./commands/cancel')).cancel));
  ranking(reading(program, 'results', "Download outputs, a failed job's too"))
    .argument('<id>', SUBJECT)
    .option(...OUT)
    .addOption(
      new Option('--attempt <n>', "this attempt's outputs").argParser(wholeFrom(1)).conflicts('best'),
    )
    .option('--best', "only a group's winner")
    .action(lazy(async () => (await import('./commands/results')).results));
}

function declareExploring(program: Command, lazy: Lazy): void {
  program.commandsGroup('Explore:');
  reading(program, 'list', 'List jobs or groups, newest first')
    .addOption(
      new Option('--groups', 'groups instead of jobs').conflicts([
        'status',
        'group',
        'code',
        'like',
        'standalone',
      ]),
    )
    .option('--search <text>', 'only those with this in their name, in any case, or with this id')
    .option('--name <name>', 'only those of exactly this name')
    .option('--since <when>', 'only those submitted since: 30m, 12h, 7d, or a date or time')
    .option('--tag <key=value>', 'only those with this tag; may be repeated', (tag, tags?: string[]) => [
      ...(tags ?? []),
      tag,
    ])
    .option('--status <status>', 'only queued, waiting, running, succeeded, failed or canceled jobs')
    .option('--code <code>', 'only jobs that failed with this code')
    .option('--like <job>', 'only jobs that failed for the same cause as this one')
    .option('--group <id>', "only this group's jobs")
    .addOption(new Option('--standalone', 'only jobs that are in no group').conflicts('group'))
    .option('--limit <n>', 'at most n; 0 for all', wholeFrom(0), 20)
    .action(lazy(async () => (await import('./commands/list')).list));
  reading(
    program,
    'explain',
    "Say why a job failed or waits, why a group's jobs failed, or why any Batch job did",
  )
    .argument('<what>', `${SUBJECT}, a file with the output of "aws batch describe-jobs", or - for stdin`)
    .action(lazy(async () => (await import('./commands/explain')).explain));
  reading(program, 'compare', "Show jobs' scores, parameters and data side by side")
    .argument('<jobs...>', 'two or more ids or names')
    .action(lazy(async () => (await import('./commands/compare')).compare));
  remote(program, 'console', 'Serve the web console on this machine, until Ctrl-C')
    .option('--info <file>', 'once ready, write its URL here as JSON')
    .option('--no-open', 'open no browser')
    .setOptionValue('serves', true)
    .action(lazy(async () => (await import('./commands/console')).webConsole));
}

function declareOperating(program: Command, lazy: Lazy): void {
  program.commandsGroup('Operate:');
  program
    .command('local')
    .description('Serve a plane on this machine, until Ctrl-C')
    .option('--info <file>', 'once ready, write its addresses here as JSON')
    .option(...STATE)
    .option(...SECRETS)
    .option('--sweep-seconds <n>', "the time between the reaper's sweeps", positive)
    .option('--batch-tps <n>', 'throttle Batch calls beyond n a second', positive)
    .option('--slots <n>', 'jobs to run at once (default: the CPU count, at least 4)', wholeFrom(1))
    .option('--json', 'once ready, print its addresses as one JSON document')
    .action(lazy(async () => (await import('./commands/local')).local));
  program
    .command('attach')
    .description(
      "Print a local plane's URL for another program, and keep it up until stdin has a line or ends",
    )
    .option('--start', "start a new plane, or a state folder's if none runs there")
    .option(...STATE)
    .option(...SECRETS)
    .option('--json', 'print the URL as one JSON document')
    .setOptionValue('local', true)
    .action(lazy(async () => (await import('./commands/attach')).attach));
  reading(program, 'doctor', "Check a plane's queues, reaper and compute, and compare it with Batch").action(
    lazy(async () => (await import('./commands/doctor')).doctor),
  );
  remote(program, 'smoke', 'Prove a deployment with a tiny training, a prediction and a hung driver').action(
    lazy(async () => (await import('./commands/smoke')).smoke),
  );

  const token = program.command('token').description('Manage the logins of the openEO API');
  remote(token, 'create', 'Create a login, and show its password once')
    .argument('<name>', 'whom or what it is for')
    .action(lazy(async () => (await import('./commands/token')).createToken));
  reading(token, 'list', 'List the logins').action(
    lazy(async () => (await import('./commands/token')).listTokens),
  );
  remote(token, 'revoke', 'Revoke a login')
    .argument('<id>', "the token's id")
    .action(lazy(async () => (await import('./commands/token')).revokeToken));
}

/** `finish` is given the exit code of the command that ran. */
export function declareProgram(host: Host, finish: (exitCode: ExitCode) => void): Command {
  const lazy: Lazy = (load) =>
    async function (...args) {
      // Other users can read a command line, and a local plane's URL holds its secret.
      if (this.opts<CommonOptions>().url) host.hideArguments?.();
      const [command, { execute }] = await Promise.all([load(), import('./process/execute')]);
      finish(await execute(host, this.opts<CommonOptions>(), (cli) => command(cli, ...args)));
    };
  const program = new Command('catherd')
    .description('Trains CatBoost models on AWS Batch. Every job ends, ends once, and says why.')
    .version(version)
    .exitOverride()
    .configureOutput({
      writeOut: (text) => host.stdout.write(text),
      writeErr: (text) => host.stderr.write(text),
      // `main` reports these as it does any other bad usage.
      outputError: () => undefined,
    })
    .addHelpText(
      'after',
      '\nExit codes: 0 done, 1 the job failed or was canceled, 2 bad usage or spec, 3 no plane.',
    );
  declareStarting(program, lazy);
  declareFollowing(program, lazy);
  declareExploring(program, lazy);
  declareOperating(program, lazy);
  return program.helpCommand(true);
}

export async function main(argv: readonly string[], host: Host): Promise<ExitCode> {
  let exitCode: ExitCode = EXIT.done;
  try {
    await declareProgram(host, (code) => (exitCode = code)).parseAsync(argv, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return EXIT.done;
    const [headline = '', ...hints] = error.message
      .replace(/^error: (.)/, (_, first: string) => first.toUpperCase())
      .split('\n');
    const failure =
      error.code === 'commander.help'
        ? new UsageError('Name a command.')
        : new UsageError(headline, [...hints, 'Add --help to see the usage.']);
    const { execute } = await import('./process/execute');
    return execute(host, { json: argv.includes('--json') }, () => Promise.reject(failure));
  }
}
