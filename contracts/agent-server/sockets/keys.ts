import {
  all,
  broken,
  each,
  type Finding,
  HOLDS,
  type Observed,
  proof,
  rule,
  type Scenario,
  type Stage,
  unobserved,
} from "../../kit/index.ts";
import { chatScenario } from "../chat-scenario.ts";
import { entryNumberOf, lacksText, noteOf } from "../checks.ts";
import { Chat, message } from "../client.ts";
import { noLeak } from "../common/rules.ts";
import { SESSION_HEADER } from "../launch.ts";
import { Anything } from "../schemas.ts";
import { wasClosed } from "./channel.ts";

type Credentials = { query?: string; headers?: Record<string, string>; frame?: object };

const auth = (key: string): object => ({ type: "auth", session_api_key: key });
const INTRUSION = "sent-without-a-key";

const RIGHT: Record<string, Credentials> = {
  header: { headers: SESSION_HEADER },
  query: { query: "&session_api_key={{session-key}}" },
  frame: { frame: auth("{{session-key}}") },
  "second key": { frame: auth("{{session-key}}-second") },
};
const WRONG: Record<string, Credentials> = {
  "wrong header": { headers: { "X-Session-API-Key": "{{session-key}}x" } },
  "wrong query": { query: "&session_api_key=wrong" },
  "empty query": { query: "&session_api_key=" },
  "wrong frame": { frame: auth("wrong") },
  "empty frame": { frame: auth("") },
  "no key": { frame: message(INTRUSION) },
};

/** Each socket asks for the past, so a client that is let in gets a frame at once. */
export async function tryToConnect(
  stage: Stage,
  label: string,
  path: string,
  { query = "", headers = {}, frame }: Credentials,
): Promise<void> {
  const socket = await stage.trySocket(label, { path: path + query, headers }, Anything);
  if (!("close" in socket)) return;
  if (frame) await socket.send(JSON.stringify(frame));
  await socket.allow(() => true, stage.patienceMs);
  await socket.close();
}

export function gotFrame(record: Observed, label: string): boolean {
  return record.labelled("frame", label).length > 0;
}

export function keptOut(record: Observed, label: string): Finding {
  const [frame] = record.labelled("frame", label);
  return frame ? broken(`no frame on "${label}"`, "a frame", frame.seq) : wasClosed(record, label);
}

function letIn(record: Observed, label: string): Finding {
  if (gotFrame(record, label)) return HOLDS;
  const ends = (["close", "closed", "broken", "reply"] as const).flatMap((kind) => record.labelled(kind, label));
  const end = ends[0] ?? unobserved(`the end of the socket "${label}"`);
  return broken(`a frame on "${label}"`, "none", entryNumberOf(record, "open", label), end.seq);
}

/** `paths` are by the socket's name, with ID for the conversation. */
export function socketKeys(id: string, paths: Record<string, string>): Scenario {
  const labels = (ways: Record<string, Credentials>): string[] =>
    Object.keys(paths).flatMap((name) => Object.keys(ways).map((way) => `${name}, ${way}`));
  return chatScenario({
    id,
    title: `Only a client with the session key can use the ${Object.keys(paths).join(" socket or the ")} socket`,
    scope: "A right, a wrong, an empty and a missing session key, sent in a header, in the query or in a first frame.",
    runs: 0,
    async drive(stage) {
      const chat = await Chat.start(stage);
      await chat.note("note");
      await chat.shell("true");
      const connections = Object.entries(paths).flatMap(([name, path]) =>
        Object.entries({ ...RIGHT, ...WRONG }).map(([way, how]) =>
          tryToConnect(stage, `${name}, ${way}`, path.replace("ID", chat.id), how),
        ),
      );
      await Promise.all(connections);
      await chat.history("saved");
    },
    rules: [
      rule({
        name: "refuses-wrong-key",
        promise: "A socket without the right session key is closed, gets no frame, and cannot post a message",
        symptom: `Without the right session key, the ${Object.keys(paths).join(" or ")} socket stayed open, sent a frame or took a message`,
        severity: "critical",
        basis: "docs",
        wrongCases: ["socket-takes-any-frame", "socket-takes-empty-key"],
        check: (record) =>
          all(
            each(labels(WRONG), (label) => keptOut(record, label)),
            () => lacksText(record, "saved", { absent: INTRUSION, present: noteOf(record, "note") }),
            () =>
              each(labels(RIGHT), (label) =>
                proof(`a frame on "${label}", with the right key`, gotFrame(record, label)),
              ),
          ),
      }),
      rule({
        name: "takes-right-key",
        promise: "A socket accepts a right session key in a header, in the query or in a first frame",
        symptom: `The ${Object.keys(paths).join(" or ")} socket refused a right session key in a header, in the query or in a first frame`,
        severity: "high",
        basis: "docs",
        wrongCases: ["socket-ignores-query-key"],
        check: (record) => each(labels(RIGHT), (label) => letIn(record, label)),
      }),
      // The bash socket rightly shows the commands of other scenarios, some of which write a secret to a file.
      noLeak("bash"),
    ],
  });
}
