import { join } from "node:path";
import type { Command } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { RunRef } from "../../evidence-schema/statements.ts";
import { withAdvice } from "../../evidence-schema/verdict.ts";
import { EVIDENCE_ROOT } from "../../platform/places.ts";
import { quote } from "../../platform/shell.ts";
import { clip, count } from "../../reports/text.ts";
import { fetchEvidence } from "../../tools/jobs/jobs.ts";
import { history, keptArchive, type RunSummary } from "../../tools/runs/history.ts";
import { recordsOf, SERVICE_FLAGS, type ServiceFlags } from "../flags/connection.ts";
import { withFlags } from "../flags/groups.ts";
import { path } from "../flags/values.ts";
import { EXIT, print, printJson } from "../output.ts";

function lines({ run, state, result, asked, candidate, selfApproved, failed, blocked, storage }: RunSummary): string[] {
  const resolved = candidate?.kind === "git" || candidate?.kind === "release" ? candidate.revision.slice(0, 12) : "";
  const what = `${clip(asked, 80)}${asked.includes(resolved) ? "" : ` (${resolved})`}${selfApproved ? ", self-approved" : ""}`;
  const details = { failed: failed.join(", "), blocked: blocked.join(", "), storage };
  return [
    `${run}  ${(state === "ended" ? String(result) : state).padEnd(10)}  ${what}`,
    ...Object.entries(details).flatMap(([name, value]) => (value ? [`    ${name}: ${value}`] : [])),
  ];
}

type Options = ServiceFlags & { json?: boolean };

async function list(options: Options): Promise<void> {
  const records = await recordsOf(options);
  const { runs, flaws } = await history(records);
  const blockers = flaws.map(withAdvice);
  if (options.json) printJson({ runs, blockers });
  else {
    const where = options.controller ? "comes with `assay runs fetch RUN`" : `is in ${keptArchive("RUN")}`;
    print(...runs.flatMap(lines), `${count(runs.length, "attempt")}. The evidence of each ${where}.`);
    print(...blockers.flatMap(({ code, reason, advice }) => [`${code}: ${reason}`, `  What to do: ${advice}`]));
  }
  if (flaws.length > 0) process.exitCode = EXIT.blocked;
}

async function fetchRun(run: string, options: Options & { out?: string }): Promise<void> {
  if (!RunRef.shape.run.safeParse(run).success)
    throw new UsageError(`${run} is no run's id. \`assay runs\` lists them.`);
  const { out = join(EVIDENCE_ROOT, run), json } = options;
  const files = [...(await fetchEvidence(await recordsOf(options), run, out)).keys()];
  if (json) printJson({ run, evidence: out, files });
  else print(`${out} has ${files.join(", ")}.`, `To judge it: assay judge ${quote(out)} --trust OWNER_KEY`);
}

async function release(ids: string[], options: Options & { all?: boolean }): Promise<void> {
  const { all = false } = options;
  const namesRuns = ids.length > 0;
  if (all && namesRuns) throw new UsageError("Name the runs to release, or give --all, but not both.");
  if (!all && !namesRuns) throw new UsageError("Name the runs to release, or give --all.");
  const records = await recordsOf(options);
  const { runs } = await history(records);
  for (const id of ids) {
    const state = runs.find(({ run }) => run === id)?.state;
    if (!state) throw new UsageError(`There is no run ${id}. \`assay runs\` lists them.`);
    if (state === "unfinished") throw new UsageError(`The run ${id} has not ended.`);
  }
  const keeps = ({ storage, result }: RunSummary): boolean =>
    options.controller ? result !== "pass" : storage !== null;
  const chosen = runs.filter((each) => keeps(each) && each.state !== "unfinished" && (all || ids.includes(each.run)));
  for (const { run } of chosen) await records.removeStorage(run);
  print(`Released the storage of ${count(chosen.length, "run")}. Their evidence and log entries stay.`);
}

export function define(command: Command): void {
  const runs = withFlags(command, SERVICE_FLAGS)
    .configureHelp({ showGlobalOptions: true })
    .option("--json", "print one JSON object")
    .action(list);
  runs
    .command("fetch")
    .description("copy a run's evidence here, with the logs of its server and its build")
    .argument("<RUN>", "an id, as `assay runs` lists them")
    .option("--out <DIR>", "new or empty (default: evidence/RUN)", path)
    .action((run, flags) => fetchRun(run, { ...runs.opts(), ...flags }));
  runs
    .command("release")
    .description("remove the server's files that failed and blocked runs keep")
    .argument("[RUN...]", "ids, as `assay runs` lists them")
    .option("--all", "every run that has ended")
    .action((ids, flags) => release(ids, { ...runs.opts(), ...flags }));
}
