/** `npm run lint:templates`: every variant through the CDK's own validation, cfn-lint and asl-validator. */
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import validateMachine from 'asl-validator';
import { STACK_NAME } from '../../lib/core/deployment/stack-outputs';
import { setUpPython } from '../../scripts/steps';
import { arn, view } from './deployed';
import { newApp, VARIANTS } from './variants';

/** A DependsOn that a reference already implies. The CDK writes one for each function's role. */
const HARMLESS = ['W3005'];

function machineProblems(template): string[] {
  return view(template)
    .all('StepFunctions::StateMachine')
    .flatMap(({ StateMachineName, DefinitionString }) => {
      const definition = DefinitionString.replace(/<(\w+)\.Arn>/g, arn('lambda', 'function:$1'));
      const { isValid, errorsText } = validateMachine(JSON.parse(definition));
      return isValid ? [] : [`${StateMachineName}: ${errorsText()}`];
    });
}

function lint(folder: string): boolean {
  const problems: string[] = [];
  const files = Object.entries(VARIANTS).map(([name, addTo]) => {
    const app = newApp({ '@aws-cdk/core:validateAgainstDefaultRules': true }, path.join(folder, name));
    addTo(app);
    const stack = app.synth().getStackByName(STACK_NAME);
    problems.push(...machineProblems(stack.template).map((problem) => `${name}: ${problem}`));
    console.log(`${name}: ${Object.keys(stack.template.Resources).length} resources`);
    return stack.templateFullPath;
  });
  const { status, error } = spawnSync('cfn-lint', ['--ignore-checks', ...HARMLESS, '--template', ...files], {
    stdio: 'inherit',
  });
  if (error) problems.push(`cfn-lint did not start: ${error.message}`);
  for (const problem of problems) console.error(problem);
  return status === 0 && problems.length === 0;
}

delete process.env.CDK_VALIDATION;
void setUpPython('lint').then(() => {
  const folder = mkdtempSync(path.join(tmpdir(), 'catherd-templates-'));
  try {
    if (!lint(folder)) process.exitCode = 1;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
});
