import { instrumented } from '../aws/middleware';
import { awsPlane } from '../aws/plane';
import { sweep } from './reaper';

export const handler = instrumented(async () => {
  const result = await sweep(awsPlane());
  if (result.failed > 0) throw new Error(`${result.failed} checks of this sweep failed; they stay due`);
  return result;
});
