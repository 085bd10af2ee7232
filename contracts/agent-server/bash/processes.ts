/** Shows whether a command's child process has ended. */
import { edit, equal, type Rule, rule, type Severity, type Stage } from "../../kit/index.ts";
import { printedLines, runLines } from "../file/shell.ts";

/** How long a process gets to end after it should have been signalled. */
export const PATIENT_SECONDS = 5;

/** A child process that writes its id to the file `name`, and then sleeps for a minute. */
export function sleeper(name: string): string {
  return `sh -c 'echo $$ > ${name}; exec sleep 60'`;
}

/** Waits for that sleeper to end. If it does not, this ends it, so that the scenario leaves nothing behind. */
export async function lookFor(stage: Stage, folder: string, name: string, seconds: number): Promise<void> {
  await runLines(stage, `${name} process`, folder, [
    `pid=$(cat ${name})`,
    `for round in $(seq ${seconds * 10}); do`,
    "  grep -qs sleep /proc/$pid/cmdline || { echo ended; exit; }",
    "  sleep 0.1",
    "done",
    "kill -KILL $pid || true",
    "echo running",
  ]);
}

export function endRule(name: string, promise: string, symptom: string, severity: Severity, sleeperName: string): Rule {
  const label = `${sleeperName} process`;
  return rule({
    name,
    promise,
    symptom,
    severity,
    wrongCases: [edit.field(label, "stdout", "running\n")],
    check: (record) => equal("the command's child process to be", printedLines(record, label), ["ended"]),
  });
}

/** As `endRule`, where release 1.58.2 leaves the sleeper running. */
export function proposedEndRule(
  name: string,
  promise: string,
  symptom: string,
  severity: Severity,
  sleeperName: string,
): Rule {
  const goodCase = edit.field(`${sleeperName} process`, "stdout", "ended\n");
  return { ...endRule(name, promise, symptom, severity, sleeperName), status: "proposed", goodCase };
}
