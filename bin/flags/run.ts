/** What `run` and `prepare` share: their flags, and the way from those to a verdict. */

import type { Command } from "commander";
import { UsageError } from "../../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { checkSettings } from "../../evidence-schema/settings.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { readApproval, readPublicKey } from "../../platform/inputs.ts";
import { Progress } from "../../reports/progress.ts";
import { type Authority, type Selection, selfApprove, underApproval } from "../../tools/run/approval.ts";
import { reproduce } from "../../tools/run/reproduce.ts";
import { type RunRequest, run } from "../../tools/run/run.ts";
import { judgeAgain, showVerdict } from "../output.ts";
import { type CandidateOptions, candidateOf, candidateOptions, withReference } from "./candidate.ts";
import { contractOption, namedBundle } from "./contract.ts";
import {
  type ApprovalOptions,
  approvalOptions,
  nonEmpty,
  positive,
  shard,
  type VerdictOptions,
  verdictOptions,
} from "./values.ts";

export type ConductOptions = CandidateOptions &
  ApprovalOptions &
  VerdictOptions & {
    readonly daily?: boolean;
    readonly terms?: string;
    readonly jobs?: number;
    readonly shard?: Selection["shard"];
  };

/** The candidate, and the terms on which it runs. */
export function termsOptions(command: Command): Command {
  const terms = command.createOption(
    "--terms <URL_OR_FILE>",
    "the bundle, configuration and required rules of a red check, or of an approval",
  );
  return approvalOptions(
    candidateOptions(
      command.optionsGroup("Contract (without one, the Agent Server's):").addOption(contractOption(command)),
    ),
  ).addOption(terms.argParser(nonEmpty).conflicts(["approval", "config"]));
}

export function conductOptions(command: Command): Command {
  return verdictOptions(termsOptions(command), "the evidence folder, new or empty (default: evidence/RUN_ID)")
    .option("--jobs <N>", "run at most this many servers at once (default: one for each core, up to 4)", positive)
    .option("--shard <I/N>", "play only this part of the scenarios; `assay judge` joins the parts", shard);
}

export async function authorityOf(options: ConductOptions, sandboxed: boolean): Promise<Authority> {
  const { approval, trust, keys, config, only } = options;
  const missing = (["approval", "trust", "keys"] as const).filter((flag) => !options[flag]);
  if (missing.length % 3 !== 0) throw new UsageError(`An approved run also needs --${missing.join(" and --")}.`);
  if (approval && options.require)
    throw new UsageError("--require is for self-approved runs. Use `assay approve --require`.");
  if (approval && options.sandbox === false) throw new UsageError("--no-sandbox is for self-approved runs.");

  const configuration = config
    ? await (await import("../../platform/configuration-file.ts")).readConfiguration(config)
    : undefined;
  const bundle = await namedBundle(options);
  if (!approval || !trust || !keys) {
    const selection = { ...options, sandboxed };
    const authority = options.terms
      ? await reproduce(options.terms, selection, bundle)
      : await selfApprove(bundle ?? builtInBundle(), configuration ?? Configuration.parse({}), selection);
    checkSettings(authority.configuration, authority.manifest, authority.scenarios);
    return authority;
  }
  const owner = await readPublicKey(trust);
  return underApproval({
    approval: await readApproval(approval, [owner]),
    owner,
    keys,
    bundle,
    configuration,
    only,
    shard: options.shard,
    sandboxed,
  });
}

/** The reference server is assay's own code, so a self-approved run of it needs no sandbox and no flag. */
function isSandboxed({ kind }: CandidateSpec, { sandbox, approval }: ConductOptions): boolean {
  return kind !== "url" && (sandbox ?? (kind !== "reference" || approval !== undefined));
}

/** The flags that shaped the run, and that its evidence does not give back. */
export function unrecorded(options: ConductOptions): string[] {
  const { contract, bundle, config, terms, mount, providerUrl, providerListen: listen } = options;
  const provider = { "provider-url": providerUrl, "provider-listen": listen && `${listen.host}:${listen.port}` };
  const given = Object.entries({ contract, bundle, config, terms, mount, ...provider });
  const words = given.flatMap(([flag, values]) => [values ?? []].flat().flatMap((value) => [`--${flag}`, value]));
  return options.latestDependencies ? ["--latest-dependencies", ...words] : words;
}

export async function conductRun(
  options: ConductOptions,
  interrupt: AbortSignal,
  remote?: (say: RunRequest["say"]) => RunRequest["remote"],
): Promise<void> {
  const { out, providerListen, providerUrl, keys, trust, json, daily, jobs } = options;
  const named = candidateOf(options);
  const sandboxed = isSandboxed(named, options);
  const authority = await authorityOf(options, sandboxed);
  const candidate = await withReference(named, options, authority.bundle);
  const progress = new Progress(process.stderr);
  const { say } = progress;
  const places = { out, providerListen, providerUrl, secret: keys ? [keys] : [] };
  const request = { authority, candidate, sandboxed, daily, jobs, ...places, say, interrupt };
  const judged = await run({ ...request, remote: remote?.(say) }).finally(() => progress.stop());
  const owners = trust ? [trust] : [];
  await showVerdict(
    { ...judged, flags: unrecorded(options) },
    { json, trust: owners, again: judgeAgain(judged, owners) },
  );
}
