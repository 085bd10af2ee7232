/** What telemetry says of failures. */
import { all, broken, edit, equal, HOLDS, proof, type Rule, rule, type Stage, shape } from "../../kit/index.ts";
import { failing } from "../answers.ts";
import { type Chat, get, post } from "../client.ts";
import { allowText, type Receivers } from "./receivers.ts";
import { ANONYMOUS, propertyOf, reports, reportsAre, reportsOf, ServerInfo } from "./reports.ts";

const Failure = shape("failure", { "error_id?": "string" });
const ROUTE = "/conversations/{conversation_id}/ask_agent";

/** The model refuses the request, in a run and in a side question. `chat` has no user. */
export async function failRun(stage: Stage, { telemetry }: Receivers, chat: Chat): Promise<void> {
  await stage.json("server", get("/server_info"), 200, ServerInfo);
  await chat.tryTurn("failing turn", failing(400));
  await allowText(telemetry, "conversation_failed");
  await allowText(telemetry, '"is_terminal":true');
  const question = await chat.script("side question", failing(400));
  const request = post(`${chat.path}/ask_agent`, { question });
  const headers = { ...request.headers, "X-OpenHands-Telemetry-Distinct-Id": "user-asking" };
  const reply = await stage.request("side question", { ...request, headers });
  if (reply.body.text.includes('"error_id"')) await allowText(telemetry, "request_failed");
}

export const failureRules: readonly Rule[] = [
  rule({
    name: "telemetry-of-errors",
    promise: "Telemetry reports a bad tool call and a model's refusal once each, and says which of them ended the run",
    symptom: "Telemetry did not report a bad tool call or a model's refusal once, or blamed the wrong one for the end",
    severity: "low",
    basis: "docs",
    wrongCases: [edit.replace("telemetry", '"is_terminal":false', '"is_terminal":true')],
    check(record) {
      const expected = { is_first_party: true, error_telemetry: "outcome" };
      const badCall = { ...expected, error_class: "AgentError", error_category: "tool_execution", is_terminal: false };
      const refusal = { ...expected, error_class: "LLMBadRequestError", is_terminal: true };
      return all(
        reportsAre(record, reportsOf(record, "conversation_error", "user-chat"), [badCall], "tool_name"),
        reportsAre(record, reportsOf(record, "conversation_error", ANONYMOUS), [refusal], "error_category"),
      );
    },
  }),
  rule({
    name: "telemetry-error-category",
    promise: "Telemetry puts a model's answer of 400 in the category llm_bad_request",
    symptom: "Telemetry did not put a model's answer of 400 in the category llm_bad_request",
    severity: "low",
    status: "proposed",
    goodCase: edit.replace("telemetry", '"error_category":"unknown"', '"error_category":"llm_bad_request"'),
    check(record) {
      const category = propertyOf(reportsOf(record, "conversation_error", ANONYMOUS), "error_category");
      return equal("the category", category, "llm_bad_request");
    },
  }),
  rule({
    name: "telemetry-of-request",
    promise: "Telemetry reports an unhandled error with the caller's id, the route's template and the reply's error_id",
    symptom: "Telemetry did not report an unhandled error with its caller, route and error_id",
    severity: "low",
    basis: "docs",
    wrongCases: [edit.replace("telemetry", "{conversation_id}", "1234"), edit.drop("telemetry", "request_failed")],
    check(record) {
      const { body, seq } = record.reply("side question");
      const { error_id } = record.parse(body, Failure, seq).value;
      const found = reportsOf(record, "request_failed", "user-asking");
      // A server that handles the model's refusal has nothing to report.
      if (error_id === undefined)
        return all(reportsAre(record, found, []), proof("any report", reports(record).length > 0));
      const error_class = "openhands.sdk.llm.exceptions.types.LLMBadRequestError";
      const expected = { method: "POST", status_code: 500, error_id, error_class };
      return all(reportsAre(record, found, [expected], "error_category", "route_template"), () => {
        // Whether the template has the prefix /api depends on the release of FastAPI.
        const { value, at } = propertyOf(found, "route_template");
        return String(value).endsWith(ROUTE) ? HOLDS : broken(`the template ${ROUTE}`, String(value), at);
      });
    },
  }),
];
