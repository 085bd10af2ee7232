import {
  all,
  each,
  edit,
  type Finding,
  type HttpRequest,
  type Observed,
  rule,
  type Scenario,
  shape,
} from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { get, NO_SUCH_ID, post } from "../client.ts";
import { noLeak, noServerError } from "../common/rules.ts";
import { SESSION_HEADER } from "../launch.ts";
import { routeScenario } from "../real-scenario.ts";
import { Count } from "../schemas.ts";
import { marker, noSecretIn } from "../secret/markers.ts";
import { hasFields, headersAre } from "./replies.ts";

const SHELL = "/api/bash/execute_bash_command";
const Refusal = shape("refusal", { detail: "string" });
const Invalid = shape("list of invalid fields", { detail: [{ loc: ["any"], msg: "string", type: "string" }] });

const REFUSED: Readonly<Record<string, { request: HttpRequest; status: number }>> = {
  "unknown route": { request: get("/api/no-such-route"), status: 404 },
  "unknown conversation": { request: get(`/api/conversations/${NO_SUCH_ID}`), status: 404 },
  "wrong method": { request: post("/alive"), status: 405 },
  "no key": { request: { method: "GET", path: "/api/conversations/count" }, status: 401 },
};
const INVALID: Readonly<Record<string, { request: HttpRequest; type: string; loc: unknown[] }>> = {
  "bad path": { request: get("/api/conversations/no-id"), type: "uuid_parsing", loc: ["path", "conversation_id"] },
  "bad query": { request: get("/api/conversations/search?limit=many"), type: "int_parsing", loc: ["query", "limit"] },
  "missing field": { request: post(SHELL), type: "missing", loc: ["body", "command"] },
  "wrong type": { request: post(SHELL, { command: 7 }), type: "string_type", loc: ["body", "command"] },
  "not JSON": { request: { ...post(SHELL), body: "{" }, type: "json_invalid", loc: ["body", 1] },
};
/** What `curl -d` sends unless it is told the type. */
const AS_FORM = { ...SESSION_HEADER, "Content-Type": "application/x-www-form-urlencoded" };

function refusesQuietly(record: Observed, label: string): Finding {
  const { body, seq } = record.reply(label);
  return all(
    noSecretIn([{ content: body, what: `the reply to "${label}"`, at: seq }]),
    httpStatusIs(record, label, 422),
  );
}

export const refusals: Scenario = routeScenario({
  id: "SERVER-REFUSAL-001",
  title: "A refusal is JSON that says what is wrong, and repeats no secret",
  scope: "A few routes stand for all, since one handler words every refusal. No request here changes anything.",

  async drive(stage) {
    await stage.json("served", get("/api/conversations/count"), 200, Count);
    for (const [label, { request }] of Object.entries({ ...REFUSED, ...INVALID })) await stage.request(label, request);

    const secret = marker(stage, "refused");
    const agent = {
      kind: "Agent",
      llm: { model: "openai/none", api_key: secret, extra_headers: { Authorization: secret } },
    };
    await stage.request(
      "model's key",
      post("/api/conversations", { agent, secrets: { NAME: { kind: "StaticSecret", value: secret } } }),
    );
    await stage.request(
      "nested secrets",
      post(SHELL, { env: { PLAIN: secret }, servers: [{ headers: { "X-Id": secret }, token: secret }] }),
    );
    await stage.request("echo: secret with no name", post("/api/settings/secrets", { value: secret }, "PUT"));
    await stage.request(
      "echo: key in a list",
      post("/api/profiles/unsaved", { llm: { model: "openai/none", api_key: [secret] } }),
    );
    await stage.request("odd body: form", { ...post(SHELL, { command: "true" }), headers: AS_FORM });
    await stage.request("odd body: huge number", { ...post(SHELL), body: '{"command": 1e999}' });
  },

  rules: [
    noServerError("odd body"),
    noLeak("echo"),
    rule({
      name: "says-why",
      promise:
        "An unknown route or conversation gets 404, a wrong method 405 and a missing key 401, each as JSON with a detail",
      symptom: "An unknown route, a wrong method or a missing key did not get the right status with a JSON detail",
      severity: "low",
      basis: "protocol",
      wrongCases: [
        edit.status("wrong method", 404),
        edit.text("unknown route", "Not Found"),
        edit.header("wrong method", "allow", null),
      ],
      check: (record) =>
        all(
          each(Object.entries(REFUSED), ([label, { status }]) => {
            const { body, seq } = record.reply(label);
            record.parse(body, Refusal, seq);
            return all(
              httpStatusIs(record, label, status),
              headersAre(record, label, { "content-type": "application/json" }),
            );
          }),
          () => headersAre(record, "wrong method", { allow: "GET" }),
        ),
    }),
    rule({
      name: "names-field",
      promise: "An invalid path, query or body gets 422, with the place and the kind of the mistake",
      symptom: "An invalid request did not get a 422 that names the place and the kind of the mistake",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.field("missing field", "detail", []), edit.status("not JSON", 400)],
      check: (record) =>
        each(Object.entries(INVALID), ([label, { type, loc }]) => {
          const { body, seq } = record.reply(label);
          return all(httpStatusIs(record, label, 422), () =>
            hasFields(`the reply to "${label}"`, record.parse(body, Invalid, seq), { detail: [{ type, loc }] }),
          );
        }),
    }),
    rule({
      name: "hides-keys",
      promise: "A 422 that quotes the request hides the model's key, secrets, tokens, headers and variables in it",
      symptom: "A 422 that quoted the request showed a key, a secret, a token, a header or a variable",
      severity: "critical",
      basis: "docs",
      wrongCases: [edit.replace("model's key", "<redacted>", "marker-refused-{{nonce:refused}}")],
      check: (record) => each(["model's key", "nested secrets"], (label) => refusesQuietly(record, label)),
    }),
    rule({
      name: "hides-secret-value",
      promise: "A 422 to a request that saves a secret does not repeat the secret's value",
      symptom: "The 422 to a request that saves a secret repeated the secret's value",
      severity: "critical",
      basis: "docs",
      status: "proposed",
      goodCase: edit.replace("echo: secret with no name", "marker-refused-", ""),
      wrongCases: [edit.status("echo: secret with no name", 500)],
      check: (record) => refusesQuietly(record, "echo: secret with no name"),
    }),
    rule({
      name: "hides-invalid-key",
      promise: "A 422 about the model's key itself does not repeat that key",
      symptom: "The 422 about an invalid key for the model repeated that key",
      severity: "critical",
      basis: "docs",
      status: "proposed",
      goodCase: edit.replace("echo: key in a list", "marker-refused-", ""),
      wrongCases: [edit.status("echo: key in a list", 500)],
      check: (record) => refusesQuietly(record, "echo: key in a list"),
    }),
    rule({
      name: "refuses-form",
      promise: "A JSON route refuses a body that is sent as a form with 415 or 422",
      symptom: "A JSON route did not answer 415 or 422 to a body that was sent as a form",
      severity: "low",
      status: "proposed",
      goodCase: edit.status("odd body: form", 422),
      wrongCases: [edit.status("odd body: form", 500)],
      check: (record) => httpStatusIs(record, "odd body: form", 415, 422),
    }),
    rule({
      name: "refuses-huge-number",
      promise: "A number that is too large for a float, in a field for text, gets 422",
      symptom: "A number too large for a float, in a field for text, did not get 422",
      severity: "low",
      status: "proposed",
      goodCase: edit.status("odd body: huge number", 422),
      wrongCases: [edit.status("odd body: huge number", 500)],
      check: (record) => httpStatusIs(record, "odd body: huge number", 422),
    }),
  ],
});
