/** The requests of this family. */
import type { HttpRequest, Stage } from "../../kit/index.ts";
import { get, post } from "../client.ts";

export const SETTINGS = "/api/settings";
export const SECRETS = "/api/settings/secrets";
export const LLM_PROFILES = "/api/profiles";
export const AGENT_PROFILES = "/api/agent-profiles";
export const META_PROFILES = "/api/meta-profiles";
export const CONNECTIONS = "/api/llm/provider-connections";
export const WORKSPACES = "/api/workspaces";

/** Where the server keeps its stores, as its shell names the folder. */
const STORES = '"$HOME/.openhands"';
/** What the server shows in place of a secret. */
export const MASK = "**********";
/** The address and the key of the scripted model. */
export const PROVIDER = { base_url: "{{provider-url}}/v1", api_key: "{{provider-key}}" };

/** Sends the requests one after another, each under its label. */
export async function send(stage: Stage, requests: Readonly<Record<string, HttpRequest>>): Promise<void> {
  for (const [label, request] of Object.entries(requests)) await stage.request(label, request);
}

export function patch(path: string, body: object): HttpRequest {
  return post(path, body, "PATCH");
}

export function patchAgent(diff: object): HttpRequest {
  return patch(SETTINGS, { agent_settings_diff: diff });
}

/** A read that asks for secrets. One that asks for plain text needs a label that begins with "plain". */
export function exposing(path: string, mode = "plaintext"): HttpRequest {
  const request = get(path);
  return { ...request, headers: { ...request.headers, "X-Expose-Secrets": mode } };
}

export function putSecret(name: string, value: string, description?: string): HttpRequest {
  return post(SECRETS, { name, value, description }, "PUT");
}

/** By default the model is named after the profile. */
export function saveLlm(name: string, llm: object = {}): HttpRequest {
  return post(`${LLM_PROFILES}/${name}`, { llm: { model: `openai/${name}`, ...llm } });
}

export function saveAgent(name: string, profile: object = {}): HttpRequest {
  return post(`${AGENT_PROFILES}/${name}`, { llm_profile_ref: "kept-llm", ...profile });
}

export const ROUTING = { classifier_model: "kept-judge", classes: [{ description: "Hard tasks", model: "kept-big" }] };

export function saveMeta(name: string, profile: object = ROUTING): HttpRequest {
  return post(`${META_PROFILES}/${name}`, profile);
}

export function activate(store: string, name: string): HttpRequest {
  return post(`${store}/${name}/activate`);
}

export function rename(store: string, from: string, to: string): HttpRequest {
  return post(`${store}/${from}/rename`, { new_name: to });
}

/** An entry of the list of workspaces. The folder need not exist. */
export function folder(name: string): { id: string; name: string; path: string } {
  return { id: `id of ${name}`, name, path: `/projects/${name}` };
}

/** Runs these commands in the folder of the stores, up to the first that fails. The reply has their `stdout`. */
export function inStores(...commands: string[]): HttpRequest {
  const command = [`mkdir -p ${STORES}`, `cd ${STORES}`, ...commands].join(" && ");
  return post("/api/bash/execute_bash_command", { command, timeout: 60 });
}
