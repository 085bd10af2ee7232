/** The steps and checks that the promises share. */
import { type Finding, type Observed, proof, type Stage } from "../../kit/index.ts";
import { type Answer, answerTo, calling, held, inText } from "../answers.ts";
import { Chat, workspaceOf } from "../client.ts";
import { cueOf } from "../history.ts";
import type { Path } from "./paths.ts";

export interface Turn {
  readonly cue: string;
  /** The number of model calls that come before the promise's own answers. */
  readonly callsBefore: number;
  /** The number of model calls in the whole turn. */
  readonly calls: number;
}

/**
 * Scripts a turn whose answers take this path.
 * With `holdFirst`, the turn's first call waits for `stage.release`, so that sockets can join before anything happens.
 */
export async function scriptTurn(
  stage: Stage,
  path: Path,
  label: string,
  answers: readonly Answer[],
  { holdFirst = false } = {},
): Promise<Turn> {
  const cue = `question-${stage.nonce(label)}`;
  const { before, after } = path.around(stage, cue);
  const script = [...before, ...answers, ...after].map((answer, index) =>
    holdFirst && index === 0 ? held(answer) : answer,
  );
  const replies = script.map((answer) => answer(answerTo(cue)));
  await stage.script(label, cue, replies);
  return { cue, callsBefore: before.length, calls: replies.length };
}

/** The workspace of every path. It is known before the conversation exists. */
export function workspace(stage: Stage): string {
  return workspaceOf(stage, "chat");
}

/** An action of the file editor on a file in the workspace. A command would cost a terminal. */
export function editing(stage: Stage, file: string, action: object): Answer {
  return calling("file_editor", { path: `${workspace(stage)}/${file}`, ...action });
}

export function creating(stage: Stage, file: string): Answer {
  return editing(stage, file, { command: "create", file_text: "x" });
}

/** A run that the server has begun reaches the model before a new conversation's whole turn is over. */
export async function letTimePass(stage: Stage): Promise<void> {
  const clock = await Chat.start(stage, { name: "clock" });
  await clock.turn("clock", inText);
}

/** The proof that a model call of the turn with this label came by the path. */
export function tookPath(record: Observed, path: Path, turn: string): Finding {
  const calls = record.modelCalls().filter(({ value }) => value.cue === cueOf(record, turn));
  const isTaken = calls.some((call) => path.isTakenBy(record.modelRequest(call).value));
  return proof(`a model call of "${turn}" by the path ${path.name}`, isTaken);
}
