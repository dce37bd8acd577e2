/** Schemas for text that a job wrote. It goes into records of limited size, so it is cleaned and cut on the way in. */
import { z } from 'zod';

/** Control characters other than line breaks and tabs, and halves of surrogate pairs. JSON needs six bytes for each. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|\p{Cs}/gu;

export const isPrintable = (text: string): boolean => text.search(UNPRINTABLE) === -1;

/** Any string, made printable and cut to `length` characters. */
export const clippedText = (length: number) =>
  z.string().transform((text) => text.slice(0, length).replace(UNPRINTABLE, '\uFFFD'));

/** The first `length` items that fit the schema. One bad item does not cost the others. */
export const usableItems = <Item>(item: z.ZodType<Item>, length: number) =>
  z
    .array(z.unknown())
    .transform((items) => items.slice(0, length).flatMap((one) => item.safeParse(one).data ?? []))
    .catch([]);
