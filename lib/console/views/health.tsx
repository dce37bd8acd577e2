import type { JSX } from 'preact';
import { doctorSchema } from '../../core/api/schemas';
import { transport } from '../api';
import { Card, Loaded, Status, Table, Title } from '../elements';
import { useLive } from '../use-live';

export function HealthView(): JSX.Element {
  const live = useLive('health', () => transport.request(doctorSchema, 'GET', '/v1/doctor'));
  return (
    <>
      <Title text="Health">
        <button type="button" class="push" onClick={live.refresh}>
          Check again
        </button>
      </Title>
      <Loaded live={live}>
        {({ healthy, checks }) => (
          <Card title={healthy ? 'No check has failed' : 'A check has failed'}>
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
