/** The bash, file and git routes exist twice: once for the whole server, and once under each conversation. */
import type { HttpRequest, Scenario, Stage } from "../../kit/index.ts";
import { Chat, get, post, query, workspaceOf } from "../client.ts";
import { SESSION_HEADER } from "../launch.ts";
import { realScenario, routeScenario } from "../real-scenario.ts";

/** Where the routes begin, and the folder that the scenario works in. */
export interface Place {
  readonly api: string;
  readonly folder: string;
}

export interface Scope {
  /** Ends a scenario's id. */
  readonly number: string;
  /** Names the routes in a title. */
  readonly routes: string;
  /** Where the routes begin in the OpenAPI document. */
  readonly documented: string;
  readonly scenario: (definition: Parameters<typeof realScenario>[0]) => Scenario;
  readonly open: (stage: Stage) => Promise<Place>;
}

export function placeOf(chat: Chat): Place {
  return { api: chat.path, folder: chat.workspace };
}

export const SERVER: Scope = {
  number: "001",
  routes: "the server's routes",
  documented: "/api",
  scenario: routeScenario,
  open: async (stage) => ({ api: "/api", folder: workspaceOf(stage, "folder") }),
};

export const CONVERSATION: Scope = {
  number: "002",
  routes: "a conversation's routes",
  documented: "/api/conversations/{runtime_conversation_id}",
  scenario: realScenario,
  open: async (stage) => placeOf(await Chat.start(stage)),
};

export const SCOPES: readonly Scope[] = [SERVER, CONVERSATION];

/** A request that still needs to know its place. */
export type Ask = (place: Place) => HttpRequest;
export type Query = Parameters<typeof query>[0];

/** A GET of a route whose parameter `path` is this path in the place's folder. */
export function reading(route: string, path: string, more: Query = {}): Ask {
  return ({ api, folder }) => get(`${api}${route}${query({ path: `${folder}/${path}`, ...more })}`);
}

export function downloading(path: string): Ask {
  return reading("/file/download", path);
}

export function uploading(path: string, content: string | Uint8Array): Ask {
  return ({ api, folder }) => ({
    method: "POST",
    path: `${api}/file/upload${query({ path: `${folder}/${path}` })}`,
    headers: SESSION_HEADER,
    multipart: { file: { filename: "another-name.bin", content } },
  });
}

export function makingFolder(path: string): Ask {
  return ({ api, folder }) => post(`${api}/file/create_directory${query({ path: `${folder}/${path}` })}`);
}

/** The same request, with a path that is not absolute. */
export function relative(ask: Ask): Ask {
  return ({ api }) => ask({ api, folder: "relative" });
}
