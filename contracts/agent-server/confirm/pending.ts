import { all, type Finding, type Observed, type Socket, type Stage } from "../../kit/index.ts";
import type { Answer } from "../answers.ts";
import { noFile, statusIs, wasWritten } from "../checks.ts";
import { ALWAYS_CONFIRM, Chat, closingSnapshot, type Setup } from "../client.ts";
import type { Event } from "../schemas.ts";

export const WAITING = "waiting_for_confirmation";

export function guarded(
  stage: Stage,
  name: string,
  settings: object = { confirmation_policy: ALWAYS_CONFIRM },
): Promise<Chat> {
  const setup: Setup = { name, tools: ["terminal", "file_editor"], settings };
  return Chat.start(stage, setup);
}

/**
 * Waits until a run is wholly over, which its closing snapshot shows. The status says so a moment sooner,
 * and the server drops a consent that comes in between.
 */
export async function untilOver(socket: Socket<Event>, action: () => Promise<unknown>): Promise<void> {
  await action();
  await socket.until("the snapshot that ends a run", closingSnapshot());
  await socket.close();
}

/** Asks, and returns when the run has stopped, as it should to wait for consent. Gives the cue. */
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
 * Reads the file that a waiting command writes. If there is none, it lets the command run and reads the file again, which
 * shows that the first reading would have found it. `calls` counts the turn's model calls up to the one after the command.
 */
export async function lookThenAllow(chat: Chat, name: string, cue: string, calls: number): Promise<void> {
  if ((await chat.file(name)) !== undefined) return;
  await chat.resume(`${name} allowed`);
  await chat.settle(`${name} allowed`, cue, { calls, patient: true });
  await chat.file(name, `${name} allowed`);
}

/** For `lookThenAllow`: the command had not run, and the conversation was waiting after the step `asked`. */
export function waited(record: Observed, name: string, asked: string): Finding {
  return all(
    noFile(record, name),
    () => statusIs(record, asked, WAITING),
    () => wasWritten(record, `${name} allowed`),
  );
}
