/** `catherd check`: reads a spec's inputs on this machine as its job would, and starts nothing. */
import { kindOf, type Spec } from '../../core/spec/spec';
import type { Cli } from '../context';
import { readWork } from '../input/work';
import { checkInputs, type Findings } from '../jobs/check-inputs';
import { findingLines } from '../output/findings-text';
import { oneLine, plural } from '../output/format';

const MAX_CHECKED = 20;

export async function check(cli: Cli, path: string): Promise<void> {
  const { specs } = await readWork(cli, path);
  for (const spec of specs) {
    const { kind, block } = kindOf(spec);
    kind.checkResources?.(block, spec.resources);
  }
  const withData = specs.filter((spec) => kindOf(spec).kind.inputs === 'data');
  const distinct = [...new Map(withData.map((spec) => [JSON.stringify(kindOf(spec).block), spec])).values()];
  const checked: (Findings & Pick<Spec, 'name'>)[] = [];
  for (const spec of distinct.slice(0, MAX_CHECKED))
    checked.push({ name: spec.name, ...(await checkInputs(cli, spec)) });

  const unread = distinct.length - checked.length;
  const lines = checked.flatMap((findings, i) => [
    ...(specs.length > 1 ? [oneLine(findings.name ?? `Job ${i + 1}`)] : []),
    ...findingLines(findings),
    '',
  ]);
  const warnings = checked.flatMap((findings) => findings.warnings).length;
  const outcome =
    checked.length === 0
      ? 'No data was read.'
      : `It can run, with ${warnings === 0 ? 'no warning' : plural(warnings, 'warning')}.`;
  cli.report(specs.length === 1 && checked[0] ? checked[0] : { jobs: checked, unread }, [
    ...lines,
    `The spec is valid. ${outcome}${unread > 0 ? ` The data of ${plural(unread, 'more job')} was not read.` : ''}`,
  ]);
}
