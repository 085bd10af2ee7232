/** Finds the parts of a contract's surface that a scenario has used, and the server's answers to each. */
import * as z from "zod";
import { Routes } from "../../contracts/kit/routes.ts";
import type { Entry } from "../../evidence-schema/record.ts";
import type { Surface } from "../../evidence-schema/surface.ts";

/** By the name of the part, the numbers of its successful replies and of its frames. A field has none of its own. */
export type Uses = Map<string, Set<number>>;

const JsonObject = z.record(z.string(), z.unknown());

function fieldsOf(body: string | undefined): string[] {
  try {
    return Object.keys(JsonObject.parse(JSON.parse(body ?? "")));
  } catch {
    return [];
  }
}

/** Only a request that succeeded counts: a refusal shows nothing of what an operation does. */
export function usesIn(entries: readonly Entry[], { operations, sockets = [], fields = [] }: Surface): Uses {
  const routes = new Routes([...operations, ...sockets]);
  const uses: Uses = new Map();
  const asked = new Map<number, { name: string; body?: string | undefined }>();

  for (const entry of entries) {
    if (entry.kind === "request" || entry.kind === "stream" || entry.kind === "open") {
      const name = routes.nameOf(entry.kind === "open" ? "WS" : entry.method, entry.path);
      if (name) asked.set(entry.step, { name, body: entry.kind === "open" ? undefined : entry.body });
    }
    const hasSucceeded = entry.kind === "frame" || (entry.kind === "reply" && entry.status < 300);
    const request = hasSucceeded ? asked.get(entry.step) : undefined;
    if (!request) continue;
    const answers = uses.get(request.name) ?? new Set<number>();
    uses.set(request.name, answers.add(entry.seq));
    const named = fieldsOf(request.body).map((field) => `${request.name} ${field}`);
    for (const field of named.filter((each) => fields.includes(each))) uses.set(field, new Set());
  }
  return uses;
}
