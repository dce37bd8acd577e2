import { type Manifest, manifestSchema, MAX_MANIFEST_READ_BYTES } from '../../core/bucket/documents';
import { manifestKey } from '../../core/bucket/layout';
import type { Ports } from '../ports';
import { readDocument } from './unreadable';

export async function loadManifest(ports: Ports, name: string): Promise<Manifest | undefined> {
  return (await readDocument(ports, manifestKey(name), manifestSchema, MAX_MANIFEST_READ_BYTES))?.value;
}
