import { instrumented } from '../aws/middleware';
import { awsPlane } from '../aws/plane';
import { step, stepSchema } from './launcher';

export const handler = instrumented((event: unknown) => step(awsPlane(), stepSchema.parse(event)));
