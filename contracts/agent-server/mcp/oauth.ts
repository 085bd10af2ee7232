import { all, edit, equal, rule, type Scenario, shape } from "../../kit/index.ts";
import { fits, mark, refusalsAre, repliesFit, replyFits } from "../plugin/checks.ts";
import { routeScenario } from "../real-scenario.ts";
import { sentTo } from "./oauth-server.ts";
import { CLIENT, driveOAuth, parameterOf, Started } from "./oauth-steps.ts";

const Tokens = shape("OAuth job with tokens", {
  oauth_state: { tokens: { access_token: "string", refresh_token: "string" } },
});

const SUCCEEDED = { ok: true, status: "succeeded", tools: ["report"] };
const BAD_CALLBACKS = ["other scheme", "other path", "other port", "port out of range", "malformed"];
const SERVED = ["consent:start", "authorization_url"] as const;

export const mcpOAuth: Scenario = routeScenario({
  id: "MCP-OAUTH-001",
  title: "A user authorizes an MCP server with OAuth",
  scope: "Consent, denial, a forged answer, a forgotten client and a refresh, against a made-up authorization server.",

  drive: driveOAuth,

  rules: [
    rule({
      name: "asks-consent",
      promise: "An OAuth job registers the client as asked, and waits with an authorization URL for that client",
      symptom: "An MCP OAuth job did not register the client as asked, or gave no authorization URL for that client",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("consent:start", "S256", "plain"), edit.field("consent:waiting", "ok", false)],
      check(record) {
        const { value, at } = record.body("consent:start", Started);
        const { job_id, authorization_url = "" } = value;
        const asked = ["client_id", "code_challenge_method"].map((name) => parameterOf(authorization_url, name));
        const registered = {
          client_name: CLIENT.client_name,
          software_id: "made-up",
          token_endpoint_auth_method: "none",
        };
        return all(
          replyFits(record, "consent:start", { ok: true, error: null }),
          equal("the client and the challenge", { value: asked, at }, ["registered", "S256"]),
          replyFits(record, "consent:waiting", { ok: true, status: "authorizing", job_id, authorization_url }),
          () => {
            const registrations = sentTo(record, "registrations");
            return fits("the registration", { ...registrations, value: registrations.value[0] }, registered);
          },
        );
      },
    }),
    rule({
      name: "asks-scopes",
      promise: "The authorization URL of an OAuth job asks for the scopes that the client has named",
      symptom: "The authorization URL of an MCP OAuth job lacked the scopes that the client had named",
      severity: "medium",
      status: "proposed",
      goodCase: edit.replace("consent:start", "&state=", "&scope=read+write&state="),
      check(record) {
        const { value, at } = record.body("consent:start", Started);
        return equal("the scopes", { value: parameterOf(value.authorization_url ?? "", "scope"), at }, "read write");
      },
    }),
    rule({
      name: "succeeds",
      promise: "After the user's consent, an OAuth job reaches the MCP server with the new token, and lists its tools",
      symptom: "After the user's consent, an OAuth job did not list the MCP server's tools with the new token",
      severity: "high",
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
      symptom: "An MCP OAuth job gave its tokens unencrypted, or in a form that a later test could not use",
      severity: "critical",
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
      symptom: "An MCP OAuth job did not refresh an expired token without asking for consent again",
      severity: "medium",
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
      symptom: "An MCP OAuth job asked for a token too often, too seldom, as another client or for a forged answer",
      severity: "high",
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
      symptom: "An MCP OAuth job did not fail without tokens after a denial, a forged answer or a provider's error",
      severity: "high",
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
      symptom: "An MCP OAuth job did not register anew after the authorization server had forgotten its client",
      severity: "medium",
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
      symptom: "An MCP OAuth route did not refuse a server without OAuth, an unknown job or a wrong callback",
      severity: "medium",
      wrongCases: [edit.status("other port", 200), edit.status("port out of range", 500)],
      check(record) {
        const callbacks = Object.fromEntries(BAD_CALLBACKS.map((label) => [label, 400]));
        const others = { "no OAuth": 400, "no job": 404, "answer to no job": 404, "needless answer": 409 };
        return refusalsAre(record, { ...callbacks, ...others }, SERVED);
      },
    }),
  ],
});
