/** A conversation that hands work to one sub-agent. */
import type { ModelReply, Stage } from "../../kit/index.ts";
import { calling, inText } from "../answers.ts";
import { Chat } from "../client.ts";
import { tokens } from "./counts.ts";

/** What the parent's own two calls cost in each turn. */
export const OF_PARENT = tokens(2, 2);

interface Delegation {
  readonly name: string;
  /** The sub-agent's replies, which are scripted under the label `task`. */
  readonly replies: ModelReply[];
  /** More fields for the parent's model, and for the sub-agent's definition. */
  readonly llm?: object;
  readonly definition?: object;
}

/** Gives the step that takes one turn, in which the parent starts the sub-agent once. */
export async function startParent(
  stage: Stage,
  { name, replies, llm = {}, definition }: Delegation,
): Promise<(label: string) => Promise<void>> {
  const type = `thinker-${stage.nonce("sub-agent")}`;
  // Only the sub-agent's requests have its instructions.
  const instructions = `instructions-${stage.nonce("task")}`;
  const subAgent = { name: type, description: "Thinks.", system_prompt: instructions, tools: [], ...definition };
  const chat = await Chat.start(stage, {
    name,
    tools: ["task_tool_set"],
    llm,
    settings: { agent_definitions: [subAgent] },
  });
  await stage.script("task", instructions, replies);
  return (label) => chat.turn(label, calling("task", { prompt: "Think it over.", subagent_type: type }), inText);
}
