/** What a failure points to: the log, and the command that plays just that scenario again, self-approved, on the same terms. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { canonicalJson, sha256 } from "../../evidence-schema/digest.ts";
import { FILES, SHARD_FOLDERS } from "../../evidence-schema/files.ts";
import { parseBundle, rulesOf } from "../../evidence-schema/manifest.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";
import { builtInBundle, findBundle, stored } from "../../platform/bundle-store.ts";
import { quote } from "../../platform/shell.ts";
import type { Judged } from "../run/run.ts";

/** As it was typed, where that shows: in a checkout, there is no `assay` on the PATH. */
export function commandLine(...words: string[]): string {
  return [...(process.env.npm_execpath ? ["npx"] : []), "assay", ...words].map(quote).join(" ");
}

function candidateFlags({ candidate, source, sandboxed }: Verdict): string[] | undefined {
  const bare = sandboxed || candidate?.kind === "url" ? [] : ["--no-sandbox"];
  if (source?.kind === "git") {
    const { head, base } = source.merge ?? { head: source.commit };
    return ["--git", source.location, "--commit", head, ...(base ? ["--merge-into", base] : []), ...bare];
  }
  if (candidate?.kind !== "reference") return candidate && [`--${candidate.kind}`, candidate.revision, ...bare];
  const faults = /^with (.+)/.exec(candidate.revision)?.[1]?.split(", ") ?? [];
  return [...faults.flatMap((fault) => ["--fault", fault]), ...(sandboxed ? ["--sandbox"] : [])];
}

export function reruns({ verdict, out = "EVIDENCE", flags = [] }: Judged): Record<string, string> {
  const { bundle = "", configuration, scenarios } = verdict;
  const [candidate, unwell] = [
    candidateFlags(verdict),
    scenarios.filter(({ rules }) => rules.some(({ result }) => result !== "pass")),
  ];
  if (!candidate || unwell.length === 0) return {};

  const has = (...names: string[]): boolean => names.some((name) => flags.includes(name));
  const usualBundle = bundle === sha256(builtInBundle()) || has("--contract", "--bundle", "--terms");
  const usualSettings = configuration === sha256(canonicalJson(Configuration.parse({}))) || has("--config", "--terms");
  const settings = join(existsSync(join(out, FILES.configuration)) ? out : "EVIDENCE", FILES.configuration);
  const bytes = findBundle(bundle);
  // Another contract's reference server is in its folder, which the evidence does not name.
  const [name, own] = [bytes, builtInBundle()].map((each) => each && parseBundle(each).manifest.name);
  const contract =
    verdict.candidate?.kind === "reference" && name !== own
      ? ["--contract", "CONTRACT_FOLDER"]
      : ["--bundle", stored(bundle)];
  const terms = [...flags, ...(usualBundle ? [] : contract), ...(usualSettings ? [] : ["--config", settings])];
  const proposed = (bytes ? rulesOf(parseBundle(bytes).manifest) : []).filter(({ status }) => status === "proposed");
  return Object.fromEntries(
    unwell.map(({ id, rules }) => {
      const promoted = rules.filter(
        (rule) => rule.status === "required" && proposed.some((each) => each.id === rule.id),
      );
      const required = promoted.flatMap((rule) => ["--require", rule.id]);
      return [id, commandLine("run", ...candidate, ...terms, "--only", id, ...required)];
    }),
  );
}

export function logOf({ verdict, evidence, out }: Judged): string | undefined {
  const worst = verdict.shards?.findIndex(({ result }) => result !== "pass");
  const folder = worst === undefined ? "" : (SHARD_FOLDERS[Math.max(worst, 0)] ?? "");
  const name = [FILES.log, FILES.buildLog].map((each) => join(folder, each)).find((each) => evidence?.has(each));
  return out && name && (existsSync(join(out, name)) ? join(out, name) : `${name} in ${out}`);
}
