/** The requests of the bash routes, and the events that they give. */
import { either, type HttpRequest, type Stage, shape, type TypeOf } from "../../kit/index.ts";
import { get, post, query, remove } from "../client.ts";
import type { Ask, Place, Query } from "../file/scope.ts";

export const BashEvent = shape("bash event", {
  kind: "string",
  id: "string",
  timestamp: "string",
  "command?": "string",
  "cwd?": either("string", "null"),
  "timeout?": "integer",
  "command_id?": "string",
  "order?": "integer",
  "exit_code?": either("integer", "null"),
  "stdout?": either("string", "null"),
  "stderr?": either("string", "null"),
});
export type BashEvent = TypeOf<typeof BashEvent>;

export const BashPage = shape("page of bash events", { items: [BashEvent], next_page_id: either("string", "null") });
export const Cleared = shape("count of cleared events", { cleared_count: "integer" });

export const UNKNOWN_ID = "0123456789abcdef0123456789abcdef";

/**
 * The server-wide history and socket show every scenario's commands. A scenario that counts or clears them takes a
 * server on which no other scenario runs a command at that time.
 */
export const OWN_HISTORY = { profile: "one-run", alone: true } as const;

/** `seq` prints more than one event holds when it counts this far. */
export const LARGE_COUNT = 170_000;

/** What `seq LARGE_COUNT` prints. */
export function largeOutput(): string {
  return Array.from({ length: LARGE_COUNT }, (_, index) => `${index + 1}\n`).join("");
}

/** Waits until this file exists. After a minute without the file, the shell exits with 1. */
export function waitingFor(file: string): string {
  return `for round in $(seq 3000); do [ -e ${file} ] && break; sleep 0.02; done; [ -e ${file} ] || exit 1`;
}

/** Runs the command in the place's folder, and waits for its result. */
export function executing(command: string | undefined, more: object = {}): Ask {
  return ({ api, folder }) => post(`${api}/bash/execute_bash_command`, { command, cwd: folder, ...more });
}

export async function execute(stage: Stage, label: string, place: Place, command: string): Promise<BashEvent> {
  return (await stage.json(label, executing(command)(place), 200, BashEvent)).value;
}

/** Starts the command in the place's folder, and gives its id. */
export async function start(stage: Stage, label: string, { api, folder }: Place, command: string): Promise<string> {
  const request = post(`${api}/bash/start_bash_command`, { command, cwd: folder });
  return (await stage.json(label, request, 200, BashEvent)).value.id;
}

export function stopping({ api }: Place, id: string): HttpRequest {
  return post(`${api}/bash/bash_commands/${id}/stop`);
}

export function searching({ api }: Place, parameters: Query = {}): HttpRequest {
  return get(`${api}/bash/bash_events/search${query(parameters)}`);
}

export function clearing({ api }: Place): HttpRequest {
  return remove(`${api}/bash/bash_events`);
}

export function hasExitCode({ exit_code: code }: BashEvent): boolean {
  return typeof code === "number";
}

/** Reads the command's output until it has an exit code. A rule judges an output that never gets one. */
export async function awaitOutput(stage: Stage, label: string, place: Place, id: string): Promise<void> {
  const request = searching(place, { command_id__eq: id });
  await stage.poll(label, request, BashPage, undefined, ({ items }) => items.some(hasExitCode));
}

/** Reads each page of a search. It gives up after ten pages, which no scenario needs. */
export async function readPages(stage: Stage, label: string, place: Place, parameters: Query): Promise<void> {
  let cursor = {};
  for (let page = 0; page < 10; page += 1) {
    const { value } = await stage.json(label, searching(place, { ...parameters, ...cursor }), 200, BashPage);
    if (value.next_page_id === null) return;
    cursor = { page_id: value.next_page_id };
  }
}

/** An event without the fields that differ from run to run. */
export function contentOf({ id: _id, timestamp: _timestamp, ...content }: BashEvent): object {
  return content;
}

/** What a client makes of a command's output events. */
export function resultOf(outputs: readonly BashEvent[]): object {
  return {
    exit_code: outputs.at(-1)?.exit_code,
    stdout: outputs.map(({ stdout }) => stdout ?? "").join(""),
    stderr: outputs.map(({ stderr }) => stderr ?? "").join(""),
  };
}
