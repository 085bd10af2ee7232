import type { Finding, Observed } from "../../kit/index.ts";
import { hasFields } from "../server/replies.ts";
import { Listing, nameOf } from "./apps.ts";

/** Of the scenario's extensions, the list under this label has exactly these, by their roles and with these fields. */
export function listIs(record: Observed, label: string, expected: Readonly<Record<string, object>>): Finding {
  const { value, at } = record.body(label, Listing);
  const ours = value.canvas_extensions.filter(({ name }) => name.endsWith(nameOf(record, "")));
  const wanted = Object.entries(expected).map(([role, fields]) => ({ name: nameOf(record, role), ...fields }));
  const byName = (a: { name: string }, b: { name: string }): number => (a.name < b.name ? -1 : 1);
  return hasFields(`the list "${label}"`, { value: ours.sort(byName), at }, wanted.sort(byName));
}
