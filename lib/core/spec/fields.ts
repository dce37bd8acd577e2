/** The kinds of value that specs are made of. */
import { z } from 'zod';

/** Whether this is a whole number that reading it as JSON or YAML may have changed. */
export const isRounded = (value: unknown): boolean => Number.isInteger(value) && !Number.isSafeInteger(value);

export const text = z
  .string()
  .refine((value) => !value.includes('\0'), 'must not contain a NUL character')
  .refine((value) => !/\p{Cs}/u.test(value), 'must be valid Unicode');
/** YAML also has infinities and NaN, which would turn into null on their way. */
const json = z.json();
export const jsonValue = z.unknown().refine((value) => json.safeParse(value).success, 'must be a JSON value');
export const name = text.min(1);
export const locations = z.array(name).min(1);

/** A relative path that cannot leave the folder or prefix that it is joined to. */
export const relativePathSchema = name
  .max(512)
  .refine(
    (path) => !/[\\\p{Cc}]/u.test(path) && path.split('/').every((part) => !['', '.', '..'].includes(part)),
    'must be a relative path without "..", backslashes or empty parts',
  );

