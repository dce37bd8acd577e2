import pMap from 'p-map';
import type { Cli } from '../context';
import { jobIdOf } from '../input/reference';
import { caveatOf, cellsOf, compareJobs } from '../../display/comparison';
import { moment, shortened, table } from '../../display/format';
import { UsageError } from '../process/failure';
import { asDelivered } from '../results/leaderboard';

const MAX_CELL_CHARACTERS = 60;

export async function compare(cli: Cli, references: string[]): Promise<void> {
  if (references.length < 2) throw new UsageError('Name at least two jobs.');
  const { client } = await cli.connect();
  const jobs = await pMap(
    references,
    async (one) => asDelivered(client, await client.getJob(await jobIdOf(client, one))),
    {
      concurrency: 4,
    },
  );
  const fields = compareJobs(jobs);
  const rows = fields.flatMap((one, i) => [
    ...(one.section === fields[i - 1]?.section ? [] : [[''], [one.section.toUpperCase()]]),
    [`${one.differs ? '*' : ' '} ${one.field}`, ...shortened(cellsOf(one), MAX_CELL_CHARACTERS)],
  ]);
  const names = jobs.some(({ name }) => name)
    ? [
        [
          '',
          ...shortened(
            jobs.map(({ name }) => name ?? '-'),
            MAX_CELL_CHARACTERS,
          ),
        ],
      ]
    : [];
  const times = ['', ...jobs.map(({ createdAt }) => moment(createdAt))];
  const caveat = caveatOf(fields);
  cli.report(
    { jobs: jobs.map(({ id, name, createdAt }) => ({ id, name, createdAt })), fields, caveat },
    table([['* differs', ...jobs.map(({ id }) => id)], ...names, times, ...rows]),
  );
  if (caveat) cli.note(caveat, 'warning');
}
