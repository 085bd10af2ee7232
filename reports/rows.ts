/** The record as the rows of a timeline. */
import type * as z from "zod";
import { linesOf } from "../evidence-schema/bulk.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { ModelCall } from "../evidence-schema/provider.ts";
import { Entry, scenarioOf } from "../evidence-schema/record.ts";
import { parsed, wordsOf } from "./excerpt.ts";
import { CLIENT, CONTROLLER, PROVIDER, REST, type Row } from "./page-data.ts";

/** In characters. The whole is shared out among the entries, so that a browser can open any report. */
const ALL_BODIES = 2 ** 26;
const ONE_BODY = 2 ** 14;
const CITED_BODY = 2 ** 16;

const LANES: Partial<Record<Entry["kind"], string>> = {
  request: REST,
  tapped: CLIENT,
  client: CLIENT,
  ...Object.fromEntries(
    ["script", "release", "site", "visit", "model-call", "model-refused", "model-left", "probe"].map((kind) => [
      kind,
      PROVIDER,
    ]),
  ),
};

/** Some lines at a time. One that is damaged is undefined. */
async function* wholeLines<T>(
  evidence: Evidence,
  name: string,
  schema: z.ZodType<T>,
): AsyncGenerator<(T | undefined)[]> {
  for await (const lines of linesOf(evidence.get(name))) yield lines.map((line) => parsed(line, schema));
}

async function countEntries(evidence: Evidence): Promise<number> {
  let count = 0;
  for await (const lines of linesOf(evidence.get(FILES.record))) count += lines.length;
  return count;
}

/** The request of each model call, in their order. */
async function requestsOf(evidence: Evidence): Promise<string[]> {
  const requests: string[] = [];
  for await (const calls of wholeLines(evidence, FILES.calls, ModelCall))
    for (const call of calls) requests.push(call?.request.text ?? "");
  return requests;
}

function cut(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}… (${text.length - length} more in the evidence)` : text;
}

/**
 * Some rows at a time, since a record may be larger than the heap.
 * Healthy probes and the provider's acknowledgements are left out, unless a rule cites them.
 */
export async function* rowsOf(
  evidence: Evidence,
  cited: ReadonlySet<number>,
  part: number,
  parts: number,
): AsyncGenerator<Row[]> {
  const requests = await requestsOf(evidence);
  const share = Math.min(Math.floor(ALL_BODIES / parts / (await countEntries(evidence))), ONE_BODY);
  const asked = new Map<string, string>();
  const rowOf = (entry: Entry | undefined): Row | [] => {
    if (!entry) return [];
    const step = "step" in entry ? `${entry.scenario} ${entry.step}` : "";
    const onSocket = ["open", "send", "close", "stall"].includes(entry.kind) && "label" in entry;
    const answers = ["reply", "opened", "frame", "closed", "broken", "done"].includes(entry.kind);
    const lane = (answers ? asked.get(step) : onSocket ? `ws ${entry.label}` : LANES[entry.kind]) ?? CONTROLLER;
    if (step && !answers) asked.set(step, lane);
    const routine =
      (entry.kind === "probe" && entry.healthy) ||
      (entry.kind === "done" && entry.outcome === "ok" && !entry.found && lane === PROVIDER);
    if (routine && !cited.has(entry.seq)) return [];

    const [what, said] = wordsOf(entry);
    const isModelCall = entry.kind === "model-call" || entry.kind === "model-refused";
    const body = isModelCall ? (requests[entry.call] ?? "") : said;
    return {
      seq: entry.seq,
      ms: entry.ms,
      scenario: scenarioOf(entry) ?? undefined,
      place:
        entry.kind === "begin" || entry.kind === "server"
          ? `${part}/${entry.lane ?? 1}/`
          : step
            ? undefined
            : `${part}/`,
      lane,
      head: cut("label" in entry && entry.label !== what ? `${entry.label} ${what}` : what, 500),
      body: cut(body, cited.has(entry.seq) ? CITED_BODY : share),
      restart: entry.kind === "server" || undefined,
    };
  };
  for await (const entries of wholeLines(evidence, FILES.record, Entry)) yield entries.flatMap(rowOf);
}
