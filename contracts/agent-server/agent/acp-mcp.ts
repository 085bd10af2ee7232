import { edit, type Observed, rule, type Scenario, type Seen } from "../../kit/index.ts";
import { routeScenario } from "../real-scenario.ts";
import { AcpChat, installProgram, readLog, received } from "./acp-steps.ts";
import { hasFields, same } from "./reading.ts";

const LOCAL = { command: "notes-server", args: ["--name", "a b"], env: { MODE: "quiet" } };
const BEARER = { strategy: "bearer", value: "made-up-bearer" };
const OAUTH = { strategy: "oauth2", state: { tokens: { access_token: "made-up-oauth" } } };

/** The MCP servers with which the program's session was opened. */
function serversIn(record: Observed): Seen<readonly Readonly<Record<string, unknown>>[]> {
  const { value, at } = received(record, "main log", "session/new");
  return { value: value[0]?.mcpServers ?? [], at };
}

function serverNamed(record: Observed, name: string): Seen<Readonly<Record<string, unknown>>> {
  const { value, at } = serversIn(record);
  return { value: value.find((server) => server.name === name) ?? {}, at };
}

export const acpMcp: Scenario = routeScenario({
  id: "AGENT-ACP-005",
  title: "An ACP agent is told of the conversation's MCP servers",
  scope: "Five MCP servers, for an ACP program that takes HTTP and not SSE. The program connects to none of them.",
  runs: 1,

  async drive(stage) {
    await installProgram(stage);
    const { url } = await stage.peer("tools", { kind: "mcp", tools: [] });
    const servers = {
      local: LOCAL,
      remote: { url, headers: { "X-Team": "blue" }, auth: BEARER },
      "logged-in": { url, auth: OAUTH },
      disabled: { ...LOCAL, enabled: false },
      streamed: { url, transport: "sse" },
    };
    const acp = await AcpChat.start(stage, "main", { mcp_config: servers });
    await acp.turn("echo this");
    await readLog(stage, "main");
    await acp.chat.delete("delete");
  },

  rules: [
    rule({
      name: "which-servers",
      promise: "An ACP agent is told of each enabled MCP server whose transport it supports, and of no other",
      symptom: "An ACP agent was not told of an enabled MCP server, or was told of a disabled or unsupported one",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("main log", '"remote"', '"disabled"')],
      check(record) {
        const { value, at } = serversIn(record);
        const names = value.map(({ name }) => name).toSorted();
        return same("the servers", { value: names, at }, ["local", "logged-in", "remote"]);
      },
    }),
    rule({
      name: "local-server",
      promise: "An ACP agent gets the command, the arguments and the variables of a local MCP server",
      symptom: "An ACP agent got a wrong command, wrong arguments or wrong variables for a local MCP server",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("main log", "quiet", "**********")],
      check: (record) =>
        hasFields("the server", serverNamed(record, "local"), { ...LOCAL, env: [{ name: "MODE", value: "quiet" }] }),
    }),
    rule({
      name: "remote-server",
      promise: "An ACP agent gets the headers and the bearer token of a remote MCP server",
      symptom: "An ACP agent did not get the headers or the bearer token of a remote MCP server",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("main log", BEARER.value, "**********")],
      check: (record) =>
        hasFields("the server", serverNamed(record, "remote"), {
          type: "http",
          headers: [
            { name: "X-Team", value: "blue" },
            { name: "Authorization", value: `Bearer ${BEARER.value}` },
          ],
        }),
    }),
    rule({
      name: "oauth-token",
      promise: "An ACP agent gets the stored access token of an MCP server to which the user has logged in with OAuth",
      symptom: "An ACP agent did not get the OAuth token of an MCP server to which the user had logged in",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      wrongCases: [{ release: "1.57.0" }, edit.replace("main log", "made-up-oauth", "")],
      check: (record) =>
        hasFields("the server", serverNamed(record, "logged-in"), {
          headers: [{ name: "Authorization", value: "Bearer made-up-oauth" }],
        }),
    }),
  ],
});
