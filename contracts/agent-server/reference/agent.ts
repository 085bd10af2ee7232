/** A run: ask the model, and store its answer. The only tool is `finish`. */
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { json } from "node:stream/consumers";
import { z } from "zod";
import type { Conversation, Event } from "./conversation.ts";

const ToolCall = z.object({ id: z.string(), function: z.object({ name: z.literal("finish"), arguments: z.string() }) });
const Answer = z.object({ content: z.string().nullish(), tool_calls: z.array(ToolCall).optional() });
const Completion = z.object({ choices: z.tuple([z.object({ message: Answer })]) });
type Answer = z.infer<typeof Answer>;

function toMessages({ kind, system_prompt, llm_message, tool_call_id, tool_name, action }: Event): unknown[] {
  if (kind === "SystemPromptEvent") return [{ role: "system", content: [system_prompt] }];
  if (kind === "MessageEvent") return [llm_message];
  if (kind === "ObservationEvent") return [{ role: "tool", tool_call_id, content: [{ type: "text", text: "done" }] }];
  if (kind !== "ActionEvent") return [];
  const call = { id: tool_call_id, type: "function", function: { name: tool_name, arguments: JSON.stringify(action) } };
  return [{ role: "assistant", tool_calls: [call] }];
}

async function ask({ settings, events }: Conversation): Promise<Answer> {
  const { base_url, api_key, model } = settings.agent.llm;
  const headers = { authorization: `Bearer ${api_key}`, "content-type": "application/json" };
  const call = request(`${base_url}/chat/completions`, { method: "POST", headers, agent: false });
  call.end(JSON.stringify({ model: model.replace("openai/", ""), messages: events.flatMap(toMessages) }));
  const [response] = (await once(call, "response")) as [IncomingMessage];
  const body = await json(response);
  if (response.statusCode !== 200) throw new Error(`The model answered ${response.statusCode}.`);
  return Completion.parse(body).choices[0].message;
}

function storeAnswer(conversation: Conversation, answer: Answer): void {
  const [call] = answer.tool_calls ?? [];
  if (!call) {
    const llm_message = { role: "assistant", content: [{ type: "text", text: answer.content ?? "" }] };
    conversation.append("MessageEvent", "agent", { llm_message });
    return;
  }
  const { message } = z.object({ message: z.string() }).parse(JSON.parse(call.function.arguments));
  const tool = { tool_name: "finish", tool_call_id: call.id };
  const action = conversation.append("ActionEvent", "agent", { ...tool, action: { message, kind: "FinishAction" } });
  const observation = { content: [{ type: "text", text: message }], is_error: false, kind: "FinishObservation" };
  conversation.append("ObservationEvent", "environment", { ...tool, observation, action_id: action.id });
}

export async function run(conversation: Conversation): Promise<void> {
  if (conversation.running) return;
  const { faults } = conversation;
  conversation.running = true;
  conversation.update("execution_status", "running");
  try {
    const answer = await ask(conversation);
    if (faults.has("model-called-twice")) await Promise.allSettled([ask(conversation)]);
    conversation.update("stats", { usage_to_metrics: {} });
    if (!faults.has("answer-not-stored")) storeAnswer(conversation, answer);
    conversation.update("execution_status", "finished");
  } catch (error) {
    conversation.update("execution_status", "error");
    conversation.append("ConversationErrorEvent", "environment", { code: "LLMError", detail: String(error) });
  }
  conversation.running = false;
  conversation.emit("event", conversation.snapshot(), undefined);
}
