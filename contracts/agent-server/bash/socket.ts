import {
  all,
  each,
  edit,
  equal,
  type Observed,
  proof,
  rule,
  type Scenario,
  type Seen,
  type Socket,
  type Stage,
  unobserved,
} from "../../kit/index.ts";
import { entryNumberOf } from "../checks.ts";
import { SERVER } from "../file/scope.ts";
import { runLines } from "../file/shell.ts";
import { same } from "../file/table.ts";
import { SESSION_HEADER } from "../launch.ts";
import { routeScenario } from "../real-scenario.ts";
import {
  BashEvent,
  BashPage,
  Cleared,
  clearing,
  execute,
  LARGE_COUNT,
  largeOutput,
  OWN_HISTORY,
  readPages,
  resultOf,
} from "./commands.ts";

/** With two events each, these commands fill more than one page of the history. */
const EARLIER_COMMANDS = 51;
/** More than the server takes at one time. */
const PASSING_CLIENTS = 55;
const RESENDING = { resent: "?resend_mode=all", "resent by old flag": "?resend_all=true" };

/** The server answers a bad frame only after it has subscribed and resent, so its error shows that both are done. */
export async function openBashSocket(stage: Stage, label: string, search = ""): Promise<Socket<BashEvent>> {
  const socket = await stage.socket(
    label,
    { path: `/sockets/bash-events${search}`, headers: SESSION_HEADER },
    BashEvent,
  );
  await socket.send("not JSON");
  await socket.until("an error for a frame that is not JSON", isError);
  return socket;
}

function isError({ kind }: BashEvent): boolean {
  return kind === "BashError";
}

function framesOf(record: Observed, label: string): Seen<BashEvent[]> {
  const frames = record.frames(label, BashEvent).map(({ value }) => value);
  return { value: frames, at: entryNumberOf(record, "close", label) };
}

function eventsOn(record: Observed, label: string): Seen<BashEvent[]> {
  const { value, at } = framesOf(record, label);
  return { value: value.filter((frame) => !isError(frame)), at };
}

function stored(record: Observed): BashEvent[] {
  const pages = record.bodies("stored", BashPage);
  if (pages.at(-1)?.value.next_page_id !== null) unobserved("the last page of the history");
  return pages.flatMap(({ value }) => value.items);
}

export const bashSocket: Scenario = routeScenario({
  id: "BASH-SOCKET-001",
  title: "The bash socket runs commands, and carries every bash event once, in order and unchanged",
  scope:
    "A history of two pages and 55 clients that come and go. Then three sockets watch a small command, one that cannot begin, and a large one.",
  ...OWN_HISTORY,
  needs: { message: 4 * 2 ** 20, scenario: 16 * 2 ** 20, storage: 16 * 2 ** 20 },

  async drive(stage) {
    const place = await SERVER.open(stage);
    await runLines(stage, "set-up", place.folder, ["echo here > where"]);
    await stage.json("empty", clearing(place), 200, Cleared);
    for (let count = 0; count < EARLIER_COMMANDS; count += 1) await execute(stage, "earlier", place, `echo ${count}`);
    for (let count = 0; count < PASSING_CLIENTS; count += 1) {
      await (await openBashSocket(stage, `passing ${count}`)).close();
    }

    const live = await openBashSocket(stage, "live");
    const sockets = [live];
    for (const [label, search] of Object.entries(RESENDING)) sockets.push(await openBashSocket(stage, label, search));
    await live.send(JSON.stringify({ type: "auth", session_api_key: "{{session-key}}" }));
    await live.send(JSON.stringify({ cwd: place.folder }));
    await live.send(JSON.stringify({ command: "cat where; echo 東京 >&2; exit 6", cwd: place.folder, timeout: 77 }));
    await live.allow(({ exit_code }) => exit_code === 6, stage.patienceMs);
    await execute(stage, "failing", { ...place, folder: `${place.folder}/missing` }, "true");
    await execute(stage, "large", place, `seq ${LARGE_COUNT}; exit 7`);
    for (const socket of sockets) {
      await socket.allow(({ exit_code }) => exit_code === 7, stage.patienceMs);
      await socket.close();
    }
    await readPages(stage, "stored", place, {});
  },

  rules: [
    rule({
      name: "runs-sent-command",
      promise:
        "A command that is sent on the bash socket runs in its folder, and the socket gets the command and its result",
      symptom: "A command that was sent on the bash socket did not run in its folder, or its result did not come back",
      severity: "high",
      basis: "docs",
      judges: ["WS /sockets/bash-events"],
      wrongCases: [edit.field("live", "timeout", 300, "cat where"), edit.field("live", "stdout", null, "here\\n")],
      check(record) {
        const { value, at } = eventsOn(record, "live");
        const [command, output] = value;
        const found = { timeout: command?.timeout, of: output?.command_id, ...resultOf(value.slice(1, 2)) };
        const expected = { timeout: 77, of: command?.id, exit_code: 6, stdout: "here\n", stderr: "東京\n" };
        return same("the sent command", { value: found, at }, expected);
      },
    }),
    rule({
      name: "live",
      promise:
        "A bash socket that asks for no resend gets each new event once, in order and as stored, and no older event",
      symptom: "The bash socket lost, repeated, changed or reordered a new event, or sent an old one unasked",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.repeat("live", "cat where"), edit.swap("live", "cat where")],
      check(record) {
        const events = eventsOn(record, "live");
        const large = record.body("large", BashEvent).value.command_id;
        const pieces = events.value.filter(({ command_id }) => command_id === large);
        const expected = { exit_code: 7, stdout: largeOutput(), stderr: "" };
        return all(
          same("the events", events, stored(record).slice(2 * EARLIER_COMMANDS)),
          same("the large output", { ...events, value: resultOf(pieces) }, expected),
        );
      },
    }),
    rule({
      name: "resends",
      promise: "A bash socket that asks for a resend gets the whole history and then each new event, once and in order",
      symptom: "A resend on the bash socket lost, repeated or reordered an event",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.drop("resent", "echo 50"), edit.repeat("resent by old flag", { index: 0 })],
      check: (record) =>
        all(
          each(Object.keys(RESENDING), (label) =>
            same(`the events "${label}"`, eventsOn(record, label), stored(record)),
          ),
          proof("the earlier commands in the history", stored(record).length > 2 * EARLIER_COMMANDS),
        ),
    }),
    rule({
      name: "errors-to-sender",
      promise:
        "Each bad frame on the bash socket gets one error, which only its sender sees, and a repeated key gets none",
      symptom: "The bash socket's error for a bad frame was missing, needless or sent to another client",
      severity: "low",
      wrongCases: [edit.repeat("live", { contains: "BashError", index: 1 }), edit.repeat("resent", "BashError")],
      check: (record) =>
        each(Object.entries({ live: 2, resent: 1 }), ([label, count]) => {
          const { value, at } = framesOf(record, label);
          return equal(`on "${label}" the number of errors`, { value: value.filter(isError).length, at }, count);
        }),
    }),
    rule({
      name: "default-page",
      promise: "A search of bash events with no limit gives pages of 100 events",
      symptom: "A search of bash events with no limit did not give pages of 100 events",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.remove("stored", "items.0", { index: 0 })],
      check(record) {
        const { value, at } = record.bodies("stored", BashPage)[0] ?? unobserved("a page of the history");
        return equal("on the first page the number of events", { value: value.items.length, at }, 100);
      },
    }),
  ],
});
