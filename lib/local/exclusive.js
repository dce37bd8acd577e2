// JavaScript, because the checkout's first `npm ci` runs under this lock, before any compiler is there.
const { mkdirSync, readlinkSync, rmSync, symlinkSync } = require('node:fs');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');

const POLL_MS = 50;
const POLLS_BEFORE_REMARK = 100;

/** @param {unknown} error */
const codeOf = (error) => /** @type {NodeJS.ErrnoException} */ (error).code;

/** @param {string} lock */
function holderIsDead(lock) {
  try {
    process.kill(Number(readlinkSync(lock)), 0);
    return false;
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}

/**
 * @param {string} lock
 * @returns {boolean}
 */
function tryToTake(lock) {
  try {
    // A link is made together with its content, so no one sees a lock without its holder.
    symlinkSync(String(process.pid), lock);
    return true;
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  // Removing a dead holder's lock takes a lock too. Otherwise, of two who had both found the holder dead,
  // the slower would remove the lock that the faster has taken since.
  const removal = `${lock}.removal`;
  if (holderIsDead(lock) && tryToTake(removal)) {
    if (holderIsDead(lock)) rmSync(lock, { force: true });
    rmSync(removal);
    return tryToTake(lock);
  }
  return false;
}

/**
 * Runs `work` while no other caller on this machine holds `lock`. A dead holder's lock is taken over.
 * @param {string} lock
 * @param {() => Promise<void> | void} work
 * @param {{ log?: (line: string) => void, signal?: AbortSignal }} [options] Both are for the wait.
 */
async function exclusively(lock, work, { log, signal } = {}) {
  mkdirSync(path.dirname(lock), { recursive: true });
  for (let polls = 1; !tryToTake(lock); polls++) {
    // A dead holder's process id can have passed to another process.
    if (polls === POLLS_BEFORE_REMARK) log?.(`Waiting for another set-up. If none runs, remove ${lock}`);
    await sleep(POLL_MS, undefined, { signal });
  }
  try {
    await work();
  } finally {
    rmSync(lock, { force: true });
  }
}

module.exports = { exclusively, tryToTake };
