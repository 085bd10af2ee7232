/** One step, or one sign, as Python. All that comes from the evidence goes through `literal`. */
import { isDeepStrictEqual } from "node:util";
import { type Json, jsonOf } from "../../behaviour/json.ts";
import type { Action, FileEdit } from "../../evidence-schema/record.ts";
import { type Flow, withPlaceholders } from "./flows.ts";
import { bracketed, literal } from "./literal.ts";
import { changedAt, describePath, EACH, leavesOf, type Path } from "./paths.ts";
import type { Sign } from "./signs.ts";

type Of<Kind> = Extract<Action, { kind: Kind }>;

export function callOf(name: string, ...args: (string | false | undefined)[]): string {
  return bracketed(
    `${name}(`,
    args.filter((each) => typeof each === "string"),
    ")",
  );
}

/** A label is the contract's text, and a variable's name has only letters and digits of it. */
export function variableOf({ label, step }: Action): string {
  const words = label.toLowerCase().match(/[a-z][a-z0-9]*/g) ?? ["step"];
  return [...words.slice(0, 3), step].join("_");
}

export function pickOf(variable: string, path: Path): string {
  if (path.length === 0) return variable;
  return callOf("pick", variable, ...path.map((key) => (key === EACH ? "EACH" : literal(key))));
}

export function signOf({ source, path, test, value }: Sign, variable: string): string {
  const { action } = source;
  const what = `${describePath(path) || "any part"} of "${action.label}"`;
  const found = pickOf(variable, path);
  if (test === "count")
    return callOf("equals", literal(`the number of ${what}`), `len(${found} or [])`, literal(value));
  return callOf(test, literal(what), found, !["exists", "is_unsorted"].includes(test) && literal(value));
}

/** Writes the arguments of actions, with placeholders for what the scenario took from the server. */
export class Arguments {
  constructor(
    private readonly flows: readonly Flow[],
    private readonly usualHeaders: Readonly<Record<string, string>>,
  ) {}

  of(value: unknown): string {
    let filled: Json = JSON.parse(JSON.stringify(value ?? null));
    for (const [path, leaf] of leavesOf(filled)) {
      const text = typeof leaf === "string" ? withPlaceholders(leaf, this.flows) : leaf;
      if (text !== leaf) filled = changedAt(filled, path, () => text);
    }
    return literal(filled);
  }

  /** Undefined for the usual headers. `isJson` says that the script sets the content type by itself. */
  headers(headers: Readonly<Record<string, string>>, isJson = false): string | undefined {
    const isImplied = ([name, value]: [string, string]): boolean =>
      isJson && name.toLowerCase() === "content-type" && value === "application/json";
    const own = Object.fromEntries(Object.entries(headers).filter((header) => !isImplied(header)));
    return isDeepStrictEqual(own, this.usualHeaders) ? undefined : `headers=${this.of(own)}`;
  }

  request({ method, path, headers, body, latin1 }: Of<"request" | "stream">): (string | undefined)[] {
    const value = jsonOf({ text: body ?? "" });
    const saysJson = Object.values(headers).includes("application/json");
    const isJson = saysJson && typeof value === "object" && value !== null && JSON.stringify(value) === body;
    const text = this.of(isJson ? value : body);
    const content = latin1 ? `(${text}).encode("latin-1")` : text;
    return [literal(method), this.of(path), body === undefined ? undefined : content, this.headers(headers, isJson)];
  }

  fileEdit(edit: FileEdit): string {
    const counting =
      edit.kind === "plant" && edit.count !== undefined && `first=${edit.from ?? 0}, count=${edit.count}`;
    return callOf("write", this.of(edit.path), this.of(edit.text), counting);
  }
}
