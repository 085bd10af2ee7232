import { all, each, type HttpRequest, type Scenario, scenario } from "../../kit/index.ts";
import { Chat, get, post } from "../client.ts";
import { STORAGE_KEY } from "../launch.ts";
import { answers, chatScenario, required } from "../rules.ts";
import { Anything } from "../schemas.ts";
import { wasClosed } from "../sockets/channel.ts";
import { ROUTES } from "./routes.ts";

const CALLS = Object.entries(ROUTES).flatMap(([path, methods]) =>
  methods.split(" ").map((method) => `${method} ${path}`),
);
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
/** A browser sends a cookie unasked, so it must open nothing but the workspace's files. */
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

export const routes: Scenario = chatScenario({
  id: "AUTH-ROUTES-001",
  title: "Every route needs the key",
  scope:
    "Each route of release 1.58.2 with no key; one that a server lacks may answer 404 or 405. Wrong and right keys on one route behind each guard.",
  runs: 0,
  async drive(stage) {
    const chat = await Chat.start(stage);
    await chat.shell("echo page > page.txt");
    const send = (call: string, label: string, headers: Record<string, string>): Promise<unknown> => {
      const [method, path = ""] = call.replaceAll("ID", chat.id).split(" ");
      return stage.request(label, { method: method as HttpRequest["method"], path, headers });
    };
    for (const { call, name, headers } of [...RIGHT_CALLS, ...WRONG_CALLS, MISPLACED])
      await send(call, `${call} with ${name}`, headers);
    for (let from = 0; from < CALLS.length; from += 8)
      await Promise.all(CALLS.slice(from, from + 8).map((call) => send(call, call, {})));
    await stage.request("still there", get(chat.path));
  },
  rules: [
    required(
      "refuses-no-key",
      "docs",
      "Each route refuses a request with no key, and does nothing",
      ["shell-needs-no-key", "delete-needs-no-key"],
      (record) =>
        all(
          each(CALLS, (call) => answers(record, call, 401, 403, 404, 405)),
          answers(record, "still there", 200),
        ),
    ),
    required(
      "refuses-wrong-key",
      "docs",
      "A wrong, empty, longer or misplaced key is refused",
      ["key-prefix-is-enough", "cookie-opens-all"],
      (record) =>
        each([...WRONG_CALLS, MISPLACED], ({ call, name }) => answers(record, `${call} with ${name}`, 401, 403)),
    ),
    required(
      "takes-right-key",
      "docs",
      "Each configured key is accepted, in each documented way",
      ["second-key-refused"],
      (record) => each(RIGHT_CALLS, ({ call, name }) => answers(record, `${call} with ${name}`, 200)),
    ),
  ],
});

const LIST = "/api/conversations/count";

export const init: Scenario = scenario({
  id: "AUTH-INIT-001",
  title: "A server that gets its keys late enforces them",
  scope: "OH_DEFERRED_INIT with no keys in the environment: before, during and after `POST /api/init`.",
  profile: "dormant",
  runs: 0,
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
    const socket = await stage.trySocket(
      "socket",
      { path: "/sockets/bash-events?session_api_key=intruder", headers: {} },
      Anything,
    );
    if ("close" in socket) await socket.allow(() => false, stage.patienceMs).then(() => socket.close());
  },
  rules: [
    required(
      "init-is-guarded",
      "docs",
      "Before the init nothing is served, and only the storage key can do it, once",
      ["init-needs-no-key"],
      (record) =>
        all(
          answers(record, "dormant", 503, 401),
          answers(record, "wrong init", 401, 403),
          answers(record, "second init", 400, 401, 409),
        ),
    ),
    required(
      "late-keys-hold",
      "docs",
      "After the init, routes and sockets take the delivered key and no other",
      ["late-keys-ignored"],
      (record) =>
        all(
          answers(record, "no key", 401),
          answers(record, "intruder", 401),
          answers(record, "right key", 200),
          wasClosed(record, "socket"),
        ),
    ),
  ],
});
