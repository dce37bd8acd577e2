import {
  DescribeExecutionCommand,
  SendTaskSuccessCommand,
  type SFNClient,
  StartExecutionCommand,
} from '@aws-sdk/client-sfn';
import type { Config, Lane } from '../core/deployment/config';
import type { Answer } from '../core/records/job';
import type { Workflows } from '../app/ports';
import { nameOf, rethrowThrottled } from './errors';

const SPENT = ['TaskTimedOut', 'TaskDoesNotExist', 'InvalidToken'];

const executionName = (id: string, execution: number): string => `${id}_${execution}`;

export class StepFunctions implements Workflows {
  constructor(
    private readonly clients: { retrying: SFNClient; single: SFNClient },
    private readonly config: Pick<Config, 'jobMachineArn' | 'launchMachineArn' | 'submitQueueUrls'>,
  ) {}

  startJob(jobId: string, execution: number, lane: Lane): Promise<void> {
    // The launcher paces a group's starts by their throttles, so the SDK must not hide those.
    const client = lane === 'group' ? this.clients.single : this.clients.retrying;
    return start(client, this.config.jobMachineArn, executionName(jobId, execution), {
      jobId,
      lane,
      queueUrl: this.config.submitQueueUrls[lane],
    });
  }

  startLauncher(groupId: string, execution: number): Promise<void> {
    return start(this.clients.retrying, this.config.launchMachineArn, executionName(groupId, execution), {
      groupId,
      execution,
    });
  }

  async jobExecution(jobId: string, execution: number): Promise<'open' | 'closed' | 'missing'> {
    const executionArn = `${this.config.jobMachineArn.replace(':stateMachine:', ':execution:')}:${executionName(jobId, execution)}`;
    try {
      const { status } = await this.clients.single.send(new DescribeExecutionCommand({ executionArn }));
      return status === 'RUNNING' ? 'open' : 'closed';
    } catch (error) {
      return nameOf(error) === 'ExecutionDoesNotExist' ? 'missing' : rethrowThrottled(error);
    }
  }

  async answer(taskToken: string, answer: Answer): Promise<void> {
    try {
      await this.clients.retrying.send(
        new SendTaskSuccessCommand({ taskToken, output: JSON.stringify(answer) }),
      );
    } catch (error) {
      if (!SPENT.includes(nameOf(error))) rethrowThrottled(error);
    }
  }
}

async function start(client: SFNClient, stateMachineArn: string, name: string, input: object): Promise<void> {
  try {
    await client.send(new StartExecutionCommand({ stateMachineArn, name, input: JSON.stringify(input) }));
  } catch (error) {
    if (nameOf(error) !== 'ExecutionAlreadyExists') rethrowThrottled(error);
  }
}
