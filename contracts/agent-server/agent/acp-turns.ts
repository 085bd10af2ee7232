import { all, edit, equal, proof, rule, type Scenario, shape } from "../../kit/index.ts";
import { chatStatusIs, fileHas } from "../checks.ts";
import { Chat, get, NO_SUCH_ID, post } from "../client.ts";
import { noLeak } from "../common/rules.ts";
import { routeScenario } from "../real-scenario.ts";
import { Event } from "../schemas.ts";
import { marker, markerOf, noSecretIn, staticSecret } from "../secret/markers.ts";
import { onConversation } from "../surface.ts";
import { AcpChat, installProgram, MODELS, readLog, readSurvivors, received, sessionCalls } from "./acp-steps.ts";
import { eventsOf, folderOf, replyHas, same, statusesAre, usageOf } from "./reading.ts";

const Finish = shape("finishing action", { action: { message: "string" }, "reasoning_content?": "any" });
const SETUP_AND_TURNS = ["new", "load", "set_mode", "set_config_option", "prompt"];

export const acpTurns: Scenario = routeScenario({
  id: "AGENT-ACP-002",
  title: "An ACP agent gets each message and each change of model, and its work is saved",
  scope: "Two turns of a scripted ACP program that has a secret, with changes of model before and between them.",
  runs: 1,

  async drive(stage) {
    await installProgram(stage);
    const secrets = { TOKEN: staticSecret(marker(stage, "token")) };
    const acp = await AcpChat.start(stage, "main", { acp_session_mode: "careful" }, { secrets });
    await acp.switchModel("blank", " ");
    await acp.switchModel("early switch", "large");
    await stage.request("before", get(acp.chat.path));
    const socket = await acp.chat.legacy("socket");
    await acp.turn("work now");
    await socket.until("the end of the turn", ({ kind }) => kind === "ObservationEvent");
    await socket.close();
    await acp.switchModel("refused switch", "unknown");
    await stage.request("after refusal", get(acp.chat.path));
    await acp.switchModel("live switch", "small");
    await acp.turn("echo this");
    await stage.request("after", get(acp.chat.path));
    await acp.chat.history("saved");
    await readSurvivors(stage, "main", "before deletion");
    await acp.chat.delete("delete");
    await readSurvivors(stage, "main", "after deletion");
    await readLog(stage, "main");

    const ordinary = await Chat.start(stage, { name: "ordinary" });
    await stage.request("no ACP agent", post(`${ordinary.path}/switch_acp_model`, { model: "small" }));
    await stage.request("unknown", post(`/api/conversations/${NO_SUCH_ID}/switch_acp_model`, { model: "small" }));
  },

  rules: [
    rule({
      name: "one-session",
      promise:
        "An ACP agent gets one session in the workspace, with its mode, and each message and model once, in order",
      symptom: "An ACP agent got the wrong session, folder or mode, or did not get each message and model once",
      severity: "high",
      basis: "docs",
      judges: [onConversation("POST", "/switch_acp_model")],
      wrongCases: [edit.replace("main log", '"large"', '"small"'), edit.replace("main log", "echo this", "work now")],
      check(record) {
        const opened = received(record, "main log", "session/new");
        return all(
          same("the calls", sessionCalls(record, "main log", ...SETUP_AND_TURNS), [
            "new",
            "set_config_option large",
            "set_mode careful",
            "prompt work now",
            "set_config_option unknown",
            "set_config_option small",
            "prompt echo this",
          ]),
          equal("the session's folder", { ...opened, value: opened.value[0]?.cwd }, folderOf(record, "main")),
        );
      },
    }),
    rule({
      name: "answers-saved",
      promise: "The pieces of an ACP agent's answer and thought are saved as one finishing action, with secrets masked",
      symptom: "An ACP agent's answer or thought was not saved whole and once, or was saved with a secret",
      severity: "high",
      wrongCases: [edit.replace("saved", " 東京", ""), edit.replace("saved", "A thought", "")],
      check(record) {
        const { value: events, at } = eventsOf(record, "saved", "ActionEvent");
        const turns = events
          .map((event) => record.parse(JSON.stringify(event), Finish, at).value)
          .map(({ action, reasoning_content }) => ({ answer: action.message, thought: reasoning_content }));
        return all(
          same("the turns", { value: turns, at }, [
            { answer: "naïve <secret-hidden> 東京", thought: "A thought" },
            { answer: "Did: echo this", thought: null },
          ]),
          chatStatusIs(record, "echo this", "finished"),
        );
      },
    }),
    rule({
      name: "tool-calls-saved",
      promise: "Each tool call of an ACP agent is saved once as begun and once as ended, with secrets masked",
      symptom: "An ACP agent's tool call was not saved once as begun and once as ended, or was saved with a secret",
      severity: "medium",
      wrongCases: [edit.replace("saved", '"status":"completed"', '"status":"pending"')],
      check(record) {
        const { value: events, at } = eventsOf(record, "saved", "ACPToolCallEvent");
        const calls = events.map(({ tool_call_id, title, tool_kind, raw_input, raw_output, status, is_error }) => {
          return { tool_call_id, title, tool_kind, raw_input, raw_output, status, is_error };
        });
        const closed = { tool_call_id: "closed", title: "Read", tool_kind: "read", raw_input: { path: "a" } };
        const open = { tool_call_id: "open", title: "Edit", tool_kind: "edit", is_error: false };
        return same("the tool calls", { value: calls, at }, [
          { ...closed, status: "pending", is_error: false },
          { ...closed, status: "failed", is_error: true, raw_output: "read <secret-hidden>" },
          { ...open, status: "pending" },
          { ...open, status: "completed" },
        ]);
      },
    }),
    rule({
      name: "usage-counted",
      promise:
        "A conversation's usage has the tokens and the cost that its ACP agent reports, also across a change of model",
      symptom: "A conversation's usage did not match the tokens or the cost that its ACP agent reported",
      severity: "medium",
      wrongCases: [edit.replace("after", '"accumulated_cost":0.5', '"accumulated_cost":0.75')],
      check: (record) => equal("the usage", usageOf(record, "after"), { input: 60, output: 8, cost: 0.5 }),
    }),
    rule({
      name: "shows-model",
      promise: "A conversation shows its ACP agent's models, and as the current one the last that was accepted",
      symptom: "A conversation showed the wrong models, or the wrong current model, for its ACP agent",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.field("after refusal", "current_model_id", "unknown"),
        edit.field("after", "available_models", []),
      ],
      check: (record) =>
        all(
          replyHas(record, "before", { current_model_id: "large", available_models: [] }),
          replyHas(record, "after refusal", { current_model_id: "large", available_models: MODELS }),
          replyHas(record, "after", { current_model_id: "small", available_models: MODELS }),
        ),
    }),
    rule({
      name: "switch-statuses",
      promise:
        "A change of ACP model gets 400 if it is blank, is refused or finds no ACP agent, and 404 for no conversation",
      symptom: "An impossible change of an ACP agent's model got the wrong status",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("blank", 200), edit.status("refused switch", 500)],
      check: (record) =>
        all(
          statusesAre(record, { blank: 400, "refused switch": 400, "no ACP agent": 400, unknown: 404 }),
          statusesAre(record, { "early switch": 200, "live switch": 200 }),
        ),
    }),
    rule({
      name: "gets-secret",
      promise: "An ACP agent has the conversation's secrets in its environment",
      symptom: "An ACP agent's environment lacked a secret of its conversation",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("main log", "marker-token-", "")],
      check(record) {
        const { value, at } = received(record, "main log", "start");
        return equal("the secret", { value: value[0]?.token, at }, markerOf(record, "token"));
      },
    }),
    rule({
      name: "ends-with-conversation",
      promise: "An ACP agent has one process, which ends when its conversation is deleted",
      symptom: "An ACP agent was started more than once, or its process outlived the deleted conversation",
      severity: "medium",
      wrongCases: [edit.text("after deletion", "alive\n")],
      check: (record) => all(fileHas(record, "before deletion", "alive\n"), fileHas(record, "after deletion", "")),
    }),
    rule({
      name: "no-server-keys",
      promise: "An ACP agent's environment has neither the server's session keys nor its storage key",
      symptom: "An ACP agent could read the server's session keys or storage key in its environment",
      severity: "critical",
      status: "proposed",
      goodCase: edit.replace("main log", '"keys": [', '"keys": [], "gone": ['),
      wrongCases: [edit.replace("main log", '"keys": []', '"keys": ["OH_SECRET_KEY"]')],
      check(record) {
        const { value, at } = received(record, "main log", "start");
        return equal("the server's keys", { value: value[0]?.keys, at }, []);
      },
    }),
    rule({
      name: "refusal-is-masked",
      promise: "The reply to a change of model that an ACP agent refuses shows no secret from the agent's message",
      symptom: "When an ACP agent refused a change of model, the reply showed a secret from the agent's message",
      severity: "critical",
      status: "proposed",
      goodCase: edit.replace("refused switch", "marker-token-", "masked-"),
      wrongCases: [edit.replace("refused switch", "masked-", "marker-token-")],
      check(record) {
        const { body, status, seq } = record.reply("refused switch");
        return all(noSecretIn([{ content: body, what: "the refusal", at: seq }]), proof("a refusal", status === 400));
      },
    }),
    rule({
      name: "pieces-are-masked",
      promise: "The streamed pieces of an ACP agent's answer do not join to a secret",
      symptom: "A secret could be read by joining the streamed pieces of an ACP agent's answer",
      severity: "critical",
      status: "proposed",
      goodCase: edit.replace("socket", "marker-to", "masked-to"),
      wrongCases: [edit.replace("socket", "masked-to", "marker-to")],
      check(record) {
        const pieces = record.frames("socket", Event).filter(({ value }) => value.kind === "StreamingDeltaEvent");
        const text = pieces.map(({ value }) => value.content).join("");
        const at = pieces.at(-1)?.at ?? record.status("socket").at;
        return all(
          noSecretIn([{ content: { text }, what: "the joined pieces", at }]),
          proof("the pieces of the answer", text.startsWith("naïve") && text.endsWith("東京")),
        );
      },
    }),
    noLeak("refused switch"),
  ],
});
