/** Ways to make an answer wrong and leave its form as it is. A rule that judges the answer fails with at least one. */
import type { Content } from "../../evidence-schema/content.ts";
import type { Entry } from "../../evidence-schema/record.ts";

type Alteration = (value: unknown) => unknown;

/** Every value changes. The members that say what kind of thing an object is stay, so that a rule still finds it. */
function otherValues(value: unknown): unknown {
  if (typeof value === "string") return "altered";
  if (typeof value === "number") return value + 1;
  if (typeof value === "boolean") return !value;
  if (Array.isArray(value)) return value.length > 0 ? value.map(otherValues) : ["altered"];
  if (typeof value !== "object" || value === null) return value;
  const members = Object.entries(value);
  return Object.fromEntries(
    members.map(([name, each]) => [name, /^(kind|type)$/.test(name) ? each : otherValues(each)]),
  );
}

function emptyLists(value: unknown): unknown {
  if (Array.isArray(value)) return [];
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, emptyLists(each)]));
}

export const ALTERATIONS: readonly Alteration[] = [otherValues, emptyLists];

function alteredContent({ text }: Content, alteration: Alteration): Content {
  try {
    return { text: JSON.stringify(alteration(JSON.parse(text))) };
  } catch {
    return { text: "altered" };
  }
}

export function altered(entry: Entry, alteration: Alteration): Entry {
  if (entry.kind === "reply") return { ...entry, body: alteredContent(entry.body, alteration) };
  return entry.kind === "frame" ? { ...entry, data: alteredContent(entry.data, alteration) } : entry;
}
