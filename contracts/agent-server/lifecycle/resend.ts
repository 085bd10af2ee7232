import {
  all,
  broken,
  each,
  edit,
  equal,
  type Finding,
  HOLDS,
  type Observed,
  proof,
  rule,
  type Scenario,
  type Seen,
  type Socket,
} from "../../kit/index.ts";
import { inText, thinking } from "../answers.ts";
import { httpStatusIs, noteOf, showsText } from "../checks.ts";
import { Chat, closingSnapshot, get, NO_SUCH_ID, post, query } from "../client.ts";
import { describe, history } from "../history.ts";
import { SESSION_HEADER } from "../launch.ts";
import { modelCallCountIs } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import { Count, Event } from "../schemas.ts";
import { carriedNote, exactlyOnce, gotNoMessage, LEGACY, SESSION } from "../sockets/channel.ts";

/** With these zones, the time of an event lies before or after the whole history, wherever the server is. */
const EARLIER = "+23:59";
const LATER = "-23:59";
const RESENDING = ["old flag", "since earlier"];
const NOT_RESENDING = ["no mode", "no time", "since later", "mode over flag"];
const NOT_FOUND = 4004;

function snapshotStatuses(record: Observed, label: string): Seen<unknown[]> {
  const snapshots = record.frames(label, Event).filter(({ value }) => value.key === "full_state");
  const value = snapshots.map((frame) => (frame.value.value as { execution_status?: string }).execution_status);
  return { value, at: snapshots.at(-1)?.at ?? record.status(label).at };
}

function closedAsUnknown(record: Observed, label: string): Finding {
  const closed = record.labelled("closed", label)[0];
  return equal(
    `on "${label}" the close code`,
    { value: closed?.code, at: closed?.seq ?? record.status(label).at },
    NOT_FOUND,
  );
}

export const resendModes: Scenario = realScenario({
  id: "LEGACY-RESEND-001",
  title: "The legacy socket resends what its query asks for, and its snapshots frame a run",
  scope:
    "One turn, and a request to run at once after it. Each form of the query, times with a zone, a needless key frame, and an unknown conversation on both sockets.",
  async drive(stage) {
    const chat = await Chat.start(stage);
    await chat.note("old");
    const live = await chat.legacy("live", "");
    await live.send(JSON.stringify({ type: "auth", session_api_key: "{{session-key}}" }));
    await chat.ask("turn", thinking("hm"), inText);
    await live.until("the snapshot that ends a run", closingSnapshot());
    await live.close();
    const again = await chat.legacy("again", "");
    const { status } = await stage.request("run again", post(`${chat.path}/run`));
    if (status === 200) await again.allow(closingSnapshot());
    await again.close();

    const last = await chat.note("last");
    const time = (await chat.history("before")).at(-1)?.timestamp ?? "";
    const queries = {
      "old flag": { resend_all: true },
      "since earlier": { resend_mode: "since", after_timestamp: time + EARLIER },
      "no mode": { resend_all: false },
      "no time": { resend_mode: "since" },
      "since later": { resend_mode: "since", after_timestamp: time + LATER },
      "mode over flag": { resend_mode: "since", resend_all: true },
    };
    const sockets: Socket<Event>[] = [];
    for (const [label, parameters] of Object.entries(queries)) {
      const socket = await chat.legacy(label, query(parameters));
      // A socket answers a frame only once it has resent all that it will.
      await socket.send("not JSON");
      await socket.until("an error", ({ kind }) => kind === "ServerErrorEvent");
      sockets.push(socket);
    }
    await chat.fence("fence", sockets);
    await chat.history("saved");
    const between = { timestamp__gte: time + EARLIER, timestamp__lt: time + LATER };
    await chat.history("zoned search", query({ ...between, body: last }).slice(1));
    await stage.request("zoned count", get(`${chat.path}/events/count${query({ ...between, body: last })}`));

    for (const { family, route, schema } of [LEGACY, SESSION]) {
      const socket = await stage.socket(family, { path: `${route}/${NO_SUCH_ID}`, headers: SESSION_HEADER }, schema);
      await socket.allow(() => false, stage.patienceMs);
      await socket.close();
    }
  },
  rules: [
    rule({
      name: "resends-when-asked",
      promise: "The legacy socket resends the history for `resend_all`, and since an earlier time in another zone",
      symptom: "The legacy socket did not resend the history for `resend_all`, or since a time in another zone",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.drop("old flag", "note-{{nonce:old}}"), edit.drop("since earlier", "note-{{nonce:old}}")],
      check: (record) => each(RESENDING, (label) => exactlyOnce(record, LEGACY, label)),
    }),
    rule({
      name: "resends-nothing-unasked",
      promise: "The legacy socket resends nothing with no mode, or with the mode `since` and no time or a later time",
      symptom: "The legacy socket resent events that the client had not asked for",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("no time", "note-{{nonce:fence}}", "note-{{nonce:fence}} note-{{nonce:last}}")],
      check: (record) =>
        each(NOT_RESENDING, (label) =>
          all(gotNoMessage(record, LEGACY, label, noteOf(record, "last")), carriedNote(record, LEGACY, label, "fence")),
        ),
    }),
    rule({
      name: "zones-are-converted",
      promise: "A search and a count of events convert a time with a zone to the server's time",
      symptom: "A search or a count of events did not take the time zone of its bound into account",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.text("zoned count", "0"), edit.field("zoned search", "items", [])],
      check(record) {
        const { events, end } = history(record, "zoned search");
        return all(
          equal("as the number of events found", { value: events.length, at: end }, 1),
          equal("the count", record.body("zoned count", Count), 1),
        );
      },
    }),
    rule({
      name: "times-ascend",
      promise: "The times of a history's events never go back, so that a resend since a time misses no later event",
      symptom: "An event had an earlier time than the one before it, so a resend since a time can miss events",
      severity: "medium",
      status: "proposed",
      basis: "docs",
      race: true,
      wrongCases: [edit.field("saved", "items.-1.timestamp", "2000-01-01T00:00:00")],
      check(record) {
        const { events } = history(record, "saved");
        const ascending = each(events, (found) => {
          const earlier = events[found.seq - 1]?.event.timestamp ?? "";
          if (found.event.timestamp >= earlier) return HOLDS;
          return broken(`${describe(found)} at ${earlier} or later`, found.event.timestamp, found.at);
        });
        return all(ascending, showsText(record, "saved", noteOf(record, "last")));
      },
    }),
    rule({
      name: "snapshots-frame-run",
      promise: "The legacy socket greets with a snapshot of the state, and sends another with the status after a run",
      symptom: "The legacy socket sent no right snapshot of the state on connecting or after a run",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("live", "value.execution_status", "running", '"full_state"')],
      check(record) {
        const { value, at } = snapshotStatuses(record, "live");
        return equal("the statuses", { value: value.slice(0, 2), at }, ["idle", "finished"]);
      },
    }),
    rule({
      name: "run-follows-snapshot",
      promise: "After a run's closing snapshot, a request to run is accepted at once, and repeats no finished turn",
      symptom: "A request to run straight after a run's closing snapshot was refused, or repeated a finished turn",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.repeat("turn", { kind: "model-call" })],
      check: (record) => all(httpStatusIs(record, "run again", 200), modelCallCountIs(record, "turn", 2)),
    }),
    rule({
      name: "needless-key-ignored",
      promise: "A key frame on a socket that is already authenticated gets no error",
      symptom: "A key frame on a socket that was already authenticated got an error",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.field("live", "kind", "ServerErrorEvent", { index: 1 })],
      check(record) {
        const error = record.frames("live", Event).find(({ value }) => value.kind === "ServerErrorEvent");
        if (error) return broken("no error on the socket", String(error.value.code), error.at);
        const errors = record.frames("no mode", Event).filter(({ value }) => value.kind === "ServerErrorEvent");
        return proof("an error for a malformed frame", errors.length > 0);
      },
    }),
    rule({
      name: "unknown-closes-with-4004",
      promise: "The session socket and the legacy socket close with the code 4004 if their conversation does not exist",
      symptom: "A socket to an unknown conversation did not close with the code 4004",
      severity: "low",
      basis: "protocol",
      wrongCases: [edit.status("LEGACY", 1000, { kind: "closed" }), edit.status("WS", 1011, { kind: "closed" })],
      check: (record) => each([LEGACY, SESSION], ({ family }) => closedAsUnknown(record, family)),
    }),
  ],
});
