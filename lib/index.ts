export * from './client';
export { Catherd } from './constructs/catherd';
export type * from './constructs/props';
