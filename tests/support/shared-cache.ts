/** The real server and its clients take minutes to build, so the tests that only use those builds share them. */
import { join } from "node:path";
import { CHECKOUT } from "./cli.ts";

/** `npm ci` empties it. */
export const SHARED_CACHE = join(CHECKOUT, "node_modules/.cache/assay-tests");

/** For all commands of the test file that calls it. */
export function useSharedCache() {
  process.env.ASSAY_CACHE = SHARED_CACHE;
}
