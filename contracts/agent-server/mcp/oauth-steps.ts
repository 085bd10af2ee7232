/** The steps of MCP-OAUTH-001. */
import { type HttpRequest, type Stage, shape } from "../../kit/index.ts";
import { get, post } from "../client.ts";
import { expiredState, type OAuthServer, startOAuthServer } from "./oauth-server.ts";

export const Started = shape("start of OAuth", { job_id: "string", "authorization_url?": "string" });
const Job = shape("OAuth job", { status: "string", callback_ready: "boolean", "oauth_state?": "any" });

export const CLIENT = {
  type: "oauth",
  scopes: ["read", "write"],
  client_name: "Åsa's client",
  client_auth_method: "none",
  additional_client_metadata: { software_id: "made-up" },
};
const STATIC_CLIENT = { type: "oauth", client_id: "static", client_secret: "made-up" };

function probe(route: string, server: object): HttpRequest {
  return post(`/api/mcp/${route}`, { server, timeout: 120, tool_call: { name: "report" } });
}

function callback(job: string, url: string): HttpRequest {
  return post(`/api/mcp/oauth/callback/${job}`, { callback_url: url });
}

export function parameterOf(url: string, name: string): string {
  return decodeURIComponent(new RegExp(`[?&]${name}=([^&]*)`).exec(url)?.[1]?.replaceAll("+", " ") ?? "");
}

interface Authorization {
  readonly job: string;
  readonly redirect: string;
  readonly state: string;
}

/** Starts a job, and waits until it asks for the user's answer. */
async function authorize(stage: Stage, server: OAuthServer, name: string, auth: object): Promise<Authorization> {
  const start = probe("oauth/start", server.settings(name, auth));
  const { value } = await stage.json(`${name}:start`, start, 200, Started);
  const { job_id: job, authorization_url: url = "" } = value;
  const isReady = ({ callback_ready: ready }: { callback_ready: boolean }): boolean => ready;
  await stage.poll(`${name}:waiting`, get(`/api/mcp/oauth/status/${job}`), Job, "a job that is ready", isReady);
  const redirect = parameterOf(url, "redirect_uri");
  // A job says that it is ready a moment before it listens. An answer in that moment gets 500, but only by chance.
  await server.awaitListener(redirect);
  return { job, redirect, state: parameterOf(url, "state") };
}

/** Hands in the user's answer, and gives the OAuth state with which the job ends. */
async function answer(stage: Stage, name: string, { job, redirect }: Authorization, query: string): Promise<unknown> {
  await stage.request(`callback of ${name}`, callback(job, `${redirect}?${query}`));
  const isOver = ({ status }: { status: string }): boolean => status !== "authorizing";
  const { value } = await stage.poll(`${name}:end`, get(`/api/mcp/oauth/status/${job}`), Job, undefined, isOver);
  return value.oauth_state;
}

async function consent(stage: Stage, server: OAuthServer): Promise<void> {
  const pending = await authorize(stage, server, "consent", { authentication: CLIENT });
  const { job, redirect } = pending;
  await stage.request("other scheme", callback(job, redirect.replace("http:", "https:")));
  await stage.request("other path", callback(job, `${redirect}/more`));
  await stage.request("other port", callback(job, `http://127.0.0.1:${server.port}/callback`));
  await stage.request("port out of range", callback(job, "http://localhost:99999/callback"));
  await stage.request("malformed", callback(job, "http://[/callback"));
  await stage.request("answer to no job", callback("absent", redirect));
  const state = await answer(stage, "consent", pending, `code=consent&state=${pending.state}`);
  await stage.request("reuse", probe("test", server.settings("consent", { state })));
}

async function refuse(stage: Stage, server: OAuthServer): Promise<void> {
  const state = { client_info: { client_id: "forgotten", redirect_uris: ["http://localhost/callback"] } };
  const denied = await authorize(stage, server, "denial", { state });
  await answer(stage, "denial", denied, `error=access_denied&state=${denied.state}`);
  const forged = await authorize(stage, server, "forgery", { authentication: STATIC_CLIENT });
  await answer(stage, "forgery", forged, "code=forgery&state=other");
  const unlucky = server.settings("unlucky", { authentication: { type: "oauth", client_id: "unlucky" } });
  await stage.request("unlucky", probe("oauth/start", unlucky));
}

async function refresh(stage: Stage, server: OAuthServer): Promise<void> {
  const settings = server.settings("refresh", { authentication: STATIC_CLIENT, state: expiredState("old") });
  const { value } = await stage.json("refresh:start", probe("oauth/start", settings), 200, Started);
  await stage.request("refresh:end", get(`/api/mcp/oauth/status/${value.job_id}`));
  await stage.request("needless answer", callback(value.job_id, `http://127.0.0.1:${server.port}/callback`));
}

export async function driveOAuth(stage: Stage): Promise<void> {
  const server = await startOAuthServer(stage);
  await consent(stage, server);
  await refuse(stage, server);
  await refresh(stage, server);
  await stage.request("no OAuth", probe("oauth/start", { ...server.settings("plain"), auth: null }));
  await stage.request("no job", get("/api/mcp/oauth/status/absent"));
  await server.stop();
}
