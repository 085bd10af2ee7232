/** The server as it ships. It has no key, so this scenario is played only in the sandbox. */
import { all, each, edit, either, equal, rule, type Scenario, shape } from "../../kit/index.ts";
import { inText, running } from "../answers.ts";
import { completesTurn, fileHas, httpStatusIs } from "../checks.ts";
import { Chat, get } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { lastRequestHas } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import { printedMark } from "../secret/markers.ts";
import { replyHas } from "./replies.ts";

const Address = shape("address of VS Code", { url: either("string", "null") });
const Editor = shape("status of VS Code", { running: "boolean" });

export const asShipped: Scenario = realScenario({
  id: "SERVER-DEFAULTS-001",
  title: "The server works with its default settings",
  scope: "One turn with a command, and the routes of VS Code, on a server with no key that preloads its tools.",
  profile: "defaults",
  sandbox: true,
  cost: 0.2,

  async drive(stage) {
    const chat = await Chat.start(stage, { tools: ["terminal"] });
    await chat.tryTurn("turn", running(`echo ${printedMark("ran")} | tee made`), inText);
    await chat.file("made");
    await chat.history("saved");
    for (const [whose, base] of Object.entries({ server: "/api", conversation: chat.path })) {
      await stage.request(`status of ${whose}`, get(`${base}/vscode/status`));
      await stage.request(`url of ${whose}`, get(`${base}/vscode/url`));
    }
    await stage.request("app session", { method: "POST", path: "/app-backends/none/session" });
  },

  rules: [
    noServerError("app session"),
    rule({
      name: "runs-tool",
      promise: "With default settings, the agent runs a command, the model gets its output, and the turn finishes",
      symptom: "With default settings, the agent could not run a command and finish its turn",
      severity: "high",
      wrongCases: [edit.text("made", null), edit.field("turn:status", "execution_status", "error", { index: -1 })],
      check: (record) =>
        all(
          completesTurn(record, "turn"),
          () => fileHas(record, "made", "ran-42\n"),
          () => lastRequestHas(record, "turn", "ran-42"),
        ),
    }),
    rule({
      name: "true-editor-address",
      promise: "By default VS Code is enabled, and the server gives its address only if it is running",
      symptom: "By default VS Code was not enabled, or its address did not match whether it was running",
      severity: "medium",
      basis: "docs",
      // Only the server's image has VS Code. Elsewhere the right address is null, which coverage cannot alter.
      judges: ["GET /api/vscode/url", "GET /api/conversations/{runtime_conversation_id}/vscode/url"],
      wrongCases: [
        edit.field("url of server", "url", "http://localhost:8001/"),
        edit.field("url of conversation", "url", "http://localhost:8001/"),
        edit.field("status of conversation", "enabled", false),
      ],
      check: (record) =>
        each(["server", "conversation"], (whose) => {
          const { running: isRunning } = record.body(`status of ${whose}`, Editor).value;
          const { value, at } = record.body(`url of ${whose}`, Address);
          return all(
            replyHas(record, `status of ${whose}`, { enabled: true }),
            equal(`that the ${whose} gives an address`, { value: value.url !== null, at }, isRunning),
          );
        }),
    }),
    rule({
      name: "no-bridge",
      promise: "By default no address for backends is set, and a request for a backend's session gets 503",
      symptom: "With default settings, an address for extension backends was set, or a session did not get 503",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("app session", 200)],
      check: (record) => httpStatusIs(record, "app session", 503),
    }),
  ],
});
