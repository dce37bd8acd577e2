/** The page's one notice for whatever keeps it from the plane. */
import './connection-notice.css';
import type { JSX } from 'preact';
import { z } from 'zod';
import { CatherdError } from '../../client/core/error';
import { Action } from '../action';
import { transportUntil } from '../api';
import type { Connection } from '../connection';
import { clockTime, Notice } from '../elements';

/** A plane's first start installs its Python. */
const START_PATIENCE_MS = 600_000;

const startPlane = (): Promise<unknown> =>
  transportUntil(undefined, START_PATIENCE_MS).request(z.unknown(), 'POST', '/plane/start');

function Outage({ error, age }: { error: Error; age?: string }): JSX.Element {
  const { status, code } = error instanceof CatherdError ? error : {};
  const isShutOut = status === 401 || status === 403;
  return (
    <Notice tone="failed" title={isShutOut ? 'No access to the plane' : 'Cut off from the plane'}>
      <p>{error.message}</p>
      <div class="row">
        <p class="faint">This page keeps trying. {age}</p>
        {code === 'PLANE_STOPPED' && (
          <Action label="Start the plane from here" busyLabel="Starting the plane…" run={startPlane} />
        )}
      </div>
    </Notice>
  );
}

export function ConnectionNotice({ outage, isSilent, answeredAt }: Connection): JSX.Element {
  const age = answeredAt && `What it shows is from ${clockTime(answeredAt)} or before.`;
  return (
    <div class="connection">
      {outage && <Outage error={outage} age={age} />}
      {!outage && isSilent && (
        <Notice tone="warning" title="The plane is not answering">
          <p>This page is still waiting. {age}</p>
        </Notice>
      )}
    </div>
  );
}
