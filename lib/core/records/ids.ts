/** The first letter of an id tells what it names. A group's jobs have its id, and then their index. */
export const isGroupId = (text: string): boolean => /^g[a-z0-9]{20}$/.test(text);
export const isJobId = (text: string): boolean => /^(j[a-z0-9]{20}|g[a-z0-9]{20}-\d{6,7})$/.test(text);
