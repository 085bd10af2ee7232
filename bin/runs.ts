import type { Command } from "commander";
import { RunFolder } from "../controller/state/run-folder.ts";
import { UsageError } from "../evidence-schema/blocked.ts";
import { withAdvice } from "../evidence-schema/verdict.ts";
import { clip, count } from "../reports/text.ts";
import { history, type RunSummary } from "../runner/history.ts";
import { home } from "../runner/places.ts";
import { EXIT, print, printJson } from "./output.ts";

function lines({ run, state, result, asked, candidate, selfApproved, failed, blocked, storage }: RunSummary): string[] {
  const resolved = candidate?.kind === "git" || candidate?.kind === "release" ? candidate.revision.slice(0, 12) : "";
  const what = `${clip(asked, 80)}${asked.includes(resolved) ? "" : ` (${resolved})`}${selfApproved ? ", self-approved" : ""}`;
  const details = { failed: failed.join(", "), blocked: blocked.join(", "), storage };
  return [
    `${run}  ${(state === "ended" ? String(result) : state).padEnd(10)}  ${what}`,
    ...Object.entries(details).flatMap(([name, value]) => (value ? [`    ${name}: ${value}`] : [])),
  ];
}

async function list({ json }: { json?: boolean }): Promise<void> {
  const { runs, flaws } = await history();
  const blockers = flaws.map(withAdvice);
  if (json) printJson({ runs, blockers });
  else {
    print(
      ...runs.flatMap(lines),
      `${count(runs.length, "attempt")}. The evidence of each is in ${new RunFolder(home(), "RUN").archive}.`,
    );
    print(...blockers.flatMap(({ code, reason, advice }) => [`${code}: ${reason}`, `  What to do: ${advice}`]));
  }
  if (flaws.length > 0) process.exitCode = EXIT.blocked;
}

async function release(ids: string[], { all = false }: { all?: boolean }): Promise<void> {
  if (all === ids.length > 0) throw new UsageError("Name the runs to release, or give --all.");
  const { runs } = await history();
  for (const id of ids) {
    const state = runs.find(({ run }) => run === id)?.state;
    if (!state) throw new UsageError(`There is no run ${id}. \`assay runs\` lists them.`);
    if (state === "unfinished") throw new UsageError(`The run ${id} has not ended.`);
  }
  const chosen = runs.filter(
    ({ run, state, storage }) => storage && state !== "unfinished" && (all || ids.includes(run)),
  );
  for (const { run } of chosen) await new RunFolder(home(), run).release();
  print(`Released the storage of ${count(chosen.length, "run")}. Their evidence and log entries stay.`);
}

export function define(command: Command): void {
  command.option("--json", "print them as one JSON object").action(list);
  command
    .command("release")
    .description("remove the storage that failed and blocked runs keep")
    .argument("[RUN...]", "ids, as `assay runs` lists them")
    .option("--all", "every run that has ended")
    .action(release);
}
