/** What telemetry says of conversations, and what it must not say. */
import { all, broken, each, edit, equal, HOLDS, headersOf, proof, type Rule, rule } from "../../kit/index.ts";
import { endOf } from "../checks.ts";
import { reachedLastStep } from "../common/last-step.ts";
import { idOf } from "./receivers.ts";
import { ANONYMOUS, propertyOf, reports, reportsAre, reportsOf } from "./reports.ts";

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
    symptom: "Telemetry carried the server's key, or was not posted to its endpoint with its token",
    severity: "critical",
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
    symptom: "Telemetry did not report a new conversation or a fork once, with its user and its true kind",
    severity: "low",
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
    symptom: "Telemetry did not report a finished or a failed run once, with sizes as ranges",
    severity: "low",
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
    symptom: "The range of tokens in a run's telemetry left out the run's last model call",
    severity: "low",
    wrongCases: [edit.replace("telemetry", '"50000-200000"', '"lt-1000"')],
    check(record) {
      const tokens = propertyOf(reportsOf(record, "conversation_finished", "user-slow"), "total_tokens_bucket");
      return equal("for 60,000 tokens the range", tokens, "50000-200000");
    },
  }),
  rule({
    name: "telemetry-pseudonyms",
    promise: "Telemetry knows each conversation by one pseudonym of its own, and never by its id",
    symptom: "Telemetry showed a conversation's id, or did not give each conversation one pseudonym of its own",
    severity: "high",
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
    symptom: "Telemetry had a conversation's message, answer, title, path, model name or error text",
    severity: "critical",
    basis: "docs",
    wrongCases: [
      edit.field("telemetry", "events.0.properties.detail", "The scripted model fails.", "LLMBadRequestError"),
    ],
    check(record) {
      const hasNoText = each(reports(record), ({ value, at }) => {
        const text = /question-|answer-|note-|marker-|scripted|東京|-title|\/workspace\//.exec(JSON.stringify(value));
        return text ? broken(`no text of a conversation in ${value.event}`, text[0], at) : HOLDS;
      });
      const hasErrors = reportsOf(record, "conversation_error", "").length > 0;
      return all(hasNoText, proof("a report of an error", hasErrors), () => reachedLastStep(record));
    },
  }),
];
