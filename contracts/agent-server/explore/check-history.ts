/** What the saved history of an explored conversation must have. */
import { broken, equal, type Finding } from "../../kit/index.ts";
import { type Events, startsWithEvents } from "../history.ts";
import type { Event } from "../schemas.ts";
import { markOf } from "./marks.ts";
import { AWKWARD } from "./script.ts";
import type { Report, State } from "./state.ts";

function markOrMangled({ llm_message, action }: Event): string {
  const content = llm_message ?? action;
  const isWhole = JSON.stringify(content)?.includes(AWKWARD);
  return isWhole ? markOf(content) : `${markOf(content)} mangled`;
}

/** The messages and the final answers from this source have exactly these marks. */
function hasMarks(saved: Events, source: "user" | "agent", marks: readonly string[]): Finding {
  const found = saved.events
    .map(({ event }) => event)
    .filter((event) => event.source === source && (event.kind === "MessageEvent" || event.tool_name === "finish"))
    .map(markOrMangled);
  return equal("in the history", { value: found, at: saved.end }, marks);
}

/** `earlier` is the same conversation's history, as it was last read. */
export function checkHistory({ said, errors = 0 }: State, earlier: Events, saved: Events, report: Report): void {
  report("history-only-grows", startsWithEvents(earlier.events, saved));
  const messages = said.filter((mark) => mark.startsWith("message"));
  report("keeps-messages", hasMarks(saved, "user", messages));
  const answers = said.filter((mark) => mark.startsWith("reply"));
  report("keeps-answers", hasMarks(saved, "agent", answers));
  const savedErrors = saved.events.filter(({ event }) => event.kind === "ConversationErrorEvent").length;
  if (savedErrors < errors) report("keeps-errors", broken(`${errors} error events`, `${savedErrors}`, saved.end));
}
