import {
  all,
  each,
  edit,
  equal,
  type Finding,
  type Observed,
  rule,
  type Scenario,
  type Stage,
} from "../../kit/index.ts";
import { fileHas, httpStatusIs } from "../checks.ts";
import { type Place, type Scope, SERVER } from "../file/scope.ts";
import { runLines } from "../file/shell.ts";
import { same } from "../file/table.ts";
import { routeScenario } from "../real-scenario.ts";
import { Anything } from "../schemas.ts";
import {
  awaitOutput,
  BashEvent,
  BashPage,
  execute,
  executing,
  resultOf,
  start,
  stopping,
  UNKNOWN_ID,
  waitingFor,
} from "./commands.ts";
import { endRule, lookFor, PATIENT_SECONDS, proposedEndRule, sleeper } from "./processes.ts";

/** Long enough for a shell to begin on a busy machine. */
const TIMEOUT_SECONDS = 2;
/** The wait for a process that release 1.58.2 never signals. */
const BRIEF_SECONDS = 0.5;

function ignoringTerm(name: string): string {
  return `trap '' TERM; ${sleeper(name)} & wait`;
}

/** The child begins to sleep only when the command's own shell is gone. It still holds the command's output open. */
function inBackground(name: string): string {
  return `(while grep -qs . /proc/$$/cmdline; do sleep 0.02; done; exec ${sleeper(name)}) &`;
}

/** Starts a command with the sleeper `name`, and stops it once the sleeper is there. Gives the command's id. */
async function startAndStop(stage: Stage, place: Place, name: string, command: string): Promise<string> {
  const id = await start(stage, name, place, command);
  await stage.untilFile(`${name} sleeps`, `${place.folder}/${name}`);
  await stage.request(`stop ${name}`, stopping(place, id));
  return id;
}

function endsWith(record: Observed, label: string, exitCode: number, stdout: string): Finding {
  const { value, at } = record.body(label, BashPage);
  return same(`the "${label}"`, { value: resultOf(value.items), at }, { exit_code: exitCode, stdout, stderr: "" });
}

export function stopCommand(scope: Scope): Scenario {
  return scope.scenario({
    id: `BASH-STOP-${scope.number}`,
    title: `A stop through ${scope.routes} ends one command, and no other`,
    scope: "A command with a child process and a handler for SIGTERM, beside a command that goes on.",

    async drive(stage) {
      const place = await scope.open(stage);
      await runLines(stage, "set-up", place.folder, []);
      const bystander = await start(stage, "bystander", place, `${waitingFor("gate")}; echo unharmed`);
      const command = `trap 'echo cleaned up; exit 5' TERM; echo begun; ${sleeper("tidy")} & wait`;
      const id = await startAndStop(stage, place, "tidy", command);
      await awaitOutput(stage, "stopped output", place, id);
      await lookFor(stage, place.folder, "tidy", PATIENT_SECONDS);
      await stage.request("stop again", stopping(place, id));
      await stage.request("stop unknown", stopping(place, UNKNOWN_ID));
      await execute(stage, "gate", place, "touch gate");
      await awaitOutput(stage, "bystander's output", place, bystander);
    },

    rules: [
      rule({
        name: "lets-clean-up",
        promise: "A stopped command can clean up, and its last output has all that it printed and its exit code",
        symptom: "A stopped bash command could not clean up, or its last output or exit code was lost",
        severity: "medium",
        basis: "docs",
        wrongCases: [edit.field("stopped output", "items.0.exit_code", -9)],
        check: (record) => endsWith(record, "stopped output", 5, "begun\ncleaned up\n"),
      }),
      endRule(
        "ends-children",
        "Stopping a command ends the child process that it waits for",
        "A bash command's child process kept running after the command was stopped",
        "critical",
        "tidy",
      ),
      rule({
        name: "spares-others",
        promise: "Stopping a command leaves another command running",
        symptom: "Stopping one bash command ended another",
        severity: "high",
        basis: "docs",
        wrongCases: [edit.field("bystander's output", "items.0.exit_code", -15)],
        check: (record) => endsWith(record, "bystander's output", 0, "unharmed\n"),
      }),
      rule({
        name: "answers",
        promise:
          "A request to stop a bash command succeeds if the command is running or finished, and gets 404 if it is unknown",
        symptom: "A request to stop a bash command got the wrong status",
        severity: "low",
        basis: "docs",
        wrongCases: [edit.status("stop again", 404), edit.status("stop unknown", 200)],
        check: (record) =>
          all(
            each(["stop tidy", "stop again"], (label) => equal(label, record.body(label, Anything), { success: true })),
            httpStatusIs(record, "stop unknown", 404),
          ),
      }),
    ],
  });
}

const TIMED = {
  slow: `trap 'echo cleaned up > cleaned; exit 0' TERM; ${sleeper("slow")} & wait`,
  deaf: ignoringTerm("deaf"),
};

export const hardToEnd: Scenario = routeScenario({
  id: "BASH-END-001",
  title: "A time-out or a stop ends all of a command",
  scope: "Commands that handle SIGTERM, that ignore it, and that leave a child in the background, all at one time.",

  async drive(stage) {
    const place = await SERVER.open(stage);
    await runLines(stage, "set-up", place.folder, []);
    const timeOut = async (name: string, command: string, seconds: number): Promise<void> => {
      await stage.request(name, executing(command, { timeout: TIMEOUT_SECONDS })(place));
      await lookFor(stage, place.folder, name, seconds);
    };
    const stop = async (name: string, command: string, seconds: number): Promise<void> => {
      const id = await startAndStop(stage, place, name, command);
      await lookFor(stage, place.folder, name, seconds);
      await awaitOutput(stage, `${name} output`, place, id);
    };
    await Promise.all([
      timeOut("slow", TIMED.slow, PATIENT_SECONDS),
      timeOut("deaf", TIMED.deaf, PATIENT_SECONDS),
      timeOut("forgotten", inBackground("forgotten"), BRIEF_SECONDS),
      stop("stubborn", ignoringTerm("stubborn"), PATIENT_SECONDS),
      stop("detached", inBackground("detached"), BRIEF_SECONDS),
    ]);
    await stage.file("cleaned", `${place.folder}/cleaned`);
  },

  rules: [
    rule({
      name: "time-out-reported",
      promise: "A command that outlasts its time-out can clean up, and gets the exit code -1",
      symptom: "A bash command that timed out could not clean up, or did not get the exit code -1",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("slow", "exit_code", 0), edit.text("cleaned", null)],
      check: (record) =>
        all(
          each(Object.keys(TIMED), (label) => {
            const { value, at } = record.body(label, BashEvent);
            return equal(`for "${label}" the exit code`, { value: value.exit_code, at }, -1);
          }),
          fileHas(record, "cleaned", "cleaned up\n"),
        ),
    }),
    endRule(
      "time-out-ends-children",
      "A time-out ends the child process that a command waits for",
      "A bash command's child process kept running after the command timed out",
      "high",
      "slow",
    ),
    endRule(
      "time-out-kills",
      "A time-out ends a command that ignores SIGTERM",
      "A bash command that ignores SIGTERM kept running after its time-out",
      "high",
      "deaf",
    ),
    endRule(
      "stop-kills",
      "A stop ends a command that ignores SIGTERM",
      "A bash command that ignores SIGTERM kept running after it was stopped",
      "critical",
      "stubborn",
    ),
    rule({
      name: "kill-reported",
      promise: "A command that a stop had to kill gets a last output with the exit code -9",
      symptom: "A bash command that a stop had to kill did not get a last output with the exit code -9",
      severity: "medium",
      wrongCases: [edit.field("stubborn output", "items.0.exit_code", 0)],
      check: (record) => endsWith(record, "stubborn output", -9, ""),
    }),
    proposedEndRule(
      "time-out-ends-background",
      "A time-out ends a command's background process, also after the command's shell has exited",
      "A bash command's background process kept running after the command's time-out",
      "medium",
      "forgotten",
    ),
    proposedEndRule(
      "stop-ends-background",
      "A stop ends a command's background process, also after the command's shell has exited",
      "A bash command's background process kept running after the command was stopped",
      "critical",
      "detached",
    ),
  ],
});
