/** Must run before any schema is made: zod would compile code, which the page's security policy forbids. */
import { z } from 'zod';

z.config({ jitless: true });
