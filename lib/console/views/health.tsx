import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { doctorSchema } from '../../core/api/schemas';
import { transport } from '../api';
import { useConnection } from '../connection';
import { Card, clockTime, Loaded, Status, Table, Title } from '../elements';
import { useLive } from '../use-live';

export function HealthView(): JSX.Element {
  const [checksUnderWay, setChecksUnderWay] = useState(0);
  async function check() {
    setChecksUnderWay((count) => count + 1);
    const doctor = await transport
      .request(doctorSchema, 'GET', '/v1/doctor')
      .finally(() => setChecksUnderWay((count) => count - 1));
    return { ...doctor, at: new Date().toISOString() };
  }
  const live = useLive('health', check);
  const isStale = useConnection().isSilent || live.error !== undefined;
  const isChecking = checksUnderWay > 0;
  return (
    <>
      <Title text="Health">
        <span class="faint">
          {live.value && `Last checked at ${clockTime(live.value.at)}.`} {isChecking && 'Checking…'}
        </span>
        <button type="button" class="push" onClick={live.refresh}>
          Check again
        </button>
      </Title>
      <Loaded live={live}>
        {({ healthy, checks }) => (
          <Card
            title={
              isStale
                ? 'Unknown: these are the last findings'
                : healthy
                  ? 'No check has failed'
                  : 'A check has failed'
            }
          >
            <Table head={['Check', 'Status', 'Finding']}>
              {checks.map(({ name, status, message, remedy }) => (
                <tr>
                  <th scope="row">{name}</th>
                  <td>
                    <Status of={status} />
                  </td>
                  <td class="wrap">
                    {message}
                    {remedy && (
                      <p>
                        <strong>What to do:</strong> {remedy}
                      </p>
                    )}
                  </td>
                </tr>
              ))}
            </Table>
          </Card>
        )}
      </Loaded>
    </>
  );
}
