/** The flags of the commands that start or build a candidate, and the request that they stand for. */
import { Command, Option } from "@commander-js/extra-typings";
import { withReference } from "../../tools/contract/faults.ts";
import { unusedContractWarning } from "../../tools/contract/named.ts";
import type { RunRequest } from "../../tools/run/request.ts";
import { isSandboxed, readTerms } from "../../tools/run/terms.ts";
import { uncommittedWarning } from "../../tools/run/uncommitted.ts";
import { warn } from "../output.ts";
import { APPROVAL_FLAGS, CONFIG_FLAG } from "./approval.ts";
import { CANDIDATE_FLAGS, candidateOf } from "./candidate.ts";
import { CONTRACT_FLAGS, ONLY_FLAG, REQUIRE_FLAG } from "./contract.ts";
import { type FlagsOf, withFlags } from "./groups.ts";
import { path, positive, shard } from "./values.ts";

export const JOBS_FLAG = new Command().option(
  "--jobs <N>",
  "run at most this many servers at once (default: one for each core, up to 4)",
  positive,
);

const TERMS_FLAG = new Command().addOption(
  new Option("--terms <URL_OR_FILE>", "use the bundle, configuration and required rules of a red check or an approval")
    .argParser(path)
    .conflicts(["approval", "config"]),
);

export const BUILD_FLAGS = withFlags(
  new Command().option("--json", "print one JSON object"),
  ONLY_FLAG,
  CONFIG_FLAG,
  TERMS_FLAG,
  CANDIDATE_FLAGS,
  CONTRACT_FLAGS,
  APPROVAL_FLAGS,
);

export const RUN_FLAGS = withFlags(new Command(), BUILD_FLAGS, REQUIRE_FLAG, JOBS_FLAG)
  .option("--shard <I/N>", "play only part I of N, to share a run among machines; `assay judge` joins the parts", shard)
  .option("--out <DIR>", "the evidence folder, new or empty (default: evidence/RUN_ID)", path);
export type RunFlags = FlagsOf<typeof RUN_FLAGS>;

export async function requestOf(flags: RunFlags): Promise<Omit<RunRequest, "say" | "interrupt">> {
  const named = candidateOf(flags);
  const sandboxed = isSandboxed(named, flags);
  const terms = await readTerms(flags, sandboxed, warn);
  const candidate = await withReference(named, flags, terms.bundle);
  for (const warning of [unusedContractWarning(flags), await uncommittedWarning(candidate)]) {
    if (warning) warn(warning);
  }
  const { only, shard, jobs, out, providerListen, providerUrl } = flags;
  return { ...terms, candidate, sandboxed, only, shard, jobs, out, providerListen, providerUrl };
}

/** The flags that shaped the run, and that its evidence does not give back. */
export function unrecordedFlags(flags: RunFlags): string[] {
  const { contract, bundle, config, terms, mount = [], providerUrl, providerListen: listen } = flags;
  const values: [string, string | undefined][] = [
    ["--contract", contract],
    ["--bundle", bundle],
    ["--config", config],
    ["--terms", terms],
    ...mount.map((each): [string, string] => ["--mount", each]),
    ["--provider-url", providerUrl],
    ["--provider-listen", listen && `${listen.host}:${listen.port}`],
  ];
  const words = values.flatMap(([flag, value]) => (value === undefined ? [] : [flag, value]));
  return flags.latestDependencies ? ["--latest-dependencies", ...words] : words;
}
