/** "Acknowledged, then killed at once": how every promise that a write lasts is put to the test. */
import type { HttpRequest, Reply, Stage } from "../kit/index.ts";
import { Chat, creation, type Setup, workspaceOf } from "./client.ts";
import { Conversation, Success } from "./schemas.ts";

/** Restarts the server as soon as it has acknowledged these writes. A refused write stops the scenario. */
export async function killAfter(stage: Stage, writes: Record<string, HttpRequest>): Promise<void> {
  const replies = await stage.restartAfter(writes);
  for (const [label, reply] of Object.entries(replies))
    await stage.bodyOf(writes[label] as HttpRequest, reply, 200, Success);
}

/**
 * Restarts the server as soon as it has created this conversation.
 * Gives undefined if the restart has lost the conversation.
 * A creation takes the server far longer than another write, so scenarios leave a creation to their second restart.
 */
export async function killAfterCreating(stage: Stage, setup: Setup & { name: string }): Promise<Chat | undefined> {
  const label = `${setup.name}:create`;
  const request = await creation(stage, setup);
  const replies = await stage.restartAfter({ [label]: request });
  const { value } = await stage.bodyOf(request, replies[label] as Reply, 201, Conversation);
  const chat = new Chat(stage, value.id, workspaceOf(stage, setup.name));
  return (await chat.isServed(`${setup.name} after`)) ? chat : undefined;
}
