/** The server as it ships. It has no key, so these scenarios are played only in the sandbox. */
import { all, broken, each, edit, either, equal, HOLDS, rule, type Scenario, shape } from "../../kit/index.ts";
import { failing, inText, running } from "../answers.ts";
import { chatStatusIs, completesTurn, entryNumberOf, fileHas, httpStatusIs } from "../checks.ts";
import { Chat, closingSnapshot, get } from "../client.ts";
import { keepsAnswering, noServerError } from "../common/rules.ts";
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
      basis: "docs",
      wrongCases: [
        edit.field("url of server", "url", "http://localhost:8001/"),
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
      basis: "docs",
      wrongCases: [edit.status("app session", 200)],
      check: (record) => httpStatusIs(record, "app session", 503),
    }),
  ],
});

const PROMPT_MS = 3000;
const BETWEEN_PROBES_MS = 100;
const MOST_PROBES = 200;

export const failureIsLogged: Scenario = realScenario({
  id: "SERVER-DEFAULTS-002",
  title: "The server stays responsive while it logs a failure of the model",
  scope: "Default logging, and one answer of 500 from the provider. /alive is probed until the run is wholly over.",
  profile: "defaults",
  sandbox: true,
  // The first tool call of another scenario holds up the server for a moment too.
  alone: true,

  async drive(stage) {
    const chat = await Chat.start(stage);
    const socket = await chat.legacy("events");
    const cue = await chat.hold("turn", failing(500));
    await stage.release(cue);
    let isOver = false;
    for (let probes = 0; probes < MOST_PROBES && !isOver; probes += 1) {
      isOver = (await socket.allow(closingSnapshot(), BETWEEN_PROBES_MS)) !== undefined;
      const reply = await stage.attempt("alive", get("/alive"), PROMPT_MS);
      if (!reply) break;
    }
    await socket.close();
    await chat.settle("turn", cue);
  },

  rules: [
    keepsAnswering("alive"),
    rule({
      name: "stays-alive",
      promise:
        "With default logging, /alive answers within 3 s while the server deals with a 500 from the model's provider",
      wrongCases: [edit.drop("alive", { index: -1 })],
      check(record) {
        const gaveUp = entryNumberOf(record, "close", "events");
        const inTime = record.labelled("reply", "alive").filter(({ seq }) => seq < gaveUp);
        return all(
          each(record.labelled("request", "alive"), ({ step, seq }) =>
            inTime.some((reply) => reply.step === step)
              ? HOLDS
              : broken("a reply to /alive within 3 s", "none", seq, gaveUp),
          ),
          () => chatStatusIs(record, "turn", "error"),
        );
      },
    }),
  ],
});
