/** Record entries, each on one line. */
import type * as z from "zod";
import { linesOf } from "../evidence-schema/bulk.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { Entry } from "../evidence-schema/record.ts";
import { partsOf } from "../evidence-schema/shards.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import { brief } from "./text.ts";

const HELD = { restart: " (sent just before the kill)", open: " (sent while the socket connects)" };

function toSecond({ to }: { readonly to?: "second" | undefined }): string {
  return to ? " on the second server" : "";
}

/** What happened, in a few words, and the entry's content. */
export function wordsOf(entry: Entry): [what: string, body: string] {
  switch (entry.kind) {
    case "request":
      return [
        `→ ${entry.method} ${entry.path}${toSecond(entry)}${entry.heldFor ? HELD[entry.heldFor] : ""}`,
        entry.body ?? "",
      ];
    case "open":
      return [`→ open ${entry.path}${toSecond(entry)}`, entry.protocols?.join(", ") ?? ""];
    case "stream":
      return [`→ ${entry.method} ${entry.path}${toSecond(entry)}, as a stream`, entry.body ?? ""];
    case "opened":
      return [entry.status ? `← ${entry.status}, opened` : "opened", ""];
    case "send":
      return [entry.binary ? "→ binary" : "→", entry.text];
    case "reply":
      return [`← ${entry.status}`, entry.body.text];
    case "frame":
      return [entry.binary ? "← binary" : "←", entry.data.text];
    case "closed":
      return [`← close ${entry.code}`, entry.reason.text];
    case "peer":
      return [`a peer of the kind ${entry.peer.kind}`, JSON.stringify(entry.peer)];
    case "start-second":
      return ["asks for a second server", ""];
    case "kill":
      return [`asks to kill the ${entry.which} server`, ""];
    case "model-call":
      return [
        `model call ${entry.call + 1} for ${entry.cue ?? "no script"}`,
        entry.byDefault ? "gets the default reply" : "",
      ];
    case "model-refused":
      return [`model call ${entry.call + 1} to ${entry.route}, which the provider does not serve`, ""];
    case "probe":
      return [entry.healthy ? "the provider answers its probe" : "probe failed:", entry.detail];
    case "server":
      return [`${entry.second ? "second " : ""}server ${entry.event}`, entry.detail];
    case "done":
      return [
        `${entry.outcome} ${entry.detail}`.trim(),
        entry.found ? `found ${JSON.stringify(entry.found.text)}` : "",
      ];
    case "tapped":
      return [`client ${entry.what}`, entry.data.text];
    case "visit":
      // A record of version 0.1.0 has only the visit's number.
      if (!entry.cue) return [`visit ${entry.visit + 1} to a site`, ""];
      return [`the site ${entry.cue} gets ${entry.method} ${entry.path || "/"}`, entry.body?.text ?? ""];
    case "script":
      return [
        `script for ${entry.cue}`,
        JSON.stringify(entry.otherwise ? { replies: entry.replies, otherwise: entry.otherwise } : entry.replies),
      ];
    case "client":
      return ["runs", entry.program];
    case "read":
      return ["read", entry.path];
    case "restart":
      return ["asks for a restart", entry.whileDown ? JSON.stringify(entry.whileDown) : ""];
    default:
      return [entry.kind, "detail" in entry ? entry.detail : ""];
  }
}

export function describeEntry(entry: Entry): string {
  const label = "label" in entry ? `${entry.label} ` : "";
  const content = brief(wordsOf(entry).join(" ").slice(0, 2000));
  return `#${entry.seq} ${(entry.ms / 1000).toFixed(2)} s  ${label}${content}`.trimEnd();
}

/** Reads the entries with these numbers, and the ids of the scenarios that begin. Other lines are not even parsed. */
async function scanRecord(
  part: Evidence,
  wanted: ReadonlySet<number>,
): Promise<{ found: Map<number, Entry>; begun: Set<string> }> {
  const found = new Map<number, Entry>();
  const begun = new Set<string>();
  let seq = 0;
  for await (const lines of linesOf(part.get(FILES.record))) {
    for (const line of lines) {
      const isNeeded = wanted.has(seq) || line.slice(0, 100).includes('"kind":"begin"');
      seq += 1;
      const entry = isNeeded ? parsed(line, Entry) : undefined;
      if (entry) found.set(entry.seq, entry);
      if (entry?.kind === "begin") begun.add(entry.scenario);
    }
  }
  return { found, begun };
}

/** For each rule, the first entries that it cites. Among shards, they come from the shard that played the scenario. */
export async function citedEntries(
  { scenarios }: Verdict,
  evidence: Evidence,
  perRule: number,
): Promise<Map<string, Entry[]>> {
  const citations = scenarios.flatMap(({ id, rules }) =>
    rules.map((rule) => ({ scenario: id, rule: rule.id, seqs: rule.entries?.slice(0, perRule) ?? [] })),
  );
  const wanted = new Set(citations.flatMap(({ seqs }) => seqs));
  const cited = new Map<string, Entry[]>();
  if (wanted.size === 0) return cited;
  for (const part of partsOf(evidence)) {
    const { found, begun } = await scanRecord(part, wanted);
    for (const { scenario, rule, seqs } of citations) {
      const entries = seqs.flatMap((seq) => found.get(seq) ?? []);
      if (begun.has(scenario)) cited.set(rule, entries);
    }
  }
  return cited;
}

/** From each scenario's first entry to its last action. Other lines are not even parsed. */
export async function secondsOfScenarios(evidence: Evidence): Promise<Map<string, number>> {
  const begun = new Map<string, number>();
  const seconds = new Map<string, number>();
  for (const part of partsOf(evidence)) {
    for await (const lines of linesOf(part.get(FILES.record))) {
      for (const line of lines.filter((each) => /"kind":"(begin|end)"/.test(each.slice(0, 100)))) {
        const entry = parsed(line, Entry);
        if (entry?.kind === "begin") begun.set(entry.scenario, entry.ms);
        if (entry?.kind === "end")
          seconds.set(entry.scenario, (entry.ms - (begun.get(entry.scenario) ?? entry.ms)) / 1000);
      }
    }
  }
  return seconds;
}

/** Undefined for a damaged line. The verdict reports the damage already. */
export function parsed<T>(line: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}
