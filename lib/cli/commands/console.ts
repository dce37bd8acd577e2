import { once } from 'node:events';
import { groupPageSchema } from '../../core/api/schemas';
import { Attachment } from '../console/attachment';
import { openBrowser } from '../console/browser';
import { exampleCommand } from '../console/example-command';
import { startConsole } from '../console/server';
import type { Cli } from '../context';
import { withInfoFile } from '../process/info-file';
import { withScratch } from '../process/scratch';

export const webConsole = (cli: Cli, options: { info?: string; open: boolean }): Promise<void> =>
  withInfoFile(options.info, (publish) =>
    withScratch(async (scratch) => {
      const signal = cli.host.interrupted;
      const { transport, target } = await cli.connectOrStart();
      // A wrong URL or a missing login is better said here than in a browser.
      await transport.request(groupPageSchema, 'GET', '/v1/groups', { query: { limit: 1 } });
      const plane = await Attachment.to(cli, target);
      const server = await startConsole(plane, {
        'GET /example-command': () => exampleCommand(plane.target, cli.host.env, scratch),
        'POST /plane/start': () => plane.start().then(() => ({})),
      });
      try {
        const { url } = server;
        await publish({ url });
        cli.host.hideOutput?.();
        cli.report({ url }, [url]);
        cli.note('The console is ready. Whoever has this URL on this machine acts as you. Ctrl-C stops it.');
        if (options.open) openBrowser(url, scratch);
        if (!signal.aborted) await once(signal, 'abort');
      } finally {
        await server.close();
        await plane.close();
      }
    }),
  );
