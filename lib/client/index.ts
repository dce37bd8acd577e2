export {
  CatherdClient,
  type LogOptions,
  type SubmitOptions,
  type UploadOptions,
  type WaitOptions,
} from './client';
export { CatherdError } from './error';
export type * from './types';
