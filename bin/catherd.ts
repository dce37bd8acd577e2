#!/usr/bin/env node
import { main } from '../lib/cli/program';
import { processHost } from '../lib/cli/process/host';

// The SDK would tell every user of Node 20 about releases of its own that this bundle does not hold.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

void main(process.argv.slice(2), processHost()).then((exitCode) => {
  process.exitCode = exitCode;
});
