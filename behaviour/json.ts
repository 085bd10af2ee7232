import type { Content } from "../evidence-schema/content.ts";
import type { Entry } from "../evidence-schema/record.ts";

export type Json = string | number | boolean | null | Json[] | JsonObject;
export interface JsonObject {
  [name: string]: Json;
}

/** Deeper JSON is read as a text, so that a candidate cannot exhaust the stack of the code that walks it. */
const MAX_DEPTH = 100;

export function isObject(value: Json | undefined): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function member(object: JsonObject, name: string): Json | undefined {
  return Object.hasOwn(object, name) ? object[name] : undefined;
}

function isDeeperThan(value: Json, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === 0 || Object.values(value).some((inner) => isDeeperThan(inner, depth - 1));
}

/** A body or a frame as JSON, or else as its text. */
export function jsonOf({ text }: Content): Json {
  try {
    const value: Json = JSON.parse(text);
    return isDeeperThan(value, MAX_DEPTH) ? text : value;
  } catch {
    return text;
  }
}

/** A Server-Sent Event that has only data is read as that data. */
export function jsonOfFrame({ data, sse }: Extract<Entry, { kind: "frame" }>): Json {
  return jsonOf(sse ? { text: data.text.replace(/^data: ?/, "") } : data);
}
