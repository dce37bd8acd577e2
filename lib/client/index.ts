export { CatherdClient, type LogOptions, type SubmitOptions, type WaitOptions } from './client';
export { CatherdError } from './error';
export type * from './types';
