/** Reads the terms of a run from the files that its caller names. */
import { UsageError } from "../../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { checkSettings } from "../../evidence-schema/settings.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { readApproval, readPublicKey } from "../../platform/inputs.ts";
import { type ContractPaths, namedBundle } from "../contract/named.ts";
import type { Warn } from "../contract/recognise.ts";
import { approvedTerms } from "./approval.ts";
import { reproduce } from "./reproduce.ts";
import type { RequestedTerms, RunRequest } from "./request.ts";
import { scenariosFor } from "./selection.ts";

/** Each is the value of the flag with its name. */
interface Named extends ContractPaths, Pick<RunRequest, "only" | "shard"> {
  readonly approval?: string | undefined;
  readonly trust?: string | undefined;
  readonly keys?: string | undefined;
  readonly config?: string | undefined;
  readonly terms?: string | undefined;
  readonly require?: readonly string[] | undefined;
  readonly tree?: string | undefined;
  readonly sandbox?: boolean | undefined;
}

/** The reference server is assay's own code, so a self-approved run of it needs no sandbox and no flag. */
export function isSandboxed({ kind }: CandidateSpec, { sandbox, approval }: Named): boolean {
  if (kind === "url") return false;
  if (sandbox !== undefined) return sandbox;
  return kind !== "reference" || approval !== undefined;
}

function checkApprovalFlags(named: Named): void {
  const needed = ["approval", "trust", "keys"] as const;
  const missing = needed.filter((flag) => named[flag] === undefined);
  const hasSomeButNotAll = missing.length > 0 && missing.length < needed.length;
  if (hasSomeButNotAll) throw new UsageError(`An approved run also needs --${missing.join(" and --")}.`);
  if (named.approval && named.require)
    throw new UsageError("--require is for self-approved runs. Use `assay approve --require`.");
  if (named.approval && named.tree) throw new UsageError("--tree is for self-approved runs. Commit, and use --git.");
  if (named.approval && named.sandbox === false) throw new UsageError("--no-sandbox is for self-approved runs.");
}

/** The YAML parser is loaded only when there is a file. */
async function namedConfiguration(path: string | undefined): Promise<Configuration | undefined> {
  if (path === undefined) return undefined;
  const { readConfiguration } = await import("../../platform/configuration-file.ts");
  return readConfiguration(path);
}

async function selfApprovedTerms({ terms, require }: Named, given: Partial<RequestedTerms>): Promise<RequestedTerms> {
  if (terms) {
    const { bundle, configuration, statuses } = await reproduce(terms, given.bundle);
    return { bundle, configuration, approver: { kind: "self", statuses, require } };
  }
  const { bundle = builtInBundle(), configuration = Configuration.parse({}) } = given;
  return { bundle, configuration, approver: { kind: "self", require } };
}

export async function readTerms(named: Named, sandboxed: boolean, warn?: Warn): Promise<RequestedTerms> {
  checkApprovalFlags(named);
  const given = { configuration: await namedConfiguration(named.config), bundle: await namedBundle(named, warn) };
  if (named.approval && named.trust && named.keys) {
    const owner = await readPublicKey(named.trust);
    const approval = await readApproval(named.approval, [owner]);
    return approvedTerms({ kind: "owner", approval, owner, keys: named.keys }, given);
  }
  const terms = await selfApprovedTerms(named, given);
  const { manifest, scenarios } = scenariosFor({ ...named, bundle: terms.bundle, sandboxed });
  checkSettings(terms.configuration, manifest, scenarios);
  return terms;
}
