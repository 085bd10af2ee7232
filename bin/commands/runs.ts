import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { RunRef } from "../../evidence-schema/statements.ts";
import { withAdvice } from "../../evidence-schema/verdict.ts";
import { EVIDENCE_ROOT } from "../../platform/places.ts";
import { quote } from "../../platform/shell.ts";
import { clip, count } from "../../reports/text.ts";
import { fetchEvidence } from "../../tools/jobs/jobs.ts";
import { checkWholeLog, keptArchive, type LogHealth, listRuns, type RunSummary } from "../../tools/runs/history.ts";
import { releaseStorage } from "../../tools/runs/release.ts";
import { recordsOf, SERVICE_FLAGS, type ServiceFlags } from "../flags/connection.ts";
import { withFlags } from "../flags/groups.ts";
import { path, positive } from "../flags/values.ts";
import { EXIT, print, printJson, printJsonWithList } from "../output.ts";

const USUALLY_LISTED = 100;

function lines(summary: RunSummary): string[] {
  const { run, state, result, asked, candidate, failed, blocked, storage, keepsStorage } = summary;
  const resolved = candidate?.kind === "git" || candidate?.kind === "release" ? candidate.revision.slice(0, 12) : "";
  const notes = {
    [`pull request ${summary.pull}`]: summary.pull !== null,
    "the day's run": summary.daily,
    "only some scenarios": summary.filtered,
    "self-approved": summary.selfApproved,
    pruned: summary.pruned,
  };
  const what = [
    `${clip(asked, 80)}${asked.includes(resolved) ? "" : ` (${resolved})`}`,
    ...Object.keys(notes).filter((note) => notes[note]),
  ];
  const kept = keepsStorage ? (storage ?? `assay runs fetch ${run} --storage`) : "";
  const details = { failed: failed.join(", "), blocked: blocked.join(", "), storage: kept };
  return [
    `${run}  ${(state === "ended" ? String(result) : state).padEnd(10)}  ${what.join(", ")}`,
    ...Object.entries(details).flatMap(([name, value]) => (value ? [`    ${name}: ${value}`] : [])),
  ];
}

function healthAsJson({ flaws, gaps }: LogHealth): object {
  return { blockers: flaws.map(withAdvice), gaps: gaps.map(({ at, reason }) => ({ at, reason })) };
}

function healthLines({ flaws, gaps }: LogHealth): string[] {
  return [
    ...gaps.map(({ at, reason }) => `The log has a gap, which was accepted at ${at}: ${reason}`),
    ...flaws.map(withAdvice).flatMap(({ code, reason, advice }) => [`${code}: ${reason}`, `  What to do: ${advice}`]),
  ];
}

type Options = ServiceFlags & { json?: boolean; all?: boolean };

async function list(options: Options & { last?: number }): Promise<void> {
  const { json, all, last = json || all ? undefined : USUALLY_LISTED } = options;
  const listing = await listRuns(await recordsOf(options), last);
  if (listing.flaws.length > 0) process.exitCode = EXIT.blocked;
  if (json) return printJsonWithList("runs", listing.runs, healthAsJson(listing));
  let listed = 0;
  for await (const run of listing.runs) {
    print(...lines(run));
    listed += 1;
  }
  const amount = listing.hasEarlier
    ? `The last ${count(listed, "attempt")}; --all lists all`
    : count(listed, "attempt");
  const where = options.controller ? "comes with `assay runs fetch RUN`" : `is in ${keptArchive("RUN")}`;
  print(`${amount}. The evidence of each ${where}.`, ...healthLines(listing));
}

async function check(options: Options): Promise<void> {
  const found = await checkWholeLog(await recordsOf(options));
  if (found.flaws.length > 0) process.exitCode = EXIT.blocked;
  if (options.json) printJson({ entries: found.entries, ...healthAsJson(found) });
  else
    print(`Entries that verify: ${found.entries}. Breaks in the chain: ${found.breaks.length}.`, ...healthLines(found));
}

async function fetchRun(run: string, options: Options & { out?: string; storage?: boolean }): Promise<void> {
  if (!RunRef.shape.run.safeParse(run).success)
    throw new UsageError(`${run} is no run's id. \`assay runs\` lists them.`);
  const { out = join(EVIDENCE_ROOT, run), json } = options;
  const records = await recordsOf(options);
  const storage = options.storage ? await records.storage(run) : undefined;
  const files = [...(await fetchEvidence(records, run, out)).keys()];
  if (storage) {
    writeFileSync(join(out, "storage.tar.gz"), storage);
    files.push("storage.tar.gz");
  }
  if (json) printJson({ run, evidence: out, files });
  else print(`${out} has ${files.join(", ")}.`, `To judge it: assay judge ${quote(out)} --trust OWNER_KEY`);
}

async function release(ids: string[], options: Options): Promise<void> {
  const { all = false } = options;
  const namesRuns = ids.length > 0;
  if (all && namesRuns) throw new UsageError("Name the runs to release, or give --all, but not both.");
  if (!all && !namesRuns) throw new UsageError("Name the runs to release, or give --all.");
  const released = await releaseStorage(await recordsOf(options), all ? "all" : ids);
  print(`Released the storage of ${count(released, "run")}. Their evidence and log entries stay.`);
}

export function define(command: Command): void {
  const runs = withFlags(command, SERVICE_FLAGS)
    .configureHelp({ showGlobalOptions: true })
    .option("--last <N>", `list only so many runs (default: ${USUALLY_LISTED}, and with --json all)`, positive)
    .option("--all", "list every run; with `release`, every run that has ended")
    .option("--json", "print one JSON object")
    .action(list);
  runs
    .command("fetch")
    .description("copy a run's evidence here, with the logs of its server and its build")
    .argument("<RUN>", "an id, as `assay runs` lists them")
    .option("--out <DIR>", "new or empty (default: evidence/RUN)", path)
    .option("--storage", "also the server's files that the run keeps, as storage.tar.gz")
    .action((run, flags) => fetchRun(run, { ...runs.opts(), ...flags }));
  runs
    .command("release")
    .description("remove the server's files that failed and blocked runs keep")
    .argument("[RUN...]", "ids, as `assay runs` lists them")
    .action((ids) => release(ids, runs.opts()));
  runs
    .command("check")
    .description("check every signature and link of the attempt log again")
    .action(() => check(runs.opts()));
}
