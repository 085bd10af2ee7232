import * as z from "zod";
import { faulty } from "./faults.ts";

export const environment = z
  .object({
    PORT: z.coerce.number(),
    OH_CONVERSATIONS_PATH: z.string(),
    OH_SESSION_API_KEYS_0: z.string().optional(),
    OH_SESSION_API_KEYS_1: z.string().optional(),
    OH_SECRET_KEY: z.string().optional(),
    OH_DEFERRED_INIT: z.stringbool().default(false),
    OH_MAX_CONCURRENT_RUNS: z.coerce.number().default(10),
  })
  .parse(process.env);

function configuredKeys(): string[] {
  const { OH_SESSION_API_KEYS_0: first, OH_SESSION_API_KEYS_1: second } = environment;
  const keys = first === undefined ? [] : [first];
  if (second && !faulty("second-key-refused")) keys.push(second);
  return keys;
}

/** With no keys, the server is open. A dormant server serves nothing until its init. */
export const access = { dormant: environment.OH_DEFERRED_INIT, keys: configuredKeys() };

export function isKey(given: unknown): boolean {
  const matches = (key: string): boolean =>
    given === key || (faulty("key-prefix-is-enough") && String(given).startsWith(key));
  return access.keys.length === 0 || access.keys.some(matches);
}
