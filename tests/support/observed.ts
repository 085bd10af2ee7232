import { join } from "node:path";
import { assay, CHECKOUT } from "./cli.ts";

/** Runs a command. `seen` has the private keys that its own process opened, and "bundle" if it ran one. */
export async function observed(args, { env, ...options } = {}) {
  const NODE_OPTIONS = `--require ${JSON.stringify(join(CHECKOUT, "tests/support/observe.cjs"))}`;
  const ended = await assay(args, { ...options, env: { ...env, NODE_OPTIONS } });
  return { ...ended, seen: [...new Set(ended.stderr.match(/(?<=observed: ).+/g))] };
}
