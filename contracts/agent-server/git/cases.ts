/** The requests of the git routes, with their expected replies. */
import { type Query, reading } from "../file/scope.ts";
import type { Case } from "../file/table.ts";

type Status = "ADDED" | "UPDATED" | "DELETED";

/** The reply that lists these changes, in this order. */
export function listOf(statuses: Readonly<Record<string, Status>>): object[] {
  return Object.entries(statuses).map(([path, status]) => ({ status, path }));
}

export function changes(path: string, statuses: Readonly<Record<string, Status>>, more: Query = {}): Case {
  return { ask: reading("/git/changes", path, more), json: listOf(statuses) };
}

export function commitChanges(path: string, commit: string, statuses: Readonly<Record<string, Status>>): Case {
  return { ask: reading(`/git/commits/${commit}/changes`, path), json: listOf(statuses) };
}

export function diff(path: string, original: string | null, modified: string | null, more: Query = {}): Case {
  return { ask: reading("/git/diff", path, more), json: { original, modified } };
}

export function refused(status: number, route: string, path: string, more: Query = {}): Case {
  return { ask: reading(route, path, more), status };
}
