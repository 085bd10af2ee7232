/** Finds, from a real record, the rules that judge each part of a contract's surface. This runs the bundle's code. */
import { inflate, loadBundle } from "../../contracts/kit/host.ts";
import type { Program } from "../../contracts/kit/program.ts";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import type { Manifest, RuleSpec, ScenarioSpec } from "../../evidence-schema/manifest.ts";
import type { ModelCall, Visit } from "../../evidence-schema/provider.ts";
import type { Entry } from "../../evidence-schema/record.ts";
import type { Surface } from "../../evidence-schema/surface.ts";
import type { Finding } from "../../evidence-schema/verdict.ts";
import type { Coverage, Covered } from "../../reports/coverage.ts";
import { type Recording, readRecordings } from "../qualify/recording.ts";
import { ALTERATIONS, altered } from "./alter.ts";
import { usesIn } from "./exchanges.ts";

interface Credit {
  readonly part: string;
  readonly rule: string;
  readonly by: "reply" | "effect" | "unconfirmed";
}

type Check = (rule: string, entries: readonly Entry[]) => Finding;

/** No schema is checked, so that a rule gets no credit for the form of an answer alone. */
function checkerOf(program: Program, recording: Recording): Check {
  const calls: ModelCall[] = [];
  const visits: Visit[] = [];
  for (const { call, visit } of recording) {
    if (call) calls[call.call] = call;
    if (visit) visits[visit.visit] = visit;
  }
  return (rule, entries) => program.check(rule, { entries, calls, visits, inflate, validate: () => undefined });
}

/** `completes` and the common rules read every reply, and know nothing of what an operation is for. */
function isParticular({ id, common }: RuleSpec): boolean {
  return !common && !id.endsWith("/completes");
}

function creditsIn({ rules }: ScenarioSpec, recording: Recording, program: Program, surface: Surface): Credit[] {
  const entries = recording.map(({ entry }) => entry);
  const check = checkerOf(program, recording);
  const uses = usesIn(entries, surface);
  const judged = rules.filter(isParticular).map((rule) => ({ rule, finding: check(rule.id, entries) }));

  const credits: Credit[] = [];
  for (const [part, answers] of uses) {
    if (answers.size === 0) continue;
    const wrongRecords = ALTERATIONS.map((alteration) =>
      entries.map((entry) => (answers.has(entry.seq) ? altered(entry, alteration) : entry)),
    );
    const judgesReply = (id: string, finding: Finding): boolean => {
      if (finding.result === "fail") return finding.entries.some((seq) => answers.has(seq));
      return finding.result === "pass" && wrongRecords.some((wrong) => check(id, wrong).result === "fail");
    };
    for (const { rule, finding } of judged) {
      if (judgesReply(rule.id, finding)) credits.push({ part, rule: rule.id, by: "reply" });
    }
  }
  for (const { rule, finding } of judged) {
    for (const part of rule.judges ?? []) {
      const isConfirmed = uses.has(part) && finding.result !== "blocked";
      credits.push({ part, rule: rule.id, by: isConfirmed ? "effect" : "unconfirmed" });
    }
  }
  return credits;
}

export function surfaceOf({ name, surface }: Manifest): Surface {
  if (surface) return surface;
  throw new UsageError(`The contract ${name} has no \`surface\`, the list of what its server offers.`);
}

/** The evidence must be of this bundle. */
export async function coverageOf(bundle: Buffer, evidence: Evidence): Promise<Coverage> {
  const { manifest, program } = loadBundle(bundle, sha256(bundle));
  const surface = surfaceOf(manifest);
  const ids = manifest.scenarios.map(({ id }) => id);
  const recordings = await readRecordings(evidence, ids);
  const credits = manifest.scenarios.flatMap((scenario) => {
    const recording = recordings.get(scenario.id);
    return recording ? creditsIn(scenario, recording, program, surface) : [];
  });
  const covered = (name: string): Covered => {
    const rulesBy = (way: Credit["by"]): string[] =>
      credits.flatMap(({ part, rule, by }) => (part === name && by === way ? rule : [])).sort();
    const byReply = rulesBy("reply");
    const byEffect = rulesBy("effect").filter((rule) => !byReply.includes(rule));
    return { name, byReply, byEffect, unconfirmed: rulesBy("unconfirmed"), reason: surface.leftOut?.[name] };
  };
  return {
    operations: surface.operations.map(covered),
    sockets: (surface.sockets ?? []).map(covered),
    fields: (surface.fields ?? []).map(covered),
    unplayed: ids.filter((id) => !recordings.has(id)),
  };
}
