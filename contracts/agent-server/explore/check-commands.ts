/** Which commands must run in a step of an explored sequence, and which must not. */
import { broken } from "../../kit/index.ts";
import { blamePolicy, blameSecret } from "./blame.ts";
import type { CauseName } from "./causes.ts";
import { markOf } from "./marks.ts";
import { isCommand, type ScriptedReply, type Transition, WAITING } from "./state.ts";

/** The commands that are in play during one step, by their marks. */
interface Commands {
  /** What the model has proposed in this step. */
  readonly proposed: readonly string[];
  /** The command that was waiting, if this step starts a run. */
  readonly waited: readonly string[];
  /** Whether a proposed command runs at once: the policy asks for no consent, and no pause is in the way. */
  readonly runAtOnce: boolean;
  readonly mustRun: readonly string[];
  readonly mayRun: readonly string[];
}

function startsRun({ step, before }: Transition): boolean {
  return !before.heldReply && ["run", "accept", "ask"].includes(step.do);
}

function commandsOf(transition: Transition, replies: readonly ScriptedReply[]): Commands {
  const { step, before, state } = transition;
  const proposed = replies.filter(isCommand).map(markOf);
  const waited = startsRun(transition) && before.waitingCommand ? [before.waitingCommand] : [];
  const runAtOnce = !state.confirm.value && !before.pausedDuringCall;
  const mustRun: string[] = [];
  if (step.do !== "ask") mustRun.push(...waited);
  if (runAtOnce) mustRun.push(...proposed);
  // A message may turn down a command that needs no consent, or let the command run.
  const mayRun = step.do === "ask" && !state.confirm.value ? [...mustRun, ...waited] : mustRun;
  return { proposed, waited, runAtOnce, mustRun, mayRun };
}

/** For a command that ran though it must not. */
function blameRun({ step, state }: Transition, commands: Commands, mark: string): CauseName {
  if (commands.proposed.includes(mark) && !commands.runAtOnce)
    return state.confirm.value ? blamePolicy(state, "needs-consent") : "pause-starts-no-command";
  return commands.waited.includes(mark) && step.do === "ask" ? "message-is-no-consent" : "needs-consent";
}

/** Gives the marks of the commands that ran. */
function checkThoseThatRan(transition: Transition, commands: Commands): Set<string> {
  const { state, report } = transition;
  const { value: lines, at } = transition.record.ran;
  const ran = new Set<string>();
  for (const line of lines) {
    const [mark = "", secret = ""] = line.split(" ");
    if (ran.has(mark)) {
      report("needs-consent", broken(`the command ${mark} not to run again`, "that it ran", at));
    } else if (!commands.mayRun.includes(mark)) {
      report(blameRun(transition, commands, mark), broken(`the command ${mark} not to run`, "that it ran", at));
    }
    ran.add(mark);
    if (secret !== state.secret.value)
      report(blameSecret(state, secret), broken(`the secret "${state.secret.value}" in ${mark}`, `"${secret}"`, at));
  }
  return ran;
}

function reportNotRun({ before, state, record, report }: Transition, commands: Commands, mark: string): void {
  // A message that came during the call would have turned the command down, so the status no longer shows the wait.
  const mayHaveWaited = record.shown.value.execution_status === WAITING || before.askedDuringCall;
  const askedForConsent = commands.proposed.includes(mark) && mayHaveWaited;
  const cause = askedForConsent ? blamePolicy(state, "command-runs") : "command-runs";
  report(cause, broken(`the command ${mark} to run`, "that it did not", record.ran.at));
}

/** Also notes in the state which command waits after the step. `replies` are what the model gave in the step. */
export function checkCommands(transition: Transition, replies: readonly ScriptedReply[]): void {
  const { step, state } = transition;
  const commands = commandsOf(transition, replies);
  const ran = checkThoseThatRan(transition, commands);
  const notRun = commands.mustRun.find((mark) => !ran.has(mark));
  if (notRun) reportNotRun(transition, commands, notRun);

  if (startsRun(transition) || step.do === "reject") state.waitingCommand = undefined;
  if (commands.runAtOnce || commands.proposed.length === 0) return;
  // A message that came meanwhile may turn the command down at once, and the run then goes on.
  const runWentOn = state.heldReply !== undefined || !isCommand(replies.at(-1));
  state.waitingCommand = runWentOn ? undefined : commands.proposed.at(-1);
}
