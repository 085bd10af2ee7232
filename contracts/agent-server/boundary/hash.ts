/** The seed is fixed, so that a server gets the same probes in every run. */
const SEED = 1;

/** The hash FNV-1a, of 32 bits. */
export function hashOf(text: string): number {
  return [...text].reduce((hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 0x01000193) >>> 0, SEED);
}
