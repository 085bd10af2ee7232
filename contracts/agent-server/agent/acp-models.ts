import {
  all,
  each,
  edit,
  equal,
  type Observed,
  proof,
  rule,
  type Scenario,
  type Seen,
  shape,
} from "../../kit/index.ts";
import { fileHas, wasServed } from "../checks.ts";
import { post, workspaceOf } from "../client.ts";
import { routeScenario } from "../real-scenario.ts";
import { marker, markerOf, staticSecret } from "../secret/markers.ts";
import { commandFor, installProgram, MODELS, readLog, readSurvivors, received, sessionCalls } from "./acp-steps.ts";
import { AnyObject, replyHas, statusesAre } from "./reading.ts";

const ROUTE = "/api/acp/models";
const Failed = shape("failed discovery", { error: { code: "string", detail: "string" } });
const PLAIN = {
  agent_name: "scripted",
  agent_version: "1.2.3",
  current_model_id: "small",
  available_models: MODELS,
  supports_runtime_model_switch: false,
  error: null,
};
const CODES = {
  locked: "ACPAuthRequired",
  exits: "ACPInitError",
  silent: "ACPStartupTimeout",
  missing: "ACPSpawnError",
};

/** The secret that each start of the program got. */
function tokensIn(record: Observed, label: string): Seen<(string | undefined)[]> {
  const { value, at } = received(record, label, "start");
  return { value: value.map(({ token }) => token), at };
}

export const acpModels: Scenario = routeScenario({
  id: "AGENT-ACP-001",
  title: "The server asks an ACP agent for its models, and remembers a good answer",
  scope: "A scripted ACP program with three ways to offer models and four ways to fail. No provider's own program.",

  async drive(stage) {
    await installProgram(stage);
    const ask = async (label: string, log: string, settings: object = {}, more: object = {}): Promise<void> => {
      const launch = { agent_kind: "acp", acp_server: "custom", acp_command: commandFor(stage, log), ...settings };
      await stage.json(label, post(ROUTE, { agent_settings: launch, ...more }), 200, AnyObject);
    };
    const withToken = { secrets: { TOKEN: staticSecret(marker(stage, "token")) } };

    await Promise.all([ask("first", "plain", { acp_model: "large" }), ask("at once", "plain")]);
    await ask("again", "plain");
    const { url } = await stage.peer("vault", { kind: "receiver", replies: [], otherwise: { status: 404 } });
    await ask("failed lookup", "plain", {}, { secrets: { TOKEN: { kind: "LookupSecret", url } } });
    await readLog(stage, "plain", "log after repeats");
    await ask("refreshed", "plain", {}, { refresh: true });
    await ask("with token", "plain", {}, withToken);
    await readLog(stage, "plain");
    await readSurvivors(stage, "plain", "survivors");

    for (const quirk of ["older", "known", "grouped", "exits"]) await ask(quirk, "odd", { acp_args: [quirk] });
    await ask("silent", "odd", { acp_args: ["silent"], acp_startup_timeout: 0.2 });
    await ask("missing", "odd", { acp_command: [`${workspaceOf(stage, "acp")}/missing`] });
    for (const label of ["locked", "locked again"]) await ask(label, "locked", { acp_args: ["locked"] }, withToken);
    await readLog(stage, "locked");
    await stage.request("no command", post(ROUTE, { agent_settings: { agent_kind: "acp", acp_server: "custom" } }));
  },

  rules: [
    rule({
      name: "reports-models",
      promise:
        "A discovery reports the ACP agent's name, version, default model and models, in either form of the protocol",
      symptom: "A discovery reported an ACP agent's name, version or models wrongly",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("first", "current_model_id", "large"), edit.field("older", "available_models", [])],
      check: (record) =>
        all(
          each(["first", "at once", "again", "failed lookup", "refreshed", "with token"], (label) =>
            replyHas(record, label, PLAIN),
          ),
          replyHas(record, "older", { ...PLAIN, available_models: [{ model_id: "small", name: "Small" }] }),
          replyHas(record, "known", { ...PLAIN, agent_name: "claude-agent-acp", supports_runtime_model_switch: true }),
        ),
    }),
    rule({
      name: "grouped-models",
      promise: "A discovery reports the models that an ACP agent offers in groups",
      symptom: "A discovery did not report the models that an ACP agent offers in groups",
      severity: "medium",
      basis: "protocol",
      status: "proposed",
      goodCase: edit.field("grouped", "available_models", MODELS),
      wrongCases: [edit.field("grouped", "available_models", [])],
      check: (record) => replyHas(record, "grouped", PLAIN),
    }),
    rule({
      name: "remembers",
      promise:
        "Equal discoveries of an ACP agent's models start that agent once, and a refresh, another secret or a failure starts it again",
      symptom: "A repeated discovery started the ACP agent needlessly, or gave a stale result",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.replace("log after repeats", '"initialize"', '"start"'),
        edit.replace("plain log", "marker-", ""),
      ],
      check(record) {
        const token = markerOf(record, "token");
        return all(
          equal("starts with the secrets", tokensIn(record, "log after repeats"), ["none"]),
          equal("starts with the secrets", tokensIn(record, "plain log"), ["none", "none", token]),
          equal("failed starts with the secrets", tokensIn(record, "locked log"), [token, token]),
        );
      },
    }),
    rule({
      name: "only-asks",
      promise:
        "A discovery opens a session, sets no model, sends no prompt, and leaves no process of the ACP agent running",
      symptom: "A discovery did more than open a session with the ACP agent, or left the agent's process running",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.text("survivors", "alive\n")],
      check: (record) =>
        all(
          equal("the calls", sessionCalls(record, "log after repeats", "new", "prompt", "set_config_option"), ["new"]),
          fileHas(record, "survivors", ""),
        ),
    }),
    rule({
      name: "failure-codes",
      promise:
        "A discovery whose ACP agent wants a login, exits, is silent or is missing reports that cause by its code",
      symptom: "A failed discovery of an ACP agent's models gave the wrong code for its cause",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.field("silent", "error.code", "ACPInitError"), edit.field("missing", "error", null)],
      check: (record) =>
        each(Object.entries(CODES), ([label, code]) => {
          const { value, at } = record.body(label, Failed);
          return all(
            equal(`for "${label}" the code`, { value: value.error.code, at }, code),
            replyHas(record, label, { agent_name: null, current_model_id: null, available_models: [] }),
          );
        }),
    }),
    rule({
      name: "failure-is-masked",
      promise: "A failed discovery passes on the ACP agent's message, with a mask in place of each secret",
      symptom: "A failed discovery showed a secret from the ACP agent's message, or dropped that message",
      severity: "critical",
      basis: "docs",
      wrongCases: [edit.replace("locked", "<secret-hidden>", "plain")],
      check(record) {
        const { value, at } = record.body("locked", Failed);
        return equal(
          "the message",
          { value: /REFUSED.*/.exec(value.error.detail)?.[0], at },
          "REFUSED with <secret-hidden>",
        );
      },
    }),
    rule({
      name: "needs-command",
      promise: "A discovery for a custom ACP agent with no command gets 422",
      symptom: "A discovery for a custom ACP agent with no command did not get 422",
      severity: "low",
      wrongCases: [edit.status("no command", 200)],
      check: (record) =>
        all(
          statusesAre(record, { "no command": 422 }),
          proof("a discovery that is served", wasServed(record, "first", "small")),
        ),
    }),
  ],
});
