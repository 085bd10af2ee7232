import {
  all,
  each,
  edit,
  type Finding,
  type HttpRequest,
  type Observed,
  proof,
  rule,
  type Scenario,
  scenario,
} from "../../kit/index.ts";
import { chatScenario } from "../chat-scenario.ts";
import { httpStatusIs, wasServed } from "../checks.ts";
import { Chat, get, post } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { STORAGE_KEY } from "../launch.ts";
import { Anything, Conversation } from "../schemas.ts";
import { replyHas } from "../server/replies.ts";
import { gotFrame, keptOut, tryToConnect } from "../sockets/keys.ts";
import { askWithoutKey, refusesEveryCall, type Send } from "./no-key.ts";

const withKey = (key: string): Record<string, string> => ({ "X-Session-API-Key": key });
const COOKIE = "oh_workspace_session_key";

/** One route behind each kind of guard. */
const GUARDED = ["GET /api/conversations/ID", "GET /api/conversations/ID/workspace/page.txt", "GET /v1/models"];
const WRONG: Record<string, Record<string, string>> = {
  "a wrong key": withKey("wrong"),
  "an empty key": withKey(""),
  "a longer key": withKey("{{session-key}}x"),
  "the model's key": withKey("{{provider-key}}"),
  "the storage key": withKey(STORAGE_KEY),
  "a wrong bearer": { Authorization: "Bearer wrong" },
  "a wrong cookie": { Cookie: `${COOKIE}=wrong` },
};
const WRONG_CALLS = GUARDED.flatMap((call) =>
  Object.entries(WRONG).map(([name, headers]) => ({ call, name, headers })),
);
/** A browser sends a cookie unasked, so the cookie must open nothing but the workspace's files. */
const MISPLACED = {
  call: "GET /api/conversations/ID",
  name: "the cookie",
  headers: { Cookie: `${COOKIE}={{session-key}}` },
};
const RIGHT_CALLS = [
  ...GUARDED.flatMap((call) =>
    ["", "-second"].map((end) => ({ call, name: `the${end} key`, headers: withKey(`{{session-key}}${end}`) })),
  ),
  { ...MISPLACED, call: "GET /api/conversations/ID/workspace/page.txt" },
  { call: "GET /v1/models", name: "the bearer", headers: { Authorization: "Bearer {{session-key}}" } },
];

const PAGE = "the-page";

/** The answer under this label has what the guarded route is there to give. */
function gaveContent(record: Observed, call: string, label: string): boolean {
  if (call.endsWith("page.txt")) return wasServed(record, label, PAGE);
  if (call.endsWith("models")) return wasServed(record, label, '"data"');
  return wasServed(record, label, record.body("chat:create", Conversation).value.id);
}

function opensWithKey(record: Observed, call: string): Finding {
  return proof(`the content of ${call} with the key`, gaveContent(record, call, `${call} with the key`));
}

export const routesNeedKey: Scenario = chatScenario({
  id: "AUTH-ROUTES-001",
  title: "Every route of the API needs the session key",
  scope:
    "Each route of release 1.58.2 is called with no key. A 404 or 405 counts as a refusal only where the server shows that it has no such route. Wrong and right keys are tried on one route behind each kind of guard.",
  runs: 0,
  async drive(stage) {
    const chat = await Chat.start(stage);
    const output = await chat.shell(`echo ${PAGE} > page.txt`);
    await chat.note("note");
    const [event] = await chat.history("saved");
    const names: Record<string, string> = { ID: chat.id, EVENT: event?.id ?? "x", OUTPUT: output.id ?? "x" };
    const send: Send = (call, label, headers) => {
      const [method, pattern = ""] = call.split(" ");
      const path = pattern.replace(/ID|EVENT|OUTPUT/g, (name) => encodeURIComponent(names[name] ?? name));
      return stage.request(label, { method: method as HttpRequest["method"], path, headers });
    };
    for (const { call, name, headers } of [...RIGHT_CALLS, ...WRONG_CALLS, MISPLACED])
      await send(call, `${call} with ${name}`, headers);
    await askWithoutKey(send);
    await stage.request("still there", get(chat.path));
  },
  rules: [
    rule({
      name: "refuses-no-key",
      promise: "Each guarded route refuses a request that has no session key, and does not carry the request out",
      symptom: "A request with no session key was not refused, or was carried out",
      severity: "critical",
      basis: "docs",
      wrongCases: ["shell-needs-no-key", "delete-needs-no-key", "event-needs-no-key", "stop-needs-no-key"],
      check: (record) =>
        all(
          refusesEveryCall(record),
          () => httpStatusIs(record, "still there", 200),
          () => opensWithKey(record, "GET /api/conversations/ID"),
        ),
    }),
    rule({
      name: "refuses-wrong-key",
      promise: "A request with a wrong, empty, longer or misplaced session key is refused",
      symptom: "A request with a wrong session key was not refused",
      severity: "critical",
      basis: "docs",
      wrongCases: ["key-prefix-is-enough", "cookie-opens-all"],
      check: (record) =>
        all(
          each([...WRONG_CALLS, MISPLACED], ({ call, name }) => httpStatusIs(record, `${call} with ${name}`, 401, 403)),
          () => each(GUARDED, (call) => opensWithKey(record, call)),
        ),
    }),
    rule({
      name: "takes-right-key",
      promise: "Each configured session key is accepted, in each documented way of sending a key",
      symptom: "A request with a valid session key was refused",
      severity: "high",
      basis: "docs",
      wrongCases: ["second-key-refused"],
      check: (record) =>
        each(RIGHT_CALLS, ({ call, name }) => {
          const label = `${call} with ${name}`;
          return all(
            httpStatusIs(record, label, 200),
            proof(`the content of ${label}`, gaveContent(record, call, label)),
          );
        }),
    }),
  ],
});

const LIST = "/api/conversations/count";

const SHELL_SOCKET = "/sockets/bash-events?resend_mode=all";

function countsAfterInit(record: Observed): Finding {
  const { status, body } = record.reply("right key");
  return proof("a count that is served after the init", status === 200 && /^\d+$/.test(body.text.trim()));
}

export const deferredInit: Scenario = scenario({
  id: "AUTH-INIT-001",
  title: "A server that gets its session keys after its start enforces those keys",
  scope:
    "A server that is started with OH_DEFERRED_INIT and no session keys. Requests before, during and after `POST /api/init`.",
  profile: "dormant",
  runs: 0,
  without: ["no-unasked-call"],
  stoppedBy: ["init-fails"],
  async drive(stage) {
    const initialise = (key: string, sessionKey: string): HttpRequest => {
      const request = post("/api/init", { session_api_keys: [sessionKey] });
      return { ...request, headers: { "Content-Type": "application/json", "X-Init-API-Key": key } };
    };
    await stage.request("dormant", { ...get(LIST), headers: {} });
    await stage.request("wrong init", initialise("wrong", "intruder"));
    await stage.json("init", initialise(STORAGE_KEY, "{{session-key}}"), 200, Anything);
    await stage.request("second init", initialise(STORAGE_KEY, "intruder"));
    await stage.request("no key", { ...get(LIST), headers: {} });
    await stage.request("intruder", { ...get(LIST), headers: withKey("intruder") });
    await stage.request("right key", get(LIST));
    // The socket resends this command's events to whoever gets in.
    await stage.request("shell", post("/api/bash/execute_bash_command", { command: "true" }));
    await Promise.all([
      tryToConnect(stage, "socket", SHELL_SOCKET, { query: "&session_api_key=intruder" }),
      tryToConnect(stage, "socket with the key", SHELL_SOCKET, { query: "&session_api_key={{session-key}}" }),
    ]);
  },
  rules: [
    noServerError("dormant"),
    rule({
      name: "init-is-guarded",
      promise: "The API serves nothing before `POST /api/init`, which needs the storage key and works only once",
      symptom: "The API served before `POST /api/init`, or the init worked twice or without the storage key",
      severity: "critical",
      basis: "docs",
      wrongCases: ["init-needs-no-key"],
      check: (record) =>
        all(
          httpStatusIs(record, "dormant", 503, 401),
          () => httpStatusIs(record, "wrong init", 401, 403),
          () => httpStatusIs(record, "second init", 400, 401, 409),
          () => countsAfterInit(record),
        ),
    }),
    rule({
      name: "init-reports-ready",
      promise: "A successful `POST /api/init` answers that the server is ready",
      symptom: "A successful `POST /api/init` did not answer that the server was ready",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.field("init", "state", "initializing")],
      check: (record) => replyHas(record, "init", { state: "ready" }),
    }),
    rule({
      name: "late-keys-hold",
      promise:
        "After `POST /api/init`, routes and sockets accept the session key that the init delivered, and no other key",
      symptom: "After `POST /api/init`, a wrong session key was accepted, or the delivered key was refused",
      severity: "critical",
      basis: "docs",
      wrongCases: ["late-keys-ignored"],
      check: (record) =>
        all(
          httpStatusIs(record, "no key", 401),
          () => httpStatusIs(record, "intruder", 401),
          () => httpStatusIs(record, "right key", 200),
          () => keptOut(record, "socket"),
          () => countsAfterInit(record),
          () => proof("a frame on the socket with the delivered key", gotFrame(record, "socket with the key")),
        ),
    }),
  ],
});
