/** The attempt log, folded into one summary for each run. */
import { existsSync } from "node:fs";
import { AttemptLog } from "../controller/state/attempts.ts";
import { RunFolder } from "../controller/state/run-folder.ts";
import type { Cause } from "../evidence-schema/blocked.ts";
import { keyId, parsePublicKey } from "../evidence-schema/keys.ts";
import type { Attempt, AttemptEvent } from "../evidence-schema/statements.ts";
import type { Candidate, Result, Source } from "../evidence-schema/verdict.ts";
import { home } from "./places.ts";

export interface RunSummary {
  readonly run: string;
  readonly startedAt: string;
  readonly asked: string;
  readonly selfApproved: boolean;
  readonly approval: string;
  /** The id of the key that signed its first entry. */
  readonly controller: string;
  readonly candidate: Candidate | null;
  readonly source: Source | null;
  /** `unfinished` is under way, or its controller has died and no other has started since. */
  readonly state: "unfinished" | "ended" | "abandoned";
  readonly result: Result | null;
  readonly failed: readonly string[];
  readonly blocked: readonly string[];
  /** What the controller keeps. */
  readonly evidence: string | null;
  readonly storage: string | null;
}

async function summarise(
  first: Attempt,
  began: Extract<AttemptEvent, { kind: "began" }>,
  all: Attempt[],
): Promise<RunSummary> {
  // Only the controller that began a run can say what became of it.
  const own = all.filter(({ key }) => key === first.key).map(({ event }) => event);
  const bound = own.find((event) => event.kind === "bound");
  const ended = own.find((event) => event.kind === "ended");
  const abandoned = all.some(({ event }) => event.kind === "abandoned");
  const { archive, storage } = new RunFolder(home(), first.run);
  return {
    run: first.run,
    startedAt: first.at,
    asked: began.asked,
    selfApproved: began.selfApproved,
    approval: first.approval,
    controller: await keyId(parsePublicKey(first.key)),
    candidate: bound?.candidate ?? null,
    source: bound?.source ?? null,
    state: ended ? "ended" : abandoned ? "abandoned" : "unfinished",
    result: ended?.result ?? (abandoned ? "blocked" : null),
    failed: ended?.failed ?? [],
    blocked: ended?.blocked ?? [],
    evidence: existsSync(archive) ? archive : null,
    storage: existsSync(storage) ? storage : null,
  };
}

export async function history(): Promise<{ runs: RunSummary[]; flaws: Cause[] }> {
  const { attempts, flaws } = await new AttemptLog(home()).read();
  const byRun = new Map<string, Attempt[]>();
  for (const attempt of attempts) byRun.set(attempt.run, [...(byRun.get(attempt.run) ?? []), attempt]);
  const runs = attempts.flatMap((attempt) =>
    attempt.event.kind === "began" ? [summarise(attempt, attempt.event, byRun.get(attempt.run) ?? [])] : [],
  );
  return { runs: await Promise.all(runs), flaws };
}
