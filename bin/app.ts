import { App, Stack } from 'aws-cdk-lib';
import { Catherd } from '../lib/constructs/catherd';
import { addLocalPlane } from '../lib/constructs/local-stack';
import { STACK_NAME } from '../lib/core/deployment/stack-outputs';

const app = new App();

if (app.node.tryGetContext('local') === 'true') {
  addLocalPlane(app);
} else {
  // Set props here: docs/deploying.md lists them.
  new Catherd(new Stack(app, STACK_NAME), 'Plane', {});
}
