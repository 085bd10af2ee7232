import {
  all,
  each,
  edit,
  either,
  equal,
  type Observed,
  rule,
  type Scenario,
  type Seen,
  shape,
} from "../../kit/index.ts";
import { httpStatusIs, noteOf, showsText } from "../checks.ts";
import { Chat, get, NO_SUCH_ID, post } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { history } from "../history.ts";
import { routeScenario } from "../real-scenario.ts";
import { Anything, Event } from "../schemas.ts";
import { Details, shows } from "./details.ts";

const Batch = shape("batch of conversations", [either(Details, "null")]);
const EventBatch = shape("batch of events", [either(Event, "null")]);

const AVAILABLE = { runtime_status: "available", can_resume: true, runtime_error: null };
const SKILL = { name: "house-style", content: "Write short sentences." };
const MAX_BATCH = 99;
const WITH_SKILLS = "include_skills=true";
/** The replies that leave out the agent's skills. Each has a twin that asks for them. */
const TRIMMED = ["read", "navigate", "fork"];

function batchOf(ids: readonly string[]): string {
  return `/api/conversations?${ids.map((id) => `ids=${id}`).join("&")}`;
}

function skillsOf({ value, at }: Seen<Details | null | undefined>): Seen<string[] | undefined> {
  return { value: value?.agent.agent_context?.skills.map(({ name }) => name), at };
}

function firstOfBatch(record: Observed, label: string): Seen<Details | null | undefined> {
  const { value, at } = record.body(label, Batch);
  return { value: value[0], at };
}

/** A search leaves out the fields that are null, and a batch has them. So only the text of a message is compared. */
function gist(event: Event | null): unknown {
  return event && [event.id, event.kind, event.timestamp, event.llm_message?.content.map(({ text }) => text) ?? null];
}

export const batchReads: Scenario = routeScenario({
  id: "PAGE-BATCH-001",
  title: "A batch has what single reads have, in the order that was asked for",
  scope:
    "Batches of conversations and of events, with an id twice and an unknown id. A conversation's runtime, and its agent's skills, in each reply that shows them.",
  async drive(stage) {
    const chat = await Chat.start(stage, { agent: { agent_context: { skills: [SKILL] } } });
    const other = await Chat.start(stage, { name: "other" });
    await stage.request("read", get(chat.path));
    await stage.request("read other", get(other.path));
    await stage.request("batch", get(batchOf([chat.id, NO_SUCH_ID, other.id, chat.id])));
    await stage.request("largest batch", get(batchOf(Array(MAX_BATCH).fill(NO_SUCH_ID))));
    await stage.request("too large", get(batchOf(Array(MAX_BATCH + 1).fill(NO_SUCH_ID))));
    await stage.request("runtime", get(`${chat.path}/runtime`));

    await chat.note("first");
    await stage.request("reprovision", post(`${chat.path}/runtime/reprovision`));
    await chat.note("second");
    const ids = (await chat.history("saved")).map(({ id }) => id);
    await stage.request("events", post(`${chat.path}/events`, [...ids.toReversed(), ids[0]], "GET"));
    await stage.request("unknown event", post(`${chat.path}/events`, [NO_SUCH_ID, ids[0]], "GET"));

    await stage.request("navigate", post(`${chat.path}/navigate`, { event_id: ids[0] }));
    await stage.request("fork", post(`${chat.path}/fork`));
    await stage.request("read with skills", get(`${chat.path}?${WITH_SKILLS}`));
    await stage.request("batch with skills", get(`${batchOf([chat.id])}&${WITH_SKILLS}`));
    await stage.request("navigate with skills", post(`${chat.path}/navigate?${WITH_SKILLS}`, { event_id: ids[0] }));
    await stage.request("fork with skills", post(`${chat.path}/fork?${WITH_SKILLS}`));
  },
  rules: [
    noServerError("unknown event"),
    rule({
      name: "conversations-agree",
      promise: "A batch of conversations has, for each id in turn, what a read of that id gives, or null",
      symptom: "A batch read of conversations differed from the single reads of the same ids",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.remove("batch", "1"), edit.field("batch", "2.title", "Another title")],
      check(record) {
        const chat = record.body("read", Details).value;
        const other = record.body("read other", Details).value;
        return equal("the batch", record.body("batch", Batch), [chat, null, other, chat]);
      },
    }),
    rule({
      name: "size-is-limited",
      promise: "A batch of 99 conversations is served, and a batch of 100 gets 422",
      symptom: "A batch of 99 conversations was refused, or a batch of 100 did not get 422",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("too large", 200), edit.remove("largest batch", "0")],
      check: (record) =>
        all(
          httpStatusIs(record, "too large", 422),
          equal("the largest batch", record.body("largest batch", Batch), Array(MAX_BATCH).fill(null)),
        ),
    }),
    rule({
      name: "events-agree",
      promise: "A batch of events has, for each id in turn, that event of the history",
      symptom: "A batch read of events did not give the history's event for each id",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.remove("events", "0"), edit.replace("events", "note-", "other-")],
      check(record) {
        const saved = history(record, "saved").events.map(({ event }) => gist(event));
        const { value, at } = record.body("events", EventBatch);
        return all(
          equal("the events", { value: value.map(gist), at }, [...saved.toReversed(), saved[0]]),
          showsText(record, "saved", noteOf(record, "second")),
        );
      },
    }),
    rule({
      name: "unknown-event-is-null",
      promise: "A batch of events has null for an unknown id, and still has the other events",
      symptom: "A batch read of events with an unknown id did not give null for that id and the other events",
      severity: "low",
      status: "proposed",
      basis: "docs",
      wrongCases: [{ release: "1.57.0" }, edit.remove("unknown event", "0")],
      check(record) {
        const { value, at } = record.body("unknown event", EventBatch);
        const first = history(record, "saved").events[0]?.event.id;
        return equal("the ids", { value: value.map((event) => event?.id ?? null), at }, [null, first]);
      },
    }),
    rule({
      name: "runtime-is-available",
      promise: "A local conversation's runtime is available and can resume, also after a request to provision it again",
      symptom: "A local conversation's runtime was not shown as available and able to resume",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.field("runtime", "can_resume", false),
        edit.field("reprovision", "runtime_status", "missing"),
        edit.field("read", "runtime_info", null),
      ],
      check: (record) =>
        all(
          each(["runtime", "reprovision"], (label) => equal("the runtime", record.body(label, Anything), AVAILABLE)),
          shows(record, "read", { runtime_info: AVAILABLE }),
        ),
    }),
    rule({
      name: "skills-on-request",
      promise: "A reply shows the skills of a conversation's agent with `include_skills`, and only then",
      symptom: "A reply showed an agent's skills without `include_skills`, or lacked them with it",
      severity: "low",
      basis: "docs",
      wrongCases: [
        edit.field("fork", "agent.agent_context.skills", [SKILL]),
        edit.field("batch with skills", "0.agent.agent_context.skills", []),
      ],
      check(record) {
        const trimmed = ["chat:create", ...TRIMMED].map((label) => record.body(label, Details));
        const whole = TRIMMED.map((label) => record.body(`${label} with skills`, Details));
        return all(
          each([...trimmed, firstOfBatch(record, "batch")], (seen) => equal("the skills", skillsOf(seen), [])),
          each([...whole, firstOfBatch(record, "batch with skills")], (seen) =>
            equal("the skills", skillsOf(seen), [SKILL.name]),
          ),
        );
      },
    }),
  ],
});
