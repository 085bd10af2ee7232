/** What telemetry says of conversations and failures, and what it must not say. */
import {
  all,
  broken,
  difference,
  each,
  edit,
  equal,
  type Finding,
  HOLDS,
  headersOf,
  type Observed,
  proof,
  type Rule,
  rule,
  type Seen,
  type Stage,
  shape,
  unobserved,
} from "../../kit/index.ts";
import { failing } from "../answers.ts";
import { endOf } from "../checks.ts";
import { type Chat, get, post } from "../client.ts";
import { allowText, idOf, type Receivers } from "./receivers.ts";
import { type Report, reports, reportsOf } from "./reports.ts";

const ServerInfo = shape("server's description", {
  version: "string",
  sdk_version: "string",
  tools_version: "string",
  build_git_sha: "string",
  build_git_ref: "string",
  python_version: "string",
});
const Failure = shape("failure", { "error_id?": "string" });
const ANONYMOUS = "anon:";
/** Their values are digests, or depend on time. */
const VARYING = ["conversation_ref", "$insert_id", "error_fingerprint", "duration_bucket"];

/** The model refuses the key, in a run and in a side question. `chat` has no user. */
export async function failRun(stage: Stage, { telemetry }: Receivers, chat: Chat): Promise<void> {
  await stage.json("server", get("/server_info"), 200, ServerInfo);
  await chat.tryTurn("failing turn", failing(401));
  await allowText(telemetry, "conversation_failed");
  await allowText(telemetry, '"is_terminal":true');
  const question = await chat.script("side question", failing(401));
  const request = post(`${chat.path}/ask_agent`, { question });
  const headers = { ...request.headers, "X-OpenHands-Telemetry-Distinct-Id": "user-asking" };
  const reply = await stage.request("side question", { ...request, headers });
  if (reply.body.text.includes('"error_id"')) await allowText(telemetry, "request_failed");
}

function runtimeOf(record: Observed): object {
  const { version, sdk_version, tools_version, build_git_sha, build_git_ref, python_version } = record.body(
    "server",
    ServerInfo,
  ).value;
  return {
    schema_version: 1,
    source: "openhands-agent-server",
    server_version: version,
    sdk_version,
    tools_version,
    build_git_sha,
    build_git_ref,
    python_version: /^\d+\.\d+/.exec(python_version)?.[0],
    platform: "linux",
    deferred_init: false,
    deployment_kind: "remote",
  };
}

/** There is one report for each expected item, with exactly its properties, the server's, and those `unjudged`. */
function reportsAre(record: Observed, found: Seen<Report>[], expected: object[], ...unjudged: string[]): Finding {
  const count = equal("as the number of reports", { value: found.length, at: endOf(record) }, expected.length);
  return all(count, () =>
    each(found, ({ value, at }, index) => {
      const judged = Object.entries(value.properties).filter(([name]) => ![...VARYING, ...unjudged].includes(name));
      const differs = difference({ ...runtimeOf(record), ...expected[index] }, Object.fromEntries(judged));
      return differs ? broken(`in ${value.event} ${differs.path} ${differs.expected}`, differs.found, at) : HOLDS;
    }),
  );
}

function propertyOf(found: Seen<Report>[], name: string): Seen<unknown> {
  const { value, at } = found[0] ?? unobserved(`a report with ${name}`);
  return { value: value.properties[name], at };
}

const PLAIN = {
  llm_model_family: "openai",
  agent_kind: "agent",
  tool_count: 0,
  is_fork: false,
  has_agent_profile: false,
  workspace_kind: "localworkspace",
  confirmation_policy: "neverconfirm",
  is_automation: false,
};
const OUTCOME = { llm_model_family: "openai", cost_bucket: "lt-0p01" };

export const telemetryRules: readonly Rule[] = [
  rule({
    name: "telemetry-token",
    promise: "Telemetry is posted to the configured endpoint with the configured token, and without the server's key",
    basis: "docs",
    wrongCases: [edit.header("telemetry", "authorization", null)],
    check: (record) =>
      each(record.visits("telemetry"), ({ value, at }) => {
        const headers = headersOf(value);
        const found = [value.method, value.path, headers.get("authorization"), headers.get("x-session-api-key")];
        return equal("the method, path, token and key", { value: found, at }, [
          "POST",
          "/collect",
          "Bearer made-up",
          null,
        ]);
      }),
  }),
  rule({
    name: "telemetry-of-creation",
    promise: "Telemetry reports each new conversation and fork once, with its user and its true kind",
    basis: "docs",
    wrongCases: [edit.replace("telemetry", '"is_fork":true', '"is_fork":false'), edit.repeat("telemetry", "is_fork")],
    check: (record) =>
      all(
        reportsAre(record, reportsOf(record, "conversation_created", "user-chat"), [
          { ...PLAIN, tool_count: 1, is_automation: true },
          { ...PLAIN, tool_count: 1, is_fork: true },
        ]),
        reportsAre(record, reportsOf(record, "conversation_created", ANONYMOUS), [PLAIN]),
      ),
  }),
  rule({
    name: "telemetry-of-outcome",
    promise: "Telemetry reports a run that finished and a run that failed once each, with sizes as ranges",
    basis: "docs",
    wrongCases: [
      edit.replace("telemetry", '"1000-10000"', '"unknown"'),
      edit.repeat("telemetry", "conversation_failed"),
    ],
    check(record) {
      const finished = {
        ...OUTCOME,
        terminal_status: "finished",
        event_count_bucket: "5-20",
        total_tokens_bucket: "1000-10000",
      };
      const failed = { ...OUTCOME, terminal_status: "error", total_tokens_bucket: "lt-1000" };
      return all(
        reportsAre(record, reportsOf(record, "conversation_finished", "user-chat"), [finished]),
        reportsAre(record, reportsOf(record, "conversation_failed", ""), [failed], "event_count_bucket"),
      );
    },
  }),
  rule({
    name: "telemetry-counts-last-call",
    promise: "The range of tokens that telemetry reports for a run includes the run's last model call",
    status: "proposed",
    goodCase: edit.replace("telemetry", '"lt-1000"', '"50000-200000"', "user-slow"),
    check(record) {
      const tokens = propertyOf(reportsOf(record, "conversation_finished", "user-slow"), "total_tokens_bucket");
      return equal("for 60,000 tokens the range", tokens, "50000-200000");
    },
  }),
  rule({
    name: "telemetry-of-errors",
    promise: "Telemetry reports a bad tool call and a model's refusal once each, and says which of them ended the run",
    basis: "docs",
    wrongCases: [edit.replace("telemetry", '"is_terminal":false', '"is_terminal":true')],
    check(record) {
      const expected = { is_first_party: true, error_telemetry: "outcome" };
      const badCall = { ...expected, error_class: "AgentError", error_category: "tool_execution", is_terminal: false };
      const refusal = { ...expected, error_class: "LLMAuthenticationError", is_terminal: true };
      return all(
        reportsAre(record, reportsOf(record, "conversation_error", "user-chat"), [badCall], "tool_name"),
        reportsAre(record, reportsOf(record, "conversation_error", ANONYMOUS), [refusal], "error_category"),
      );
    },
  }),
  rule({
    name: "telemetry-error-category",
    promise: "Telemetry puts a model's refusal of its key in the category llm_auth",
    status: "proposed",
    goodCase: edit.replace("telemetry", '"error_category":"unknown"', '"error_category":"llm_auth"'),
    check: (record) =>
      equal(
        "the category",
        propertyOf(reportsOf(record, "conversation_error", ANONYMOUS), "error_category"),
        "llm_auth",
      ),
  }),
  rule({
    name: "telemetry-of-request",
    promise: "Telemetry reports an unhandled error with the caller's id, the route's template and the reply's error_id",
    basis: "docs",
    wrongCases: [edit.replace("telemetry", "{conversation_id}", "1234")],
    check(record) {
      const { body, seq } = record.reply("side question");
      const { error_id } = record.parse(body, Failure, seq).value;
      const found = reportsOf(record, "request_failed", "user-asking");
      if (error_id === undefined) {
        const none = equal("as the number of reports", { value: found.length, at: endOf(record) }, 0);
        return all(none, proof("any report", reports(record).length > 0));
      }
      const route_template = "/api/conversations/{conversation_id}/ask_agent";
      const error_class = "openhands.sdk.llm.exceptions.types.LLMAuthenticationError";
      const expected = { route_template, method: "POST", status_code: 500, error_id, error_class };
      return reportsAre(record, found, [expected], "error_category");
    },
  }),
  rule({
    name: "telemetry-pseudonyms",
    promise: "Telemetry knows each conversation by one pseudonym of its own, and never by its id",
    basis: "docs",
    wrongCases: [edit.field("telemetry", "events.*.properties.conversation_ref", "0".repeat(32))],
    check(record) {
      const at = endOf(record);
      const sentReports = reports(record);
      const ofUsers = ["user-slow", ANONYMOUS].map((user) => {
        const own = sentReports.filter(({ value }) => value.distinct_id.startsWith(user));
        return [...new Set(own.flatMap(({ value }) => value.properties.conversation_ref ?? []))];
      });
      const counts = [...ofUsers, [...new Set(ofUsers.flat())]].map((refs) => refs.length);
      const sent = JSON.stringify(sentReports).replaceAll("-", "");
      const shown = ["chat", "child", "slow"].filter((name) => sent.includes(idOf(record, name).replaceAll("-", "")));
      return all(
        equal("the conversations whose ids are sent", { value: shown, at }, []),
        equal("as the number of pseudonyms of two conversations, and of both", { value: counts, at }, [1, 1, 2]),
      );
    },
  }),
  rule({
    name: "telemetry-has-no-text",
    promise: "Telemetry has no message, answer, title, path, model name or error text of a conversation",
    basis: "docs",
    wrongCases: [edit.field("telemetry", "events.0.properties.detail", "The scripted model fails.", "LLMAuth")],
    check(record) {
      const hasNoText = each(reports(record), ({ value, at }) => {
        const text = /question-|answer-|note-|marker-|scripted|東京|-title|\/workspace\//.exec(JSON.stringify(value));
        return text ? broken(`no text of a conversation in ${value.event}`, text[0], at) : HOLDS;
      });
      const hasErrors = reportsOf(record, "conversation_error", "").length > 0;
      return all(hasNoText, proof("a report of an error", hasErrors && endOf(record) > 0));
    },
  }),
  rule({
    name: "telemetry-has-no-invented-name",
    promise: "Telemetry does not repeat a text that the model has written as the name of a tool that does not exist",
    status: "proposed",
    goodCase: edit.replace("telemetry", "invented-{{nonce:tool}}", "unknown"),
    check(record) {
      const { value, at } = propertyOf(reportsOf(record, "conversation_error", "user-chat"), "tool_name");
      return String(value).startsWith("invented-") ? broken("no text of the model's", String(value), at) : HOLDS;
    },
  }),
];
