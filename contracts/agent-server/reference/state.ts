import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Conversation } from "./conversation.ts";
import type { Faults } from "./faults.ts";

export interface State {
  readonly root: string;
  readonly sessionKey: string;
  readonly faults: Faults;
  readonly conversations: Map<string, Conversation>;
}

export function loadState(root: string, sessionKey: string, faults: Faults): State {
  mkdirSync(root, { recursive: true });
  const folders = readdirSync(root)
    .map((name) => join(root, name))
    .filter((folder) => existsSync(join(folder, "meta.json")));
  if (faults.has("restart-never-ready") && folders.length > 0) throw new Error("The storage is locked.");
  const loaded = faults.has("restart-loses-conversation")
    ? []
    : folders.map((folder) => Conversation.load(folder, faults));
  return { root, sessionKey, faults, conversations: new Map(loaded.map((each) => [each.id, each])) };
}
