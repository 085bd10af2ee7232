/** Seeded small changes to statements that the contract reaches in the real server. How many does a rule catch? */
import { sha256 } from "../evidence-schema/digest.ts";
import { parseBundle, rulesOf } from "../evidence-schema/manifest.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import { builtInBundle } from "../platform/bundle-store.ts";
import { row } from "./bench.ts";
import { InstallCopy, type Statement } from "./install-copy.ts";
import { type Outcome, type Play, search } from "./mutant-search.ts";
import { measureReach, reportReach } from "./reach.ts";

const GROUP_SIZE = 5;

function rulesWith(wanted: string, { scenarios }: Verdict): string[] {
  return scenarios.flatMap(({ rules }) => rules).flatMap(({ id, result }) => (result === wanted ? id : []));
}

function playerOf(copy: InstallCopy, unchanged: Verdict): Play<Statement> {
  const races = rulesOf(parseBundle(builtInBundle()).manifest).flatMap(({ id, race }) => (race ? id : []));
  const held = rulesWith("pass", unchanged).filter((id) => !races.includes(id));
  return async (mutants, scenarios = []) => {
    console.error(
      `Playing ${scenarios.join(", ") || "the whole contract"} with ${mutants.map(({ id }) => id).join(", ")}`,
    );
    copy.mutate(mutants);
    const verdict = await copy.play(["--bail", ...scenarios.flatMap((id) => ["--only", id])]);
    const rules = rulesWith("fail", verdict).filter((id) => held.includes(id));
    if (rules.length > 0) return { kind: "fails", rules };
    return verdict.result === "pass"
      ? { kind: "as before" }
      : { kind: "blocked", code: verdict.blockers[0]?.code ?? "bailed" };
  };
}

function describe(outcome: Outcome): string {
  if (outcome.kind === "fails") return `caught by ${outcome.rules[0]}`;
  return outcome.kind === "blocked" ? `blocks the run: ${outcome.code}` : "SURVIVES";
}

export async function mutants(seed: string, count: number): Promise<void> {
  const copy = await InstallCopy.make();
  const reach = await measureReach(copy);
  reportReach(reach);
  const rankOf = ({ id }: Statement): string => sha256(`${seed} ${id}`);
  const mutable = [...reach.reached].filter(({ change }) => change !== null);
  const chosen = mutable.sort((a, b) => (rankOf(a) < rankOf(b) ? -1 : 1)).slice(0, count);

  const play = playerOf(copy, reach.verdict);
  const outcomes: Outcome[] = [];
  for (let from = 0; from < chosen.length; from += GROUP_SIZE) {
    for (const [{ id, change, text }, outcome] of await search(chosen.slice(from, from + GROUP_SIZE), play)) {
      row(`${id}: ${change} \`${text.replaceAll("|", "\\|")}\``, describe(outcome));
      outcomes.push(outcome);
    }
  }
  const countOf = (wanted: Outcome["kind"]): number => outcomes.filter(({ kind }) => kind === wanted).length;
  const figure = `${countOf("fails")} caught, ${countOf("blocked")} block the run, ${countOf("as before")} survive`;
  row(`${chosen.length} mutants of the seed ${seed}, among ${mutable.length}`, figure);
}
