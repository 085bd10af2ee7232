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

/** With no keys, the server is open. */
export const access = {
  dormant: environment.OH_DEFERRED_INIT,
  keys: [
    environment.OH_SESSION_API_KEYS_0 ?? [],
    (!faulty("second-key-refused") && environment.OH_SESSION_API_KEYS_1) || [],
  ].flat(),
};

export function isKey(given: unknown): boolean {
  const matches = (key: string): boolean =>
    given === key || (faulty("key-prefix-is-enough") && String(given).startsWith(key));
  return access.keys.length === 0 || access.keys.some(matches);
}
