import {
  all,
  each,
  edit,
  equal,
  type Finding,
  type HttpRequest,
  type Observed,
  proof,
  rule,
  type Scenario,
  type Stage,
  shape,
  TEXT,
} from "../../kit/index.ts";
import { answerTo, inText } from "../answers.ts";
import { completesTurn, hasText, httpStatusIs, isRefusedWith4xx, lacksText, noteOf } from "../checks.ts";
import { Chat, get, post, remove } from "../client.ts";
import { cueOf, history, startsWithEvents } from "../history.ts";
import { lastRequestHas } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import { Conversation, Page, Success } from "../schemas.ts";

/** Two steps of this length fit into the profile's lease of 5 s. */
const HALF_LEASE_MS = 2400;
const Outcome = shape("outcome", { success: "boolean" });
const HELD_WRITES = ["held message", "held run", "held deletion"];

function onSecond(request: HttpRequest): HttpRequest {
  return { ...request, to: "second" };
}

function titleRequest(chat: Chat, title: string): HttpRequest {
  return post(chat.path, { title }, "PATCH");
}

/** The second server answers 404 until the lease has run out, and the first server may just have renewed it. */
async function takeOver(stage: Stage, label: string, chat: Chat): Promise<void> {
  const request = onSecond(chat.noteRequest(label));
  const first = await stage.insist(label, request, 404);
  if (first.status === 404) await stage.insist(label, request, 404);
}

async function readOnSecond(stage: Stage, label: string, chat: Chat): Promise<void> {
  await stage.json(label, onSecond(get(`${chat.path}/events/search?limit=100`)), 200, Page);
}

/** The first server takes the lease by loading the conversation, and the second tries to write at once. */
async function writeUnderLease(stage: Stage, chat: Chat): Promise<void> {
  const claimed = await stage.attempt("claim", chat.noteRequest("claim"), HALF_LEASE_MS);
  const replies = await Promise.all([
    stage.attempt("held message", onSecond(chat.noteRequest("held message")), HALF_LEASE_MS),
    stage.attempt("held title", onSecond(titleRequest(chat, "intruder")), HALF_LEASE_MS),
    stage.attempt("held run", onSecond(post(`${chat.path}/run`)), HALF_LEASE_MS),
    stage.attempt("held deletion", onSecond(remove(chat.path)), HALF_LEASE_MS),
  ]);
  const isInTime = claimed !== undefined && !replies.includes(undefined);
  if (isInTime) await stage.request("within the lease", get("/alive"));
  await chat.note("owner goes on");
  await chat.history("held history");
}

/** The first server lives, and has let its lease run out. */
async function writeAfterLoss(stage: Stage, chat: Chat): Promise<void> {
  await takeOver(stage, "new owner", chat);
  await stage.request("stale message", chat.noteRequest("stale message"));
  await stage.request("stale title", titleRequest(chat, "stale"));
  await readOnSecond(stage, "lost history", chat);
  await stage.request("stale deletion", remove(chat.path));
}

async function takeOverAfterKill(stage: Stage, chat: Chat): Promise<void> {
  await stage.json("second title", titleRequest(chat, "second"), 200, Success);
  await stage.json("title before", get(chat.path), 200, Conversation);
  await chat.note("late note");
  await chat.history("before");
  await stage.kill("first");
  await takeOver(stage, "takeover", chat);
  const cue = await chat.script("second turn", inText);
  await stage.json("second turn", onSecond(chat.messageRequest(cue, true)), 200, Success);
  await stage.untilModelCalls(cue, 1);
  const isOver = ({ execution_status }: Conversation): boolean => !["idle", "running"].includes(execution_status);
  await stage.poll("second turn:status", onSecond(get(chat.path)), Conversation, "the end of the run", isOver);
  await readOnSecond(stage, "saved", chat);
}

function wasTakenOver(record: Observed, label: string): Finding {
  return proof("a write that the second server accepts", record.status(label).value === 200);
}

/** The route's schema also lets a server refuse with 200 and `success: false`. */
function refusesTitle(record: Observed): Finding {
  if (record.status("held title").value !== 200) return isRefusedWith4xx(record, "held title");
  const { value, at } = record.body("held title", Outcome);
  return equal('in the reply to "held title" success', { value: value.success, at }, false);
}

export const sharedStore: Scenario = realScenario({
  id: "STORE-SHARED-001",
  title: "Of two servers on one storage, only one writes to a conversation, and the other can take it over",
  scope: "Two host names, a lease of 5 s, and conversations that exist before the second server starts.",
  profile: "own-settings",
  alone: true,
  cost: 2,
  // The last step of every scenario goes to the first server, which is dead by then.
  without: ["keeps-answering"],

  async drive(stage) {
    const held = await Chat.start(stage, { name: "held" });
    // Unloads the conversation, so that the scenario decides when its lease begins.
    await stage.json("unload", post("/api/conversations/prepare-for-sandbox-pause"), 204, TEXT);
    const lost = await Chat.start(stage, { name: "lost" });
    const chat = await Chat.start(stage);
    await stage.json("first title", titleRequest(chat, "first"), 200, Success);
    await Promise.all([stage.startSecond(), chat.turn("first turn", inText), lost.note("old owner")]);
    await writeUnderLease(stage, held);
    await writeAfterLoss(stage, lost);
    await takeOverAfterKill(stage, chat);
  },

  rules: [
    rule({
      name: "lease-excludes",
      promise: "While one server holds a conversation's lease, another does not write to it, run it or delete it",
      symptom: "A server wrote to, ran or deleted a conversation whose lease another server held",
      severity: "high",
      basis: "docs",
      wrongCases: [
        edit.status("held run", 200),
        edit.status("held deletion", 200),
        [edit.status("held title", 200), edit.text("held title", '{"success":true}')],
      ],
      check(record) {
        const texts = { absent: noteOf(record, "held message"), present: noteOf(record, "claim") };
        const refused = all(
          each(HELD_WRITES, (label) => isRefusedWith4xx(record, label)),
          () => refusesTitle(record),
          () => lacksText(record, "held history", texts),
        );
        if (refused.result === "pass") return wasTakenOver(record, "new owner");
        // On a very slow machine the lease may have run out, and then the second server was right.
        const wasInTime = record.labelled("request", "within the lease").length > 0;
        return all(proof("the second server's answers within the lease", wasInTime), refused);
      },
    }),
    rule({
      name: "old-owner-is-fenced",
      promise: "A server whose lease another has taken refuses a message and a title with 409, and stores no message",
      symptom: "A server that had lost a conversation's lease stored a message, or did not refuse a write with 409",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.status("stale message", 200), edit.status("stale title", 500)],
      check: (record) =>
        all(
          wasTakenOver(record, "new owner"),
          () => httpStatusIs(record, "stale message", 409),
          () => httpStatusIs(record, "stale title", 409),
          () =>
            lacksText(record, "lost history", {
              absent: noteOf(record, "stale message"),
              present: noteOf(record, "new owner"),
            }),
        ),
    }),
    rule({
      name: "old-owner-deletes-nothing",
      promise: "A server whose lease another has taken refuses to delete the conversation",
      symptom: "A server did not refuse to delete a conversation that another server had taken over",
      severity: "high",
      status: "proposed",
      goodCase: edit.status("stale deletion", 409),
      check: (record) => all(wasTakenOver(record, "new owner"), () => isRefusedWith4xx(record, "stale deletion")),
    }),
    rule({
      name: "takes-over",
      promise: "Once a killed server's lease has run out, another server has the conversation's whole history",
      symptom: "After a killed server's lease had run out, another server did not have the whole conversation",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.remove("saved", "items.1")],
      check: (record) =>
        all(
          httpStatusIs(record, "takeover", 200),
          () => startsWithEvents(history(record, "before").events, history(record, "saved")),
          () => hasText(record, "saved", noteOf(record, "late note")),
          () => hasText(record, "saved", noteOf(record, "takeover")),
        ),
    }),
    rule({
      name: "runs-after-takeover",
      promise: "A server that has taken a conversation over finishes a turn, and the model gets the earlier messages",
      symptom: "A server that took a conversation over did not finish a turn with the earlier messages",
      severity: "high",
      wrongCases: [edit.replace("second turn", "note-{{nonce:late note}}", "", { kind: "model-call" })],
      check(record) {
        const first = cueOf(record, "first turn");
        return all(completesTurn(record, "second turn"), () =>
          lastRequestHas(record, "second turn", first, answerTo(first), noteOf(record, "late note")),
        );
      },
    }),
    rule({
      name: "keeps-latest-title",
      promise: "A server that takes a conversation over keeps the title that was set after that server started",
      symptom: "A conversation lost its latest title when another server took it over",
      severity: "high",
      status: "proposed",
      goodCase: edit.field("second turn:status", "title", "second"),
      check(record) {
        const { value, at } = record.body("second turn:status", Conversation);
        const wasSet = record.body("title before", Conversation).value.title === "second";
        return all(
          proof("the new title on the first server", wasSet),
          wasTakenOver(record, "takeover"),
          equal("after the takeover the title", { value: value.title, at }, "second"),
        );
      },
    }),
  ],
});
