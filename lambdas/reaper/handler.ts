import { instrumented } from '../../lib/aws/middleware';
import { awsPorts } from '../../lib/aws/ports';
import { sweep } from './reaper';

export const handler = instrumented(async () => {
  const result = await sweep(awsPorts());
  if (result.failed > 0) throw new Error(`${result.failed} checks of this sweep failed; they stay due`);
  return result;
});
