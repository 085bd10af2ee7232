/** Seeded small changes to statements that the contract reaches in the real server. How many does a rule catch? */
import { sha256 } from "../evidence-schema/digest.ts";
import { type Manifest, parseBundle, rulesOf } from "../evidence-schema/manifest.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import { builtInBundle } from "../platform/bundle-store.ts";
import { row } from "./bench.ts";
import { InstallCopy, type Statement } from "./install-copy.ts";
import { type Outcome, type Play, search } from "./mutant-search.ts";
import { measureReach, reportReach } from "./reach.ts";
import type { Trace } from "./trace.ts";

/** How many scenarios a mutant meets in its first try. */
const FIRST_SCENARIOS = 16;
/** How many of the mutants that outlast their first try share a server. */
const GROUP_SIZE = 50;

function rulesWith(wanted: string, { scenarios }: Verdict): string[] {
  return scenarios.flatMap(({ rules }) => rules).flatMap(({ id, result }) => (result === wanted ? id : []));
}

/** `held` are the rules that hold with no mutant. */
function playerOf(copy: InstallCopy, held: ReadonlySet<string>): Play<Statement> {
  return async (mutants, scenarios) => {
    console.error(`Playing ${scenarios?.join(", ") ?? "all"} with ${mutants.map(({ id }) => id).join(", ")}`);
    copy.mutate(mutants);
    // A whole run goes on after a failure, since it can show the failures of several mutants.
    const verdict = await copy.play(scenarios ? ["--bail", "--jobs", "1", "--only", scenarios.join()] : []);
    const rules = rulesWith("fail", verdict).filter((id) => held.has(id));
    if (rules.length > 0) return { kind: "fails", rules };
    return verdict.result === "pass"
      ? { kind: "as before" }
      : { kind: "blocked", code: verdict.blockers[0]?.code ?? "bailed" };
  };
}

/** The scenarios that most likely run the statement. They have one profile, so that they need one server. */
function firstScenariosOf(statement: Statement, trace: Trace, { scenarios }: Manifest): string[] {
  const near = trace.scenariosNear(statement).flatMap((id) => scenarios.filter((scenario) => scenario.id === id));
  // No scenario is near a statement that runs only while the server starts.
  const likely = near.length > 0 ? near : scenarios;
  const together = likely.filter(({ profile }) => profile === likely[0]?.profile);
  return together.slice(0, FIRST_SCENARIOS).map(({ id }) => id);
}

function describe(outcome: Outcome): string {
  if (outcome.kind === "fails") return `caught by ${outcome.rules[0]}`;
  return outcome.kind === "blocked" ? `blocks the run: ${outcome.code}` : "SURVIVES";
}

export async function mutants(seed: string, count: number): Promise<void> {
  const { manifest } = parseBundle(builtInBundle());
  const copy = await InstallCopy.make();
  const reach = await measureReach(copy);
  reportReach(reach);
  const rankOf = ({ id }: Statement): string => sha256(`${seed} ${id}`);
  const mutable = [...reach.reached].filter(({ change }) => change !== null);
  const chosen = mutable.sort((a, b) => (rankOf(a) < rankOf(b) ? -1 : 1)).slice(0, count);
  const races = rulesOf(manifest).flatMap(({ id, race }) => (race ? id : []));
  const held = new Set(rulesWith("pass", reach.verdict).filter((id) => !races.includes(id)));

  const outcomes = new Map<Statement, Outcome>();
  const settle = (mutant: Statement, outcome: Outcome): void => {
    row(`${mutant.id}: ${mutant.change} \`${mutant.text.replaceAll("|", "\\|")}\``, describe(outcome));
    outcomes.set(mutant, outcome);
  };

  // A first try takes one core, so two run side by side.
  const untried = [...chosen];
  const tryEachAlone = async (own: InstallCopy): Promise<void> => {
    for (let mutant = untried.shift(); mutant; mutant = untried.shift()) {
      const outcome = await playerOf(own, held)([mutant], firstScenariosOf(mutant, reach.trace, manifest));
      const stopsServer = outcome.kind === "blocked" && outcome.code === "start-failed";
      if (outcome.kind === "fails" || stopsServer) settle(mutant, outcome);
    }
  };
  await Promise.all([copy, await InstallCopy.make()].map(tryEachAlone));

  const rest = chosen.filter((mutant) => !outcomes.has(mutant));
  for (let from = 0; from < rest.length; from += GROUP_SIZE) {
    const found = await search(rest.slice(from, from + GROUP_SIZE), playerOf(copy, held));
    for (const [mutant, outcome] of found) settle(mutant, outcome);
  }
  const countOf = (wanted: Outcome["kind"]): number =>
    [...outcomes.values()].filter(({ kind }) => kind === wanted).length;
  const figure = `${countOf("fails")} caught, ${countOf("blocked")} block the run, ${countOf("as before")} survive`;
  row(`${chosen.length} mutants of the seed ${seed}, among ${mutable.length}`, figure);
}
