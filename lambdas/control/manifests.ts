import { type Manifest, manifestSchema, MAX_MANIFEST_READ_BYTES } from '../../lib/core/documents';
import { manifestKey } from '../../lib/core/layout';
import type { Plane } from './ports';
import { readDocument } from './unreadable';

export async function loadManifest(plane: Plane, name: string): Promise<Manifest | undefined> {
  return (await readDocument(plane, manifestKey(name), manifestSchema, MAX_MANIFEST_READ_BYTES))?.value;
}
