import { all, edit, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { calling, inText } from "../answers.ts";
import { Chat, post, remove } from "../client.ts";
import { fits, modelGets, modelGot } from "../plugin/checks.ts";
import { realScenario } from "../real-scenario.ts";
import { expiredState, sentTo, startOAuthServer } from "./oauth-server.ts";

const IN_SETTINGS = "/api/settings/mcp/with-stored-tokens";

async function callTool(stage: Stage, name: string, server: object): Promise<void> {
  const chat = await Chat.start(stage, { name, agent: { mcp_config: { only: server } } });
  await chat.turn(name, calling("report", {}), inText);
  await chat.delete(`delete ${name}`);
}

export const mcpTokens: Scenario = realScenario({
  id: "MCP-TOKEN-001",
  title: "A conversation refreshes an MCP server's expired OAuth token",
  scope:
    "Tokens that come with the agent, and tokens in the server's settings. Their return by webhook is not covered.",
  profile: "own-settings",
  // Other scenarios would find the MCP server in the settings.
  alone: true,

  async drive(stage) {
    const server = await startOAuthServer(stage);
    const stored = { ...server.settings("stored", { state: expiredState("stored") }), enabled: false };
    await stage.request("store", post(IN_SETTINGS, stored));
    await callTool(stage, "inline", server.settings("inline", { state: expiredState("inline") }));
    await callTool(stage, "first", server.settings("stored"));
    await callTool(stage, "second", server.settings("stored"));
    await stage.request("forget", remove(IN_SETTINGS));
    await server.stop();
  },

  rules: [
    rule({
      name: "own-tokens",
      promise: "An agent that comes with an expired OAuth token calls its MCP server with that token's successor",
      symptom: "An agent with an expired OAuth token did not call its MCP server with the refreshed token",
      severity: "high",
      basis: "docs",
      wrongCases: [modelGets("inline", "access-for-inline", "access-for-stored")],
      check: (record) => modelGot(record, "inline", ["access-for-inline"]),
    }),
    rule({
      name: "keeps-refreshed",
      promise: "An OAuth token from the settings is refreshed once, and the next conversation uses the new token",
      symptom: "An MCP OAuth token from the settings was not refreshed once and kept for the next conversation",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("grants", '"stored"', '"after-stored"'), modelGets("second", "access-for-stored")],
      check: (record) =>
        all(
          modelGot(record, "first", ["access-for-stored"]),
          modelGot(record, "second", ["access-for-stored"]),
          fits("the requests for a token", sentTo(record, "grants"), [
            { refresh_token: "inline" },
            { refresh_token: "stored" },
          ]),
        ),
    }),
  ],
});
