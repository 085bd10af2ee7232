/** The record as the rows of a timeline. */
import type * as z from "zod";
import { type Evidence, linesOf } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { ModelCall } from "../evidence-schema/provider.ts";
import { Entry, scenarioOf } from "../evidence-schema/record.ts";
import { partsOf } from "./excerpt.ts";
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
    ["script", "release", "site", "visit", "model-call", "model-left", "probe"].map((kind) => [kind, PROVIDER]),
  ),
};

/** A line that is damaged is passed over. The verdict says so already. */
function wholeLines<T>(evidence: Evidence, name: string, schema: z.ZodType<T>): (T | undefined)[] {
  return Array.from(linesOf(evidence.get(name)), (line) => {
    try {
      return schema.parse(JSON.parse(line));
    } catch {
      return undefined;
    }
  });
}

function cut(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}… (${text.length - length} more in the evidence)` : text;
}

/** Healthy probes and the provider's acknowledgements are left out, unless a rule cites them. */
export function rowsOf(evidence: Evidence, cited: ReadonlySet<number>): Row[] {
  const entries = wholeLines(evidence, FILES.record, Entry).filter((entry) => entry !== undefined);
  const calls = wholeLines(evidence, FILES.calls, ModelCall);
  const share = Math.min(Math.floor(ALL_BODIES / entries.length), ONE_BODY);
  const asked = new Map<string, string>();
  return entries.flatMap((entry) => {
    const step = "step" in entry ? `${entry.scenario} ${entry.step}` : "";
    const onSocket = ["open", "send", "close", "stall"].includes(entry.kind) && "label" in entry;
    const answers = ["reply", "opened", "frame", "closed", "broken", "done"].includes(entry.kind);
    const lane = (answers ? asked.get(step) : onSocket ? `ws ${entry.label}` : LANES[entry.kind]) ?? CONTROLLER;
    if (step && !answers) asked.set(step, lane);
    const routine =
      (entry.kind === "probe" && entry.healthy) ||
      (entry.kind === "done" && entry.outcome === "ok" && !entry.found && lane === PROVIDER);
    if (routine && !cited.has(entry.seq)) return [];

    const [what, said] = partsOf(entry);
    const body = entry.kind === "model-call" ? (calls[entry.call]?.request.text ?? "") : said;
    return {
      seq: entry.seq,
      ms: entry.ms,
      scenario: scenarioOf(entry) ?? undefined,
      lane,
      head: cut("label" in entry && entry.label !== what ? `${entry.label} ${what}` : what, 500),
      body: cut(body, cited.has(entry.seq) ? CITED_BODY : share),
      restart: entry.kind === "server" || undefined,
    };
  });
}
