#!/usr/bin/env node
import { main } from '../lib/cli/program';
import { processHost } from '../lib/cli/support/host';

void main(process.argv.slice(2), processHost()).then((exitCode) => {
  process.exitCode = exitCode;
});
