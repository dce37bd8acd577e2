import './no-eval';
import './app.css';
import { type JSX, render } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { isGroupId } from '../core/records/ids';
import { takeSecret } from './api';
import { useConnection } from './connection';
import { Tabs, Title } from './elements';
import { currentRoute, link, type Route } from './route';
import { CompareView } from './views/compare';
import { ConnectionNotice } from './views/connection-notice';
import { GroupView } from './views/group';
import { HealthView } from './views/health';
import { JobView } from './views/job';
import { JobsView } from './views/jobs';

function View({ path: [kind, id, tab], query }: Route): JSX.Element {
  if ((kind === 'jobs' || kind === 'groups') && id)
    return isGroupId(id) ? (
      <GroupView key={id} id={id} query={query} />
    ) : (
      <JobView key={id} id={id} tab={tab} query={query} />
    );
  if (kind === 'compare') return <CompareView query={query} />;
  if (kind === 'health') return <HealthView />;
  if (kind === undefined) return <JobsView query={query} />;
  return (
    <Title text="There is no such page">
      <a href={link([])}>See all jobs</a>
    </Title>
  );
}

function App(): JSX.Element {
  const [route, setRoute] = useState(currentRoute);
  const connection = useConnection();
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    const follow = (): void => {
      takeSecret();
      setRoute(currentRoute());
    };
    addEventListener('hashchange', follow);
    follow();
  }, []);
  // As after loading a page, the keyboard starts at its top.
  useEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [route.path.slice(0, 2).join('/')]);
  return (
    <>
      <header>
        <strong>catherd</strong>
        <Tabs
          label="Views"
          tabs={{ Jobs: link([]), Health: link(['health']) }}
          current={route.path[0] === 'health' ? 'health' : 'jobs'}
        />
      </header>
      <ConnectionNotice {...connection} />
      <main ref={main} tabIndex={-1} class={connection.outage || connection.isSilent ? 'stale' : undefined}>
        <View {...route} />
      </main>
    </>
  );
}

takeSecret();
render(<App />, document.body);
