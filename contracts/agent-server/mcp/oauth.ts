import { all, edit, equal, type HttpRequest, rule, type Scenario, type Stage, shape } from "../../kit/index.ts";
import { get, post } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { fits, mark, refusalsAre, repliesFit, replyFits } from "../plugin/checks.ts";
import { routeScenario } from "../real-scenario.ts";
import { expiredState, type OAuthServer, sentTo, startOAuthServer } from "./oauth-server.ts";

const Started = shape("start of OAuth", { job_id: "string", "authorization_url?": "string" });
const Job = shape("OAuth job", { status: "string", callback_ready: "boolean", "oauth_state?": "any" });
const Tokens = shape("OAuth job with tokens", {
  oauth_state: { tokens: { access_token: "string", refresh_token: "string" } },
});

const CLIENT = { type: "oauth", scopes: ["read", "write"], client_name: "Åsa's client", client_auth_method: "none" };
const STATIC_CLIENT = { type: "oauth", client_id: "static", client_secret: "made-up" };
const SUCCEEDED = { ok: true, status: "succeeded", tools: ["report"] };
const BAD_CALLBACKS = ["other scheme", "other path", "other port", "port out of range", "malformed"];
const SERVED = ["consent:start", "authorization_url"] as const;

function probe(route: string, server: object): HttpRequest {
  return post(`/api/mcp/${route}`, { server, timeout: 120, tool_call: { name: "report" } });
}

function callback(job: string, url: string): HttpRequest {
  return post(`/api/mcp/oauth/callback/${job}`, { callback_url: url });
}

function parameterOf(url: string, name: string): string {
  return decodeURIComponent(new RegExp(`[?&]${name}=([^&]*)`).exec(url)?.[1]?.replaceAll("+", " ") ?? "");
}

interface Authorization {
  readonly job: string;
  readonly redirect: string;
  readonly state: string;
}

/** Starts a job, and waits until it asks for the user's answer. */
async function authorize(stage: Stage, name: string, server: object): Promise<Authorization> {
  const { value } = await stage.json(`${name}:start`, probe("oauth/start", server), 200, Started);
  const { job_id: job, authorization_url: url = "" } = value;
  const isReady = ({ callback_ready: ready }: { callback_ready: boolean }): boolean => ready;
  await stage.poll(`${name}:waiting`, get(`/api/mcp/oauth/status/${job}`), Job, "a job that is ready", isReady);
  return { job, redirect: parameterOf(url, "redirect_uri"), state: parameterOf(url, "state") };
}

/** Hands in the user's answer, and gives the OAuth state with which the job ends. */
async function answer(stage: Stage, name: string, { job, redirect }: Authorization, query: string): Promise<unknown> {
  // The job says that it is ready a moment before it listens, and the route answers 500 until then.
  await stage.insist(`callback of ${name}`, callback(job, `${redirect}?${query}`), 500);
  const isOver = ({ status }: { status: string }): boolean => status !== "authorizing";
  const { value } = await stage.poll(`${name}:end`, get(`/api/mcp/oauth/status/${job}`), Job, undefined, isOver);
  return value.oauth_state;
}

async function consent(stage: Stage, server: OAuthServer): Promise<void> {
  const pending = await authorize(stage, "consent", server.settings("consent", { authentication: CLIENT }));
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
  const denied = await authorize(stage, "denial", server.settings("denial", { state }));
  await answer(stage, "denial", denied, `error=access_denied&state=${denied.state}`);
  const forged = await authorize(stage, "forgery", server.settings("forgery", { authentication: STATIC_CLIENT }));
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

export const mcpOAuth: Scenario = routeScenario({
  id: "MCP-OAUTH-001",
  title: "A user authorizes an MCP server with OAuth",
  scope: "Consent, denial, a forged answer, a forgotten client and a refresh, against a made-up authorization server.",
  cost: 0.2,

  async drive(stage) {
    const server = await startOAuthServer(stage);
    await consent(stage, server);
    await refuse(stage, server);
    await refresh(stage, server);
    await stage.request("no OAuth", probe("oauth/start", { ...server.settings("plain"), auth: null }));
    await stage.request("no job", get("/api/mcp/oauth/status/absent"));
    await server.stop();
  },

  rules: [
    rule({
      name: "asks-consent",
      promise: "An OAuth job registers the client as asked, and waits with an authorization URL for the asked scopes",
      basis: "docs",
      wrongCases: [edit.replace("consent:start", "read+write", "admin"), edit.field("consent:waiting", "ok", false)],
      check(record) {
        const { value, at } = record.body("consent:start", Started);
        const { job_id, authorization_url = "" } = value;
        const asked = ["client_id", "scope", "code_challenge_method"].map((name) =>
          parameterOf(authorization_url, name),
        );
        const registered = { client_name: CLIENT.client_name, scope: "read write", token_endpoint_auth_method: "none" };
        return all(
          replyFits(record, "consent:start", { ok: true, error: null }),
          equal("the client, the scopes and the challenge", { value: asked, at }, ["registered", "read write", "S256"]),
          replyFits(record, "consent:waiting", { ok: true, status: "authorizing", job_id, authorization_url }),
          () => {
            const registrations = sentTo(record, "registrations");
            return fits("the registration", { ...registrations, value: registrations.value[0] }, registered);
          },
        );
      },
    }),
    rule({
      name: "succeeds",
      promise: "After the user's consent, an OAuth job reaches the MCP server with the new token, and lists its tools",
      basis: "docs",
      wrongCases: [edit.field("consent:end", "tools", []), edit.field("callback of consent", "ok", false)],
      check(record) {
        const { job_id, authorization_url } = record.body("consent:start", Started).value;
        const job = { ok: true, job_id, authorization_url, callback_ready: true };
        const result = { is_error: false, text: mark("access-for-consent") };
        return repliesFit(record, {
          "callback of consent": job,
          "consent:end": { ...job, ...SUCCEEDED, tool_result: result },
        });
      },
    }),
    rule({
      name: "encrypts-tokens",
      promise: "An OAuth job gives its tokens encrypted, and a later test of the MCP server can use them",
      basis: "docs",
      wrongCases: [
        edit.replace("reuse", "access-for-consent", "other"),
        edit.field("refresh:end", "oauth_state.tokens.refresh_token", "after-old"),
      ],
      check(record) {
        const { value, at } = record.body("refresh:end", Tokens);
        const tokens = Object.values(value.oauth_state.tokens);
        const plain = ["access-for-old", "after-old"].filter((token) => tokens.includes(token));
        return all(
          equal("as the tokens in plain text", { value: plain, at }, []),
          replyFits(record, "reuse", { ok: true, tool_result: { text: mark("access-for-consent") } }),
        );
      },
    }),
    rule({
      name: "refreshes",
      promise: "An OAuth job with an expired token refreshes it, and succeeds without asking for consent",
      basis: "docs",
      wrongCases: [edit.field("refresh:start", "ok", false)],
      check: (record) =>
        repliesFit(record, {
          "refresh:start": { ok: true, authorization_url: null },
          "refresh:end": { ...SUCCEEDED, callback_ready: false, tool_result: { text: mark("access-for-old") } },
        }),
    }),
    rule({
      name: "grants",
      promise:
        "OAuth jobs ask for a token once for each consent or refresh, as their own client, and never for a forged answer",
      wrongCases: [edit.replace("grants", '"consent"', '"forgery"'), edit.replace("grants", "made-up", "**********")],
      check: (record) =>
        fits("the requests for a token", sentTo(record, "grants"), [
          { grant_type: "authorization_code", code: "consent", client_id: "registered", client_secret: null },
          { grant_type: "refresh_token", refresh_token: "old", client_id: "static", client_secret: "made-up" },
        ]),
    }),
    rule({
      name: "fails",
      promise:
        "An OAuth job fails, with no tokens, if the user denies it, the answer is forged or the authorization server fails",
      wrongCases: [edit.field("forgery:end", "status", "succeeded"), edit.field("callback of denial", "ok", true)],
      check(record) {
        const failed = { ok: false, status: "failed", callback_ready: true, oauth_state: null, tools: null };
        return repliesFit(record, {
          "callback of denial": { ...failed, error_kind: "connection" },
          "denial:end": failed,
          "forgery:end": failed,
          unlucky: { ok: false, authorization_url: null, error_kind: "connection" },
        });
      },
    }),
    rule({
      name: "registers-again",
      promise: "An OAuth job registers a new client if the authorization server has forgotten the stored one",
      wrongCases: [edit.replace("denial:start", "client_id=registered", "client_id=forgotten")],
      check(record) {
        const { value, at } = record.body("denial:start", Started);
        return equal(
          "the client",
          { value: parameterOf(value.authorization_url ?? "", "client_id"), at },
          "registered",
        );
      },
    }),
    rule({
      name: "refuses",
      promise:
        "The OAuth routes refuse a server without OAuth, an unknown job, and any callback but the one that a job waits for",
      wrongCases: [edit.status("other port", 200), edit.status("port out of range", 500)],
      check(record) {
        const callbacks = Object.fromEntries(BAD_CALLBACKS.map((label) => [label, 400]));
        const others = { "no OAuth": 400, "no job": 404, "answer to no job": 404, "needless answer": 409 };
        return refusalsAre(record, { ...callbacks, ...others }, SERVED);
      },
    }),
    noServerError("callback of"),
  ],
});
