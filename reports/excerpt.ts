/** Record entries, each on one line. */
import { type Evidence, linesOf } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { Entry } from "../evidence-schema/record.ts";

/** Ids and times would fill the line before it got to anything that tells two entries apart. */
function brief(json: string): string {
  return json
    .replace(/"(?:timestamp|parent_id)":"[^"]*",?/g, "")
    .replace(/\b([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g, "$1…");
}

function content(entry: Entry): string {
  switch (entry.kind) {
    case "request":
      return `→ ${entry.method} ${entry.path} ${entry.body ?? ""}`;
    case "open":
      return `→ open ${entry.path}`;
    case "send":
      return `→ ${entry.text}`;
    case "reply":
      return `← ${entry.status} ${entry.body.text}`;
    case "frame":
      return `← ${entry.data.text}`;
    case "closed":
      return `← close ${entry.code} ${entry.reason.text}`;
    case "model-call":
      return `model call ${entry.call + 1} for ${entry.cue ?? "no script"}`;
    case "probe":
      return entry.healthy ? "the provider answers its probe" : `probe failed: ${entry.detail}`;
    case "server":
      return `server ${entry.event} ${entry.detail}`;
    case "done":
      return `${entry.outcome} ${entry.detail}${entry.found ? `found ${JSON.stringify(entry.found.text)}` : ""}`;
    case "tapped":
      return `client ${entry.what} ${entry.data.text}`;
    case "visit":
      return `visit ${entry.visit + 1} to a site`;
    default:
      return `${entry.kind} ${"detail" in entry ? entry.detail : ""}`;
  }
}

export function describeEntry(entry: Entry): string {
  const label = "label" in entry ? `${entry.label} ` : "";
  return `#${entry.seq} ${(entry.ms / 1000).toFixed(2)} s  ${label}${brief(content(entry).slice(0, 2000))}`.trimEnd();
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
