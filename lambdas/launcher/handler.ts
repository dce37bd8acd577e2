import { instrumented } from '../../lib/aws/middleware';
import { awsPorts } from '../../lib/aws/ports';
import { step, stepSchema } from './launcher';

export const handler = instrumented((event: unknown) => step(awsPorts(), stepSchema.parse(event)));
