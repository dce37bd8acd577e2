/** The page's one notice for whatever keeps it from the plane. */
import type { JSX } from 'preact';
import { CatherdError } from '../../client/core/error';
import type { Connection } from '../connection';
import { Notice } from '../elements';

export const clockTime = (iso: string): string => `${iso.slice(11, 19)} UTC`;

export function ConnectionNotice({ outage, isSilent, answeredAt }: Connection): JSX.Element {
  const { status } = outage instanceof CatherdError ? outage : {};
  const age = answeredAt && `What is shown is from ${clockTime(answeredAt)} or before.`;
  return (
    <div class="connection">
      {outage ? (
        <Notice tone="failed" title={status === 401 || status === 403 ? 'No access' : 'Out of touch'}>
          <p>{outage.message}</p>
        </Notice>
      ) : (
        isSilent && (
          <Notice tone="warning" title="The plane is not answering">
            <p>This page is still waiting for it. {age}</p>
          </Notice>
        )
      )}
    </div>
  );
}
