import {
  all,
  BYTES,
  broken,
  each,
  edit,
  equal,
  type Finding,
  HOLDS,
  type Observed,
  rule,
  type Scenario,
  type Socket,
  type Stage,
} from "../../kit/index.ts";
import { entryNumberOf } from "../checks.ts";
import { eachGot, hasFields } from "../server/replies.ts";
import { Apps, extensionScenario, nameOf } from "./apps.ts";
import {
  bridgePath,
  type Cookies,
  Echo,
  endSession,
  FROM_APP,
  FROM_CANVAS,
  KEY_HEADERS,
  KEY_QUERY,
  NO_CREDENTIALS,
  openSession,
  startBackends,
} from "./browser.ts";
import { APP_HOST } from "./variables.ts";

const TEXT = 'naïve "東京" 🧪';
const BINARY = Uint8Array.of(0xff, 0x00, 0x80);
const LAST = "last";
/** By each socket's label: what follows the extension's name, and the path that the backend should see. */
const SOCKETS = {
  root: { rest: `?path=other&${KEY_QUERY}`, path: "/?path=other" },
  below: { rest: `/live?room=7&${KEY_QUERY}`, path: "/live?room=7" },
};
const REFUSED: Readonly<Record<string, { rest?: string; headers?: Record<string, string>; cookies?: Cookies }>> = {
  "no cookie": { cookies: {} },
  "no cookie at the root": { rest: "", cookies: {} },
  "no origin": { headers: { Host: APP_HOST } },
  "canvas origin": { headers: FROM_CANVAS },
  "other host": { headers: { ...FROM_APP, Host: "localhost:4101" } },
  "climbing path": { rest: "/a/%252e%252e/b" },
};

function isText(text: string): (frame: Uint8Array) => boolean {
  return (frame) => String.fromCharCode(...frame) === text;
}

async function watchEnd(stage: Stage, socket: Socket<Uint8Array>): Promise<void> {
  await socket.allow(() => false, stage.patienceMs);
  await socket.close();
}

/** The first frame on each socket is the backend's account of the handshake. */
function greetingHas(record: Observed, label: string, expected: object): Finding {
  const [greeting] = record.labelled("frame", label);
  if (!greeting) return broken(`a frame on the socket "${label}"`, "none", entryNumberOf(record, "close", label));
  return hasFields(`the handshake of "${label}"`, record.parse(greeting.data, Echo, greeting.seq), expected);
}

function echoesAre(record: Observed, label: string, expected: readonly (string | number[])[]): Finding {
  const at = entryNumberOf(record, "close", label);
  const frames = record.labelled("frame", label).slice(1);
  const echoes = frames.map(({ data, binary }) =>
    binary ? [...data.text].map((byte) => byte.charCodeAt(0)) : data.text,
  );
  return equal(`on "${label}" the messages`, { value: echoes, at: frames.at(-1)?.seq ?? at }, expected);
}

function serverClosed(record: Observed, label: string): Finding {
  const gaveUp = entryNumberOf(record, "close", label);
  const isClosed = record.labelled("closed", label).some(({ seq }) => seq < gaveUp);
  return isClosed ? HOLDS : broken(`the server to close the socket "${label}"`, "the socket open", gaveUp);
}

export const bridgedSockets: Scenario = extensionScenario({
  id: "PLUGIN-BRIDGE-003",
  title: "The bridge carries a backend's sockets, for as long as their session lasts",
  scope: "One backend that echoes short messages, on a socket at its root and on one below it.",

  async drive(stage) {
    const apps = new Apps(stage);
    await startBackends(apps, "main");
    const cookies = await openSession(stage, apps, "session", "main");
    const second = await openSession(stage, apps, "second session", "main");
    const open = async (label: string, rest: string, session = cookies): Promise<Socket<Uint8Array>> => {
      const target = {
        path: bridgePath(apps, "main", rest),
        headers: { ...FROM_APP, ...KEY_HEADERS },
        cookies: session,
      };
      const socket = await stage.socket(label, target, BYTES);
      await socket.allow(() => true, stage.patienceMs);
      return socket;
    };

    for (const [label, { rest = "/live", ...change }] of Object.entries(REFUSED)) {
      const target = { path: bridgePath(apps, "main", rest), headers: FROM_APP, cookies, ...change };
      const outcome = await stage.trySocket(label, target, BYTES);
      if ("close" in outcome) await outcome.close();
    }
    for (const [label, { rest }] of Object.entries(SOCKETS)) {
      const socket = await open(label, rest);
      for (const data of [TEXT, BINARY, "hang up"]) await socket.send(data);
      await watchEnd(stage, socket);
    }
    await watchEnd(stage, await open("no socket there", "/status-404"));

    const ended = await open("ended", "/live");
    const kept = await open("kept", "/live", second);
    await endSession(stage, apps, "end session", cookies);
    await watchEnd(stage, ended);
    await kept.send(LAST);
    await kept.allow(isText(LAST), stage.patienceMs);
    await apps.act("stop", "main", "stop");
    await watchEnd(stage, kept);
    await apps.uninstall("main");
  },

  rules: [
    rule({
      name: "carries-messages",
      promise:
        "A bridged socket leads to the backend's path of that name, and carries text and binary messages both ways, in order",
      symptom: "A socket to an extension's backend went to the wrong path, or lost, changed or reordered a message",
      severity: "high",
      wrongCases: [
        edit.field("root", "path", "/other", { index: 0 }),
        edit.drop("below", { index: -1 }),
        edit.repeat("root", { index: 1 }),
      ],
      check: (record) =>
        each(Object.entries(SOCKETS), ([label, { path }]) =>
          all(greetingHas(record, label, { app: nameOf(record, "main"), path }), () =>
            echoesAre(record, label, [TEXT, [...BINARY]]),
          ),
        ),
    }),
    rule({
      name: "strips-credentials",
      promise: "No session key or cookie in the headers of a bridged socket reaches the backend",
      symptom: "A socket's session key or cookie was passed on to an extension's backend",
      severity: "critical",
      wrongCases: [edit.field("below", "headers.x-session-api-key", "{{session-key}}", { index: 0 })],
      check: (record) => each(Object.keys(SOCKETS), (label) => greetingHas(record, label, { headers: NO_CREDENTIALS })),
    }),
    rule({
      name: "guards-backend",
      promise:
        "A socket reaches a backend only with the app's cookie, host and origin, and by a path that does not climb",
      symptom: "A socket to an extension's backend was not refused despite a wrong cookie, host, origin or path",
      severity: "critical",
      wrongCases: [edit.field("root", "earlier", ["/live"], { index: 0 }), edit.status("no origin", 500)],
      check: (record) =>
        all(eachGot(record, 403, Object.keys(REFUSED)), () => greetingHas(record, "root", { earlier: [] })),
    }),
    rule({
      name: "closes-with-backend",
      promise: "A bridged socket closes when the backend hangs up, refuses the socket, or is stopped",
      symptom: "A socket stayed open after the extension's backend had hung up, refused it or been stopped",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.drop("root", { kind: "closed" }), edit.drop("kept", { kind: "closed" })],
      check: (record) =>
        each([...Object.keys(SOCKETS), "no socket there", "kept"], (label) => serverClosed(record, label)),
    }),
    rule({
      name: "closes-with-session",
      promise: "Ending a backend's session closes that session's sockets, and no others",
      symptom: "Ending a session of an extension's backend left its sockets open, or closed those of another session",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.drop("ended", { kind: "closed" }), edit.drop("kept", LAST)],
      check: (record) => all(serverClosed(record, "ended"), () => echoesAre(record, "kept", [LAST])),
    }),
  ],
});
