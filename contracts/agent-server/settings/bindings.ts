import {
  each,
  edit,
  equal,
  type HttpRequest,
  type ReceiverReply,
  rule,
  type Scenario,
  type Stage,
} from "../../kit/index.ts";
import { endOf } from "../checks.ts";
import { Chat, post } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { realScenario } from "../real-scenario.ts";
import { marker } from "../secret/markers.ts";
import { repliesAre } from "./replies.ts";
import { send } from "./routes.ts";

const TOKEN = "made-up-token";
const GOOD: ReceiverReply = { status: 200, body: '{"value":"made-up","version":"1"}' };
const DOWN: ReceiverReply = { status: 503 };

/** What the source of the credential answers to each request, and the status that the client then gets. */
const SOURCES: Readonly<Record<string, { replies: ReceiverReply[]; status: number }>> = {
  good: { replies: [GOOD], status: 204 },
  recovering: { replies: [DOWN, DOWN, GOOD], status: 204 },
  forbidden: { replies: [{ status: 403 }], status: 403 },
  conflicting: { replies: [{ status: 409 }], status: 409 },
  empty: { replies: [{ status: 404 }], status: 422 },
  malformed: { replies: [{ status: 200, body: "{}" }], status: 422 },
  "failing: unsupported": { replies: [{ status: 501 }], status: 501 },
  "failing: down": { replies: [DOWN, DOWN, DOWN], status: 502 },
};

function binding(conversation: string, body: object, name = "CODEX_AUTH_JSON"): HttpRequest {
  return post(`/api/conversations/${conversation}/credential-bindings/${name}`, body, "PUT");
}

async function sourceWith(stage: Stage, label: string, replies: ReceiverReply[]): Promise<object> {
  const { url } = await stage.peer(`source ${label}`, { kind: "receiver", token: TOKEN, replies });
  return { url, headers: { Authorization: `Bearer ${TOKEN}`, "X-Private": marker(stage, "header") } };
}

export const credentialBindings: Scenario = realScenario({
  id: "SETTINGS-BINDING-001",
  title: "A source of a credential is tried before it is bound to a conversation",
  scope: "The binding only. No ACP agent is started, so the credential is never used.",
  profile: "own-settings",

  async drive(stage) {
    // A binding comes before its conversation is created.
    const future = `00000000-0000-4000-8000-${stage.nonce("conversation").slice(0, 12)}`;
    const requests: [string, HttpRequest][] = [];
    for (const [label, { replies }] of Object.entries(SOURCES)) {
      requests.push([label, binding(future, await sourceWith(stage, label, replies))]);
    }
    await Promise.all(requests.map(([label, request]) => stage.request(label, request)));

    const chat = await Chat.start(stage);
    const source = await sourceWith(stage, "late", [GOOD]);
    await send(stage, {
      "other secret": binding(future, source, "KEPT"),
      "empty header": binding(future, { ...source, headers: { Authorization: "" } }),
      late: binding(chat.id, source),
    });
  },

  rules: [
    noServerError("failing"),
    rule({
      name: "tells-why",
      promise:
        "A credential binding gets 204 if its source answers, and otherwise a status that tells what the source did",
      symptom: "A credential binding got a status that did not tell what its source had done",
      severity: "low",
      wrongCases: [edit.status("forbidden", 204), edit.status("recovering", 502)],
      check: (record) =>
        each(Object.entries(SOURCES), ([label, { status }]) => repliesAre(record, { [label]: status })),
    }),
    rule({
      name: "retries-outages-only",
      promise: "The source of a credential is asked up to three times while it is down, and once if it refuses",
      symptom: "A credential's source was asked the wrong number of times while it was down or refusing",
      severity: "medium",
      wrongCases: [edit.repeat("source forbidden"), edit.drop("source failing: down", { index: -1 })],
      check: (record) =>
        each(Object.entries(SOURCES), ([label, { replies }]) => {
          const asked = { value: record.visits(`source ${label}`).length, at: endOf(record) };
          return equal(`as the requests to the source "${label}"`, asked, replies.length);
        }),
    }),
    rule({
      name: "refuses",
      promise:
        "A credential binding gets 404 for an unknown secret, 422 for an empty header, and 409 for an agent that is not ACP",
      symptom: "An invalid credential binding got the wrong status",
      severity: "low",
      wrongCases: [edit.status("late", 204)],
      check: (record) => repliesAre(record, { good: 204, "other secret": 404, "empty header": 422, late: 409 }),
    }),
  ],
});
