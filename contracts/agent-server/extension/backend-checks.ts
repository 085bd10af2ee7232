import {
  equal,
  type Finding,
  type Observed,
  type Seen,
  type Stage,
  shape,
  type TypeOf,
  unobserved,
} from "../../kit/index.ts";
import { get } from "../client.ts";
import { hasFields } from "../server/replies.ts";
import { type Apps, outputOf, Status } from "./apps.ts";

export const Logs = shape("log of a backend", { logs: "string", truncated: "boolean" });
const Report = shape("report of a backend", { pid: "integer", port: "integer", starts: "integer" });

/** The status of a backend that has no process. */
export function without(state: string): object {
  return { state, pid: null, port: null };
}

/** What the backend wrote about its start, as it was read under this label. */
export function reportOf(record: Observed, label: string): Seen<TypeOf<typeof Report>> {
  const { value, at } = record.found(label);
  return record.parse(value ?? unobserved(`the backend's report "${label}"`), Report, at);
}

export function processesAre(record: Observed, label: string, count: number): Finding {
  return equal(`at "${label}" the number of the backend's processes`, outputOf(record, label), String(count));
}

export function revisionAt(record: Observed, label: string): unknown {
  return record.body(label, Status).value.revision;
}

export function logIsOneStart(record: Observed, label: string): Finding {
  const { value, at } = record.body(label, Logs);
  const lines = value.logs.trim().split("\n").sort();
  const expected = { lines: ["[stderr] warning", "[stdout] hello"], truncated: false };
  return hasFields(`the log "${label}"`, { value: { lines, truncated: value.truncated }, at }, expected);
}

/** The server reads a backend's output as it comes, so a log is whole only once it has these texts. */
export async function awaitLogs(
  stage: Stage,
  apps: Apps,
  label: string,
  role: string,
  ...texts: string[]
): Promise<void> {
  const request = get(apps.path(role, "/backend/logs"));
  await stage.poll(label, request, Logs, undefined, ({ logs }) => texts.every((text) => logs.includes(text)));
}
