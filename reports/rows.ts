/** The record as the rows of a timeline. */
import type * as z from "zod";
import { jsonOf } from "../behaviour/json.ts";
import { linesOf } from "../evidence-schema/bulk.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { excerptHeading } from "../evidence-schema/log.ts";
import { ModelCall, Visit } from "../evidence-schema/provider.ts";
import { Entry, scenarioOf } from "../evidence-schema/record.ts";
import { conversationOf } from "./conversation.ts";
import { parsed, wordsOf } from "./excerpt.ts";
import { CLIENT, CONTROLLER, PROVIDER, REST, type Row } from "./page-data.ts";

/** In characters. `ALL_BODIES` is shared out among the entries, so that a browser can open any report. */
const ALL_BODIES = 2 ** 26;
const ONE_BODY = 2 ** 14;
const CITED_BODY = 2 ** 16;

type RowContent = Pick<Row, "body" | "turns" | "system" | "log">;

const COLUMNS: Partial<Record<Entry["kind"], string>> = {
  request: REST,
  tapped: CLIENT,
  client: CLIENT,
  script: PROVIDER,
  release: PROVIDER,
  site: PROVIDER,
  peer: PROVIDER,
  visit: PROVIDER,
  "model-call": PROVIDER,
  "model-refused": PROVIDER,
  "model-left": PROVIDER,
  probe: PROVIDER,
};
const CONNECTION_ACTIONS: readonly Entry["kind"][] = ["open", "stream", "send", "close", "stall"];
const ANSWERS: readonly Entry["kind"][] = ["reply", "opened", "frame", "closed", "broken", "done"];

/** Gives each entry its column. An answer goes into the column of its action, so it must see the entries in order. */
class Columns {
  private readonly byStep = new Map<string, string>();
  /** The scenario and the label of each stream. Any other connection is a socket. */
  private readonly streams = new Set<string>();

  of(entry: Entry): string {
    if (!("step" in entry)) return COLUMNS[entry.kind] ?? CONTROLLER;
    const step = `${entry.scenario} ${entry.step}`;
    if (ANSWERS.includes(entry.kind)) return this.byStep.get(step) ?? CONTROLLER;
    const connection = `${entry.scenario} ${entry.label}`;
    if (entry.kind === "stream") this.streams.add(connection);
    const ofConnection = `${this.streams.has(connection) ? "stream" : "ws"} ${entry.label}`;
    const column = CONNECTION_ACTIONS.includes(entry.kind) ? ofConnection : (COLUMNS[entry.kind] ?? CONTROLLER);
    this.byStep.set(step, column);
    return column;
  }
}

/** A healthy probe, or the provider's acknowledgement of a control. */
function isRoutine(entry: Entry, column: string): boolean {
  if (entry.kind === "probe") return entry.healthy;
  return entry.kind === "done" && entry.outcome === "ok" && !entry.found && column === PROVIDER;
}

function placeOf(entry: Entry, part: number): Row["place"] {
  if (entry.kind === "begin" || entry.kind === "server") return `${part}/${entry.lane ?? 1}/`;
  return "step" in entry ? undefined : `${part}/`;
}

/** Gives some lines at a time. A damaged line is undefined. */
async function* parsedLines<T>(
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

/** By line. A damaged line is undefined. */
async function witnessOf<T>(evidence: Evidence, name: string, schema: z.ZodType<T>): Promise<(T | undefined)[]> {
  const batches: (T | undefined)[][] = [];
  for await (const batch of parsedLines(evidence, name, schema)) batches.push(batch);
  return batches.flat();
}

function describeVisit({ method, path, query, token, status, headers, body }: Visit): string {
  const sent = { query: query?.text, headers: headers && jsonOf(headers), body: body && jsonOf(body) };
  return JSON.stringify({ method, path, "had the site's token": token, "answered with": status, ...sent });
}

function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}… (${text.length - length} more in the evidence)` : text;
}

/** What the rows of all parts of a run share. */
export interface RowContext {
  readonly cited: ReadonlySet<number>;
  readonly parts: number;
  /** The number of each system prompt. New prompts are added. */
  readonly systemPrompts: Map<string, number>;
  /** From the logs, by heading. */
  readonly excerpts: ReadonlyMap<string, string>;
}

function modelCallContent(call: ModelCall | undefined, length: number, prompts: Map<string, number>): RowContent {
  const conversation = call && conversationOf(call);
  if (!conversation) return { body: shorten(call?.request.text ?? "", length) };
  const prompt = shorten(conversation.system, CITED_BODY);
  if (!prompts.has(prompt)) prompts.set(prompt, prompts.size);
  const turns = conversation.turns.map(([who, text]) => [who, shorten(text, length)] as const);
  return { body: shorten(turns.at(-1)?.join(": ") ?? "", 600), turns, system: prompts.get(prompt) };
}

/**
 * Some rows at a time, since a record may be larger than the heap.
 * Healthy probes and the provider's acknowledgements are left out, unless a rule cites them.
 */
export async function* rowsOf(evidence: Evidence, part: number, context: RowContext): AsyncGenerator<Row[]> {
  const { cited, parts, systemPrompts, excerpts } = context;
  const calls = await witnessOf(evidence, FILES.calls, ModelCall);
  const visits = await witnessOf(evidence, FILES.visits, Visit);
  const share = Math.min(Math.floor(ALL_BODIES / parts / (await countEntries(evidence))), ONE_BODY);
  const contentOf = (entry: Entry, said: string): RowContent => {
    const length = cited.has(entry.seq) ? CITED_BODY : share;
    const isModelCall = entry.kind === "model-call" || entry.kind === "model-refused";
    if (isModelCall) return modelCallContent(calls[entry.call], length, systemPrompts);
    const visit = entry.kind === "visit" ? visits[entry.visit] : undefined;
    const log = entry.kind === "reply" && entry.status >= 500 ? excerpts.get(excerptHeading(entry)) : undefined;
    return { body: shorten(visit ? describeVisit(visit) : said, length), log };
  };
  const columns = new Columns();
  const rowOf = (entry: Entry | undefined): Row | [] => {
    if (!entry) return [];
    const column = columns.of(entry);
    if (isRoutine(entry, column) && !cited.has(entry.seq)) return [];

    const [what, said] = wordsOf(entry);
    const isLook = entry.kind === "read" || (entry.kind === "request" && entry.method === "GET");
    return {
      seq: entry.seq,
      ms: entry.ms,
      scenario: scenarioOf(entry) ?? undefined,
      place: placeOf(entry, part),
      step: "step" in entry ? entry.step : undefined,
      isLook: isLook || undefined,
      column,
      head: shorten("label" in entry && entry.label !== what ? `${entry.label} ${what}` : what, 500),
      ...contentOf(entry, said),
      restart: entry.kind === "server" ? true : undefined,
    };
  };
  for await (const entries of parsedLines(evidence, FILES.record, Entry)) yield entries.flatMap(rowOf);
}
