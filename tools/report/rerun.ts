/** The command that plays one scenario again, self-approved, on the same candidate and the same terms. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { faultsOfCandidate } from "../../evidence-schema/candidate.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { canonicalJson, sha256 } from "../../evidence-schema/digest.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { parseBundle, rulesOf } from "../../evidence-schema/manifest.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";
import { builtInBundle, bundlePath, findBundle } from "../../platform/bundle-store.ts";
import { commandLine } from "../../platform/command-line.ts";
import { isOfBuiltInContract } from "../contract/named.ts";
import type { Judged } from "../judge/judged.ts";

/** Undefined if the evidence does not say what was run. */
function candidateFlags({ candidate, source, sandboxed }: Verdict): string[] | undefined {
  if (!candidate) return undefined;
  if (candidate.kind === "reference") {
    const faults = faultsOfCandidate(candidate).flatMap((fault) => ["--fault", fault]);
    return sandboxed ? [...faults, "--sandbox"] : faults;
  }
  const confinement = sandboxed || candidate.kind === "url" ? [] : ["--no-sandbox"];
  if (source?.kind !== "git") return [`--${candidate.kind}`, candidate.revision, ...confinement];
  const commit = source.merge ? [source.merge.head, "--merge-into", source.merge.base] : [source.commit];
  return ["--git", source.location, "--commit", ...commit, ...confinement];
}

function contractFlags({ verdict: { bundle: digest = "", candidate }, flags = [] }: Judged): string[] {
  const isNamed = ["--contract", "--bundle", "--terms"].some((flag) => flags.includes(flag));
  if (isNamed || digest === sha256(builtInBundle())) return [];
  const bundle = findBundle(digest);
  const fitsOurReference = bundle !== undefined && isOfBuiltInContract(bundle);
  // Another contract's reference server is in that contract's folder, which the evidence does not name.
  if (candidate?.kind === "reference" && !fitsOurReference) return ["--contract", "CONTRACT_FOLDER"];
  return ["--bundle", bundlePath(digest)];
}

function configurationFlags({ verdict, out = "EVIDENCE", flags = [] }: Judged): string[] {
  const isNamed = ["--config", "--terms"].some((flag) => flags.includes(flag));
  const isDefault = verdict.configuration === sha256(canonicalJson(Configuration.parse({})));
  if (isNamed || isDefault) return [];
  const path = join(out, FILES.configuration);
  return ["--config", existsSync(path) ? path : join("EVIDENCE", FILES.configuration)];
}

function wordsOf(judged: Judged): string[] | undefined {
  const candidate = candidateFlags(judged.verdict);
  if (!candidate) return undefined;
  return ["run", ...candidate, ...(judged.flags ?? []), ...contractFlags(judged), ...configurationFlags(judged)];
}

/** The command that plays every scenario of the bundle again. */
export function rerunOfAll(judged: Judged): string | undefined {
  const words = wordsOf(judged);
  return words && commandLine(...words);
}

/** By scenario, for each that has a rule which did not pass. */
export function reruns(judged: Judged): Record<string, string> {
  const { scenarios, bundle: digest = "" } = judged.verdict;
  const unpassed = scenarios.filter(({ rules }) => rules.some(({ result }) => result !== "pass"));
  const words = unpassed.length > 0 ? wordsOf(judged) : undefined;
  if (!words) return {};

  const bundle = findBundle(digest);
  const suggested = bundle ? rulesOf(parseBundle(bundle).manifest) : [];
  const proposed = suggested.filter(({ status }) => status === "proposed").map(({ id }) => id);
  const commands = unpassed.map(({ id, rules }) => {
    const promoted = rules.filter((rule) => rule.status === "required" && proposed.includes(rule.id));
    return [id, commandLine(...words, "--only", id, ...promoted.flatMap((rule) => ["--require", rule.id]))];
  });
  return Object.fromEntries(commands);
}
