/** Record entries, each on one line. */
import { type Evidence, linesOf } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { Entry } from "../evidence-schema/record.ts";
import { brief } from "./text.ts";

/** What happened, and its content. */
export function partsOf(entry: Entry): [what: string, body: string] {
  switch (entry.kind) {
    case "request":
      return [`→ ${entry.method} ${entry.path}`, entry.body ?? ""];
    case "open":
      return [`→ open ${entry.path}`, ""];
    case "send":
      return ["→", entry.text];
    case "reply":
      return [`← ${entry.status}`, entry.body.text];
    case "frame":
      return ["←", entry.data.text];
    case "closed":
      return [`← close ${entry.code}`, entry.reason.text];
    case "model-call":
      return [`model call ${entry.call + 1} for ${entry.cue ?? "no script"}`, ""];
    case "probe":
      return [entry.healthy ? "the provider answers its probe" : "probe failed:", entry.detail];
    case "server":
      return [`server ${entry.event}`, entry.detail];
    case "done":
      return [
        `${entry.outcome} ${entry.detail}`.trim(),
        entry.found ? `found ${JSON.stringify(entry.found.text)}` : "",
      ];
    case "tapped":
      return [`client ${entry.what}`, entry.data.text];
    case "visit":
      return [`visit ${entry.visit + 1} to a site`, ""];
    case "script":
      return [`script for ${entry.cue}`, JSON.stringify(entry.replies)];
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
  const content = brief(partsOf(entry).join(" ").slice(0, 2000));
  return `#${entry.seq} ${(entry.ms / 1000).toFixed(2)} s  ${label}${content}`.trimEnd();
}

/** Only for entries that a verdict names, which the judge has parsed before. */
export function entriesAt(evidence: Evidence, wanted: ReadonlySet<number>): Map<number, Entry> {
  const found = new Map<number, Entry>();
  let seq = 0;
  for (const line of wanted.size > 0 ? linesOf(evidence.get(FILES.record)) : []) {
    if (wanted.has(seq)) found.set(seq, Entry.parse(JSON.parse(line)));
    seq += 1;
  }
  return found;
}
