/** Between DynamoDB's items and saved rows. The table has only strings and numbers. */
import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import type { SavedRow } from './format';

type Item = Record<string, AttributeValue>;

export const rowOf = (item: Item): SavedRow =>
  Object.fromEntries(Object.entries(item).map(([name, { S, N }]) => [name, S ?? Number(N)])) as SavedRow;

export const itemOf = (row: SavedRow): Item =>
  Object.fromEntries(
    Object.entries(row).map(([name, value]) => [
      name,
      typeof value === 'string' ? { S: value } : { N: String(value) },
    ]),
  );
