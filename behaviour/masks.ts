/** What differs between any two runs, and is known by its form or its name: ids, times, ports and the like. */
import { sha256 } from "../evidence-schema/digest.ts";
import { isObject, type Json } from "./json.ts";

/** The earlier pattern wins. A time keeps its zone, since a change of zone is a change of behaviour. */
const FORMS: readonly (readonly [mask: string, pattern: RegExp])[] = [
  ["<encrypted>", /gAAAAA[\w-]{40,}=*/g],
  ["<id>", /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/gi],
  ["<time>", /\d{4}-\d\d-\d\d([T ]\d\d(:|%3A)\d\d((:|%3A)\d\d([.,]\d+)?)?)?/g],
  ["<time>", /\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d/g],
  ["<hex>", /[0-9a-f]{16,}/gi],
  ["<call>", /(call|toolu|chatcmpl|resp|msg|signature|\brs)[_-]\d+(_\d+)?|resp_[\w+/]{40,}=*/g],
  ["<port>", /(?<=(127\.0\.0\.1|localhost)(:|%3A))\d+/g],
  // A lane numbers the folders of its servers as they come.
  ["<n>", /(?<=\{\{storage\}\}\/server-)\d+/g],
  ["<tmp>", /(?<=\/tmp\/)tmp\w{8}/g],
];

/** Numbers under these names are measured, handed out by the machine, or follow from the order of events. */
const MEASURED = /(^|_)(at|time|timestamp|created|latency|duration|elapsed|uptime|pid|port|seq)$/;

/** Of a longer text, only the start and a digest are compared. */
const MAX_TEXT = 2 ** 16;

export function maskedText(text: string): string {
  const masked = FORMS.reduce((rest, [mask, pattern]) => rest.replace(pattern, mask), text);
  return masked.length > MAX_TEXT ? `${masked.slice(0, 200)}… (sha256 ${sha256(masked).slice(0, 12)})` : masked;
}

/** A masked number is 0, so that it keeps its type. */
export function masked(value: Json, name = ""): Json {
  if (typeof value === "string") return maskedText(value);
  if (typeof value === "number") return MEASURED.test(name) ? 0 : value;
  if (Array.isArray(value)) return value.map((item) => masked(item, name));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [maskedText(key), masked(inner, key)]));
}
