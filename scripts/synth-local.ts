/** Prints the local stack's assembly. */
import { synthesize } from '../lib/local/synthesize';

process.stdout.write(JSON.stringify(synthesize()));
