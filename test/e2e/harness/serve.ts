/** The shared plane's process: prints its address, and serves until its input closes. */
import { startRecordedPlane } from './recorded-plane';

/** Most jobs of the tests sleep, and must not hold up those of another suite. */
const SLOTS = 32;

void startRecordedPlane({ slots: SLOTS }).then(({ address, stop }) => {
  console.log(JSON.stringify(address));
  process.stdin.resume().on('end', () => stop().then(() => process.exit()));
});
