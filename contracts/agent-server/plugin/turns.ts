import type { Stage } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import type { Chat } from "../client.ts";
import { Success } from "../schemas.ts";

/** A turn whose message has these words, which may trigger skills. */
export async function say(stage: Stage, chat: Chat, label: string, words: string): Promise<void> {
  const cue = await chat.script(label, inText);
  await stage.json(label, chat.messageRequest(`${cue} ${words}`, true), 200, Success);
  await chat.settle(label, cue);
}
