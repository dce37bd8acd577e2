/** Fills a new emulator from a state folder. It numbers objects' versions anew, so whatever names one is rewritten. */
import { createHash } from 'node:crypto';
import { createReadStream, existsSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { BatchWriteItemCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import {
  DisableRuleCommand,
  EnableRuleCommand,
  EventBridgeClient,
  ListRulesCommand,
} from '@aws-sdk/client-eventbridge';
import { PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import pMap from 'p-map';
import { chunks } from '../../app/collections';
import { PREFIX } from '../../core/bucket/layout';
import { localClientConfig } from '../aws';
import { LocalError } from '../error';
import type { StateFolder } from './folder';
import { type SavedObject, type SavedRow, STATE_BUCKET } from './format';
import { itemOf } from './items';
import { entriesOf, type Snapshot } from './snapshot';

const ROWS_PER_CALL = 25;
const AT_ONCE = { concurrency: 4 };
/** As a record and a manifest write it. */
const VERSION = /(?<="versionId":"|\?versionId=)[^"]+/g;

/** Otherwise each old model would wake the finalizer again. */
async function withoutEvents<T>(emulator: string, work: () => Promise<T>): Promise<T> {
  const bus = new EventBridgeClient(localClientConfig(emulator));
  const { Rules = [] } = await bus.send(new ListRulesCommand({}));
  for (const { Name } of Rules) await bus.send(new DisableRuleCommand({ Name }));
  const result = await work();
  for (const { Name } of Rules) await bus.send(new EnableRuleCommand({ Name }));
  return result;
}

class Restorer {
  private readonly s3: S3Client;
  private readonly versions = new Map<string, string>();

  constructor(
    private readonly folder: StateFolder,
    private readonly emulator: string,
  ) {
    this.s3 = new S3Client({ ...localClientConfig(emulator), requestChecksumCalculation: 'WHEN_REQUIRED' });
  }

  async putObjects(objects: Snapshot['objects']): Promise<Snapshot['objects']> {
    const putAll = (some: Snapshot['objects']) =>
      pMap(some, (versions) => pMap(versions, (one) => this.putObject(one), { concurrency: 1 }), AT_ONCE);
    // Manifests last, since they name the versions of others.
    const isManifest = ([first]: SavedObject[]): boolean => !!first?.key.startsWith(PREFIX.manifests);
    return [
      ...(await putAll(objects.filter((one) => !isManifest(one)))),
      ...(await putAll(objects.filter(isManifest))),
    ];
  }

  async putRows(table: string, saved: readonly SavedRow[]): Promise<SavedRow[]> {
    const client = new DynamoDBClient(localClientConfig(this.emulator));
    const rows = saved.map((row) =>
      typeof row.body === 'string' ? { ...row, body: this.renumbered(row.body) } : row,
    );
    const put = (some: SavedRow[]) =>
      client.send(
        new BatchWriteItemCommand({
          RequestItems: { [table]: some.map((row) => ({ PutRequest: { Item: itemOf(row) } })) },
        }),
      );
    await pMap(chunks(rows, ROWS_PER_CALL), put, AT_ONCE);
    return rows;
  }

  private async putObject(object: SavedObject): Promise<SavedObject> {
    await this.verify(object);
    const sha256 = object.key.startsWith(PREFIX.manifests) ? await this.renumber(object) : object.sha256;
    const file = this.folder.objectFile(sha256);
    const { VersionId: version = '' } = await this.s3.send(
      new PutObjectCommand({
        Bucket: STATE_BUCKET,
        Key: object.key,
        ContentType: object.contentType,
        Body: createReadStream(file),
        ContentLength: statSync(file).size,
      }),
    );
    this.versions.set(object.version, version);
    return { ...object, version, sha256 };
  }

  private async verify({ key, sha256 }: SavedObject): Promise<void> {
    const [file, hash] = [this.folder.objectFile(sha256), createHash('sha256')];
    if (existsSync(file)) for await (const chunk of createReadStream(file)) hash.update(chunk as Buffer);
    if (existsSync(file) && hash.digest('hex') === sha256) return;
    throw new LocalError(
      `${file}, which holds ${key}, is missing or damaged. Restore it, or delete the lines of journal.jsonl that name it.`,
    );
  }

  /** Gives the hash of the manifest's new contents. */
  private async renumber({ sha256 }: SavedObject): Promise<string> {
    const text = await readFile(this.folder.objectFile(sha256), 'utf8');
    return text.includes('?versionId=')
      ? this.folder.saveContents([Buffer.from(this.renumbered(text))])
      : sha256;
  }

  private renumbered(text: string): string {
    return text.replace(VERSION, (version) => this.versions.get(version) ?? version);
  }
}

/** Until its last step the folder is as it was, so a start that is cut off loses nothing. */
export async function restore(
  folder: StateFolder,
  snapshot: Snapshot,
  emulator: string,
  table: string,
): Promise<SavedObject[]> {
  const restorer = new Restorer(folder, emulator);
  const objects = await withoutEvents(emulator, () => restorer.putObjects(snapshot.objects));
  const rows = await restorer.putRows(table, snapshot.rows);
  folder.compact(entriesOf({ ...snapshot, objects, rows }));
  return objects.flat();
}
