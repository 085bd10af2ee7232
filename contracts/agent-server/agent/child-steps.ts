/** The launch of a child conversation. */
import { type Observed, type Stage, shape } from "../../kit/index.ts";
import type { Answer } from "../answers.ts";
import { Chat, post } from "../client.ts";

export const Launched = shape("launched child", { conversation_id: "string", status: "string", workspace: "string" });
export const SHARED = { isolation: "shared" };

export interface Child {
  readonly chat: Chat;
  /** The child's task, which is the cue of its script. */
  readonly cue: string;
}

/** Launches a child, whose model gives these answers. The script and the request both have the label. */
export async function launch(
  stage: Stage,
  parent: Chat,
  label: string,
  body: object,
  answers: Answer[],
): Promise<Child> {
  const cue = await parent.script(label, ...answers);
  const { value } = await stage.json(label, post(`${parent.path}/children`, { task: cue, ...body }), 201, Launched);
  return { chat: new Chat(stage, value.conversation_id, value.workspace), cue };
}

/** As `launch`, and waits for the end of the child's run. */
export async function launchAndSettle(...launching: Parameters<typeof launch>): Promise<Chat> {
  const [, , label] = launching;
  const { chat, cue } = await launch(...launching);
  await chat.settle(label, cue);
  return chat;
}

export function childIdOf(record: Observed, label: string): string {
  return record.body(label, Launched).value.conversation_id;
}
