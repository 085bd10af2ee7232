import { edit, rule, type Scenario } from "../../kit/index.ts";
import { post, remove } from "../client.ts";
import { marker, markerOf } from "../secret/markers.ts";
import { repliesAre } from "./replies.ts";
import { exposing, MASK, patch, SETTINGS, send } from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

const SERVERS = "agent_settings.mcp_config";
const LOCAL_NAME = "kept 東京";
const REMOTE = `${SETTINGS}/mcp/kept-remote`;
const LOCAL = `${SETTINGS}/mcp/${encodeURIComponent(LOCAL_NAME)}`;
const MISSING = `${SETTINGS}/mcp/kept-missing`;
const COMMAND = { command: "true", args: ["-v", "two words"], enabled: true };
/** No conversation is started, so nothing is sent to this address. */
const ADDRESS = { url: "{{provider-url}}/mcp", transport: "http" };
const BASIC = { strategy: "basic", username: "åsa", password: "made-up" };

export const mcpServers: Scenario = storeScenario({
  id: "SETTINGS-MCP-001",
  title: "One MCP server of the settings is added, changed and deleted without harm to another",
  scope: "The stored entries only. No MCP server is started or called.",
  stores: [],

  async drive(stage) {
    const headers = { "X-Key": marker(stage, "header"), "X-Old": "old" };
    await send(stage, {
      "add local": post(LOCAL, COMMAND),
      "add remote": post(REMOTE, { ...ADDRESS, headers, timeout: 5 }),
      "add again": post(LOCAL, { command: "false" }),
      "change missing": patch(MISSING, { enabled: false }),
      "delete missing": remove(MISSING),
      "change to invalid": patch(REMOTE, { url: null }),
      change: patch(REMOTE, { enabled: false, timeout: null, headers: { "X-Old": null, "X-New": "new" } }),
      "plain changed": exposing(SETTINGS),
      "add bearer": patch(REMOTE, { auth: { strategy: "bearer", value: "made-up" } }),
      "bearer to basic": patch(REMOTE, { auth: BASIC }),
      delete: remove(REMOTE),
    });
  },

  rules: [
    rule({
      name: "adds",
      promise: "An added MCP server is in the settings as it was given, with its headers masked",
      symptom: "An added MCP server was not in the settings as it was given, or its headers were not masked",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.remove("add remote", `${SERVERS}.${LOCAL_NAME}`)],
      check: (record) =>
        repliesAre(record, {
          "add local": { [`${SERVERS}.${LOCAL_NAME}`]: COMMAND },
          "add remote": {
            [SERVERS]: {
              [LOCAL_NAME]: COMMAND,
              "kept-remote": { ...ADDRESS, timeout: 5, enabled: true, headers: { "X-Key": MASK, "X-Old": MASK } },
            },
          },
        }),
    }),
    rule({
      name: "refuses",
      promise:
        "A write of an MCP server gets 409 for a taken name, 404 for a missing one, and 422 for an invalid result",
      symptom: "An invalid or conflicting write of an MCP server's settings got the wrong status",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("add again", 201), edit.status("change missing", 200)],
      check: (record) =>
        repliesAre(record, {
          "add local": 201,
          "add again": 409,
          "change missing": 404,
          "delete missing": 404,
          "change to invalid": 422,
        }),
    }),
    rule({
      name: "changes-sparsely",
      promise: "A change of an MCP server touches only the fields that it names, and keeps the server's other secrets",
      symptom: "A change of an MCP server's settings was not applied, or lost other fields or secrets",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.remove("plain changed", `${SERVERS}.kept-remote.headers.X-Key`)],
      check: (record) =>
        repliesAre(record, {
          change: { [`${SERVERS}.kept-remote.headers`]: { "X-Key": MASK, "X-New": MASK } },
          "plain changed": {
            [SERVERS]: {
              [LOCAL_NAME]: COMMAND,
              "kept-remote": {
                ...ADDRESS,
                enabled: false,
                headers: { "X-Key": markerOf(record, "header"), "X-New": "new" },
              },
            },
          },
        }),
    }),
    rule({
      name: "deletes-one",
      promise: "Deleting an MCP server removes that server from the settings, and no other",
      symptom: "Deleting an MCP server left it in the settings, or removed another",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("delete", SERVERS, {})],
      check: (record) => repliesAre(record, { delete: { [SERVERS]: { [LOCAL_NAME]: COMMAND } } }),
    }),
    rule({
      name: "changes-login",
      promise: "An MCP server's login can be changed from a bearer token to a name and a password",
      symptom: "An MCP server's login could not be changed from a bearer token to a name and a password",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.status("bearer to basic", 422)],
      check: (record) =>
        repliesAre(record, {
          "bearer to basic": { [`${SERVERS}.kept-remote.auth`]: { ...BASIC, password: MASK } },
        }),
    }),
  ],
});
