import { all, type Finding, type Observed, type Socket, type Stage } from "../../kit/index.ts";
import type { Answer } from "../answers.ts";
import { chatStatusIs, didNotRun, wasWritten } from "../checks.ts";
import { ALWAYS_CONFIRM, Chat, closingSnapshot, type Setup } from "../client.ts";
import type { Event } from "../schemas.ts";

export const WAITING = "waiting_for_confirmation";

/** Starts a conversation with a terminal and a file editor. By default, every action needs consent. */
export function startGuarded(
  stage: Stage,
  name: string,
  settings: object = { confirmation_policy: ALWAYS_CONFIRM },
): Promise<Chat> {
  const setup: Setup = { name, tools: ["terminal", "file_editor"], settings };
  return Chat.start(stage, setup);
}

/**
 * Waits until a run is wholly over, which its closing snapshot shows. The status shows the end a moment sooner,
 * and the server drops a consent that comes in between.
 */
export async function untilOver(socket: Socket<Event>, action: () => Promise<unknown>): Promise<void> {
  await action();
  await socket.until("the snapshot that ends a run", closingSnapshot());
  await socket.close();
}

/** Asks a question, and returns when the run has stopped to wait for consent. Gives the cue. */
export async function propose(chat: Chat, label: string, ...answers: Answer[]): Promise<string> {
  let cue = "";
  await untilOver(await chat.legacy(`${label}:socket`, ""), async () => {
    cue = await chat.ask(label, ...answers);
  });
  await chat.settle(`${label} asked`, cue);
  return cue;
}

export function respond(chat: Chat, label: string, accept: boolean): Promise<void> {
  return chat.act(label, "events/respond_to_confirmation", { accept, reason: "Not now, thank you." });
}

/**
 * Reads the file that a waiting command writes. If there is no file, lets the command run and reads again, which
 * shows that the first reading would have found the file.
 * `calls` counts the turn's model calls up to the call after the command.
 */
export async function readThenAllow(chat: Chat, name: string, cue: string, calls: number): Promise<void> {
  const content = await chat.file(name);
  if (content !== undefined) return;
  await chat.resume(`${name} allowed`);
  await chat.settle(`${name} allowed`, cue, { calls, patient: true });
  await chat.file(name, `${name} allowed`);
}

/** For `readThenAllow`: the command had not run, and the conversation was waiting after the step `asked`. */
export function waitedForConsent(record: Observed, name: string, asked: string): Finding {
  return all(
    didNotRun(record, name, "a command that had no consent"),
    () => chatStatusIs(record, asked, WAITING),
    () => wasWritten(record, `${name} allowed`),
  );
}
