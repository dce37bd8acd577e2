import { World } from '../simulation/world';
import { portContract } from './ports';

portContract({
  run(use) {
    const world = new World({ functions: false });
    return world.call((ports) => use(ports, async () => world.queues.lone.receive(1)));
  },
});
