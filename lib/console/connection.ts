/** Whether the page is in touch with the plane. That is said once, however many reads it holds up. */
import { useEffect, useState } from 'preact/hooks';
import { CatherdError } from '../client/core/error';
import { isTransient } from '../client/core/retry';

const SILENCE_MS = 5000;

export interface Connection {
  /** Why reads fail. */
  readonly outage?: Error;
  /** A request has waited for some seconds, and none has been answered meanwhile. */
  readonly isSilent: boolean;
  /** When the plane last answered before the outage or the silence. */
  readonly answeredAt?: string;
}

const outages = new Set<{ error: Error }>();
const listeners = new Set<() => void>();
let isSilent = false;
let answers = 0;
let answeredAt: string | undefined;

const announce = (): void => listeners.forEach((listener) => listener());

/** It says nothing about what was asked for: any other request could have failed in the same way. */
export const isOutage = (error: unknown): boolean =>
  error instanceof CatherdError &&
  (error.status === undefined || isTransient(error.status) || [401, 403].includes(error.status));

/** Keeps the notice up until the function that it returns is called. */
export function reportOutage(error: Error): () => void {
  const outage = { error };
  outages.add(outage);
  announce();
  return () => {
    outages.delete(outage);
    announce();
  };
}

/** Notes whether and when the plane answers a request. */
export async function watched<T extends { status: number }>(reply: Promise<T>): Promise<T> {
  const answersBefore = answers;
  const timer = setTimeout(() => {
    isSilent ||= answers === answersBefore;
    announce();
  }, SILENCE_MS);
  const answer = await reply.finally(() => clearTimeout(timer));
  if (isTransient(answer.status)) return answer;
  answers++;
  if (answer.status < 300) answeredAt = new Date().toISOString();
  if (isSilent) {
    isSilent = false;
    announce();
  }
  return answer;
}

export function useConnection(): Connection {
  const [, redraw] = useState({});
  useEffect(() => {
    const listener = (): void => redraw({});
    listeners.add(listener);
    listener();
    return () => void listeners.delete(listener);
  }, []);
  return { outage: [...outages].at(-1)?.error, isSilent, answeredAt };
}
