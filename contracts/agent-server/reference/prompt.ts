/** Turns the log of events into the messages that the model gets. */
import type { Conversation } from "./conversation.ts";
import { faulty } from "./faults.ts";
import { type Event, textMessage } from "./formats.ts";

export function parseArguments(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return value && typeof value === "object" && !Array.isArray(value) ? { ...value } : undefined;
  } catch {
    return undefined;
  }
}

/** One answer's tool calls, and right after them their results, whatever was stored in between. */
function exchange(actions: readonly Event[], events: readonly Event[], loaded: number): object[] {
  const results = actions.flatMap(
    ({ tool_call_id: id }) =>
      events.find(({ kind, tool_call_id }) => kind !== "ActionEvent" && tool_call_id === id) ?? [],
  );
  const ended = (how: string): boolean => results.some(({ error }) => error === how);
  const tool_calls = actions.flatMap(({ tool_call: call }) => {
    const usable = call && (parseArguments(call.arguments) || faulty("bad-arguments-repeated"));
    return call
      ? [{ id: call.id, type: "function", function: { name: call.name, arguments: usable ? call.arguments : "{}" } }]
      : [];
  });
  const replies = results.map(({ tool_call_id, observation, error, rejection_reason }) => {
    const text = JSON.stringify(observation ?? error ?? (faulty("rejection-has-no-reason") ? "" : rejection_reason));
    return { role: "tool", tool_call_id, content: [{ type: "text", text }] };
  });
  const from = events.indexOf(actions[0] as Event);
  const to = events.indexOf(results[0] as Event);
  const orphaned = ended("Killed")
    ? faulty("restart-orphans-result")
    : faulty("restart-drops-waiting-call") && from < loaded && to >= loaded;
  const between = faulty("message-splits-call")
    ? events.slice(from, to).flatMap(({ llm_message }) => llm_message ?? [])
    : [];
  return [
    ...(orphaned ? [] : [{ role: "assistant", tool_calls }]),
    ...between,
    ...(faulty("interrupt-orphans-call") && ended("Interrupted") ? [] : replies),
  ];
}

export function promptOf({ events, loaded, hidden }: Conversation): object[] {
  const failedAt = faulty("error-drops-question")
    ? events.findLastIndex(({ kind }) => kind === "ConversationErrorEvent")
    : -1;
  return events.flatMap((event, seq): object[] => {
    const { kind, llm_message, llm_response_id } = event;
    if (kind === "SystemPromptEvent")
      return Array(faulty("prompt-repeated") ? 2 : 1).fill({ role: "system", content: [event.system_prompt] });
    if (seq < failedAt || hidden.has(event) || (faulty("old-events-not-sent") && seq < loaded)) return [];
    if (kind === "Condensation") return [textMessage("user", String(event.summary))];
    if (llm_message) return faulty("history-omits-answers") && llm_message.role === "assistant" ? [] : [llm_message];
    if (kind !== "ActionEvent") return [];
    const together = events.filter((other) => other.kind === kind && other.llm_response_id === llm_response_id);
    return together[0] === event ? exchange(together, events, loaded) : [];
  });
}
