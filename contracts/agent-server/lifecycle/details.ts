/** What the server shows of a conversation, beyond the few fields that every scenario needs. */
import { either, equal, type Finding, type Observed, shape, type TypeOf } from "../../kit/index.ts";

const optionalText = either("string", "null");

export const Details = shape("details of a conversation", {
  id: "string",
  execution_status: "string",
  created_at: "string",
  updated_at: "string",
  "title?": optionalText,
  "tags?": "any",
  "leaf_event_id?": optionalText,
  "forked_from_conversation_id?": optionalText,
  "forked_from_event_id?": optionalText,
  "security_analyzer?": either({ kind: "string" }, "null"),
  "runtime_info?": "any",
  agent: { "agent_context?": either({ skills: [{ name: "string" }] }, "null") },
});
export type Details = TypeOf<typeof Details>;

/** The conversation in the reply with this label has these values. A missing field counts as null. */
export function shows(record: Observed, label: string, expected: Partial<Details>): Finding {
  const { value, at } = record.body(label, Details);
  const found = Object.keys(expected).map((field) => [field, value[field as keyof Details] ?? null]);
  return equal(`in "${label}"`, { value: Object.fromEntries(found), at }, expected);
}
