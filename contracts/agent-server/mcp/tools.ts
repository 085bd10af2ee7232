import { all, edit, equal, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { calling, inText } from "../answers.ts";
import { endOf } from "../checks.ts";
import { Chat } from "../client.ts";
import { history } from "../history.ts";
import { fits, lastRequestOf, mark, modelGets, modelGot, reference } from "../plugin/checks.ts";
import { realScenario } from "../real-scenario.ts";
import { headerAt, offeredTools, remote, toolCallsAt } from "./servers.ts";

/** Not a marker, since an MCP server is meant to get it. */
const SECRET = "made-up-value-of-the-secret";
const PARAMETERS = { city: { type: "string" }, kind: { type: "string" }, filter: { type: "object" } };
const ARGUMENTS = { city: 'naïve "東京" $HOME', kind: "daily", filter: { days: [1, 2.5], until: null } };
const TOOLS = [
  { name: "weather", parameters: PARAMETERS, result: mark("weather") },
  { name: "broken", result: mark("broken"), isError: true },
  { name: "login", parameters: { password: { type: "string" } }, result: `${mark("login")} ${SECRET}` },
  { name: "filtered", result: "" },
];

async function useOneServer(stage: Stage): Promise<void> {
  const { url } = await stage.peer("tools", { kind: "mcp", tools: TOOLS });
  const server = remote(url, { headers: { "X-Token": reference("TOKEN") } });
  const chat = await Chat.start(stage, {
    agent: { mcp_config: { only: server }, filter_tools_regex: "^(?!filtered)" },
    settings: { secrets: { TOKEN: { kind: "StaticSecret", value: SECRET } } },
  });
  await chat.turn(
    "turn",
    calling("weather", ARGUMENTS),
    calling("weather", { city: ["not a text"] }),
    calling("broken", {}),
    calling("login", { password: "$TOKEN" }),
    inText,
  );
  await chat.history("saved");
  await chat.delete("delete");
}

async function useSeveralServers(stage: Stage): Promise<void> {
  const servers: Record<string, object> = {};
  for (const name of ["east", "west", "off"]) {
    const { url } = await stage.peer(name, { kind: "mcp", tools: [{ name: "search", result: mark(name) }] });
    servers[name] = remote(url, { enabled: name !== "off", headers: { "X-Name": name } });
  }
  const down = await stage.peer("down", { kind: "receiver", otherwise: { status: 503 } });
  const agent = { mcp_config: { down: remote(down.url), ...servers } };
  const chat = await Chat.start(stage, { name: "several", agent });
  await chat.turn("several", calling("west_search", {}), inText);
  await chat.delete("delete several");
}

export const mcpTools: Scenario = realScenario({
  id: "MCP-TOOL-001",
  title: "An agent uses the tools of its MCP servers",
  scope:
    "Arguments, results, errors and secrets with one server; and several servers, of which one is down and one off.",

  async drive(stage) {
    await useOneServer(stage);
    await useSeveralServers(stage);
  },

  rules: [
    rule({
      name: "offers-tools",
      promise: "The model is offered the tools of the agent's MCP server that pass the agent's filter",
      symptom: "The model was not offered exactly the MCP tools that pass the agent's filter",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("turn", '"login"', '"filtered"', { kind: "model-call" })],
      check: (record) => equal("the tools", offeredTools(record, "turn"), ["broken", "login", "weather"]),
    }),
    rule({
      name: "passes-arguments",
      promise:
        "An MCP server gets each valid tool call once, with the model's arguments and the secrets that they name",
      symptom: "An MCP server did not get a tool call exactly once, with the model's arguments and their secrets",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.repeat("tools", "daily"), edit.replace("tools", '"kind"', '"mcp_arg_kind"')],
      check: (record) =>
        equal("the tool calls", toolCallsAt(record, "tools"), [
          ["weather", ARGUMENTS],
          ["broken", {}],
          ["login", { password: SECRET }],
        ]),
    }),
    rule({
      name: "passes-results",
      promise: "The model gets the text of each MCP tool's result, and the history shows which results are errors",
      symptom: "The model did not get an MCP tool's result, or the history was wrong about which results were errors",
      severity: "high",
      basis: "docs",
      wrongCases: [modelGets("turn", "broken"), edit.replace("saved", '"is_error":true', '"is_error":false')],
      check(record) {
        const { events, end } = history(record, "saved");
        const results = events.flatMap(({ event }) => (event.kind === "ObservationEvent" ? [event.observation] : []));
        return all(
          modelGot(record, "turn", ["weather", "broken", "login"]),
          fits("the results", { value: results, at: end }, [
            { tool_name: "weather", is_error: false },
            { tool_name: "broken", is_error: true },
            { tool_name: "login", is_error: false },
          ]),
        );
      },
    }),
    rule({
      name: "secret-header",
      promise: "An MCP server's header that names a conversation's secret carries the secret's value",
      symptom: "An MCP server's header that names a secret did not carry the secret's value",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.header("tools", "x-token", reference("TOKEN"))],
      check: (record) => equal("the header X-Token", headerAt(record, "tools", "x-token"), [SECRET]),
    }),
    rule({
      name: "masks-result",
      promise: "A conversation's secret in an MCP tool's result reaches neither the model nor the history",
      symptom: "A secret in an MCP tool's result reached the model or the history",
      severity: "critical",
      wrongCases: [edit.replace("saved", "<secret-hidden>", SECRET)],
      check(record) {
        const { value: request, at } = lastRequestOf(record, "turn");
        const showsSecret = JSON.stringify([request, history(record, "saved").events]).includes(SECRET);
        return all(equal("as whether the secret shows", { value: showsSecret, at }, false), () =>
          modelGot(record, "turn", ["login"]),
        );
      },
    }),
    rule({
      name: "keeps-servers-apart",
      promise:
        "Of two MCP servers with one tool name, only the one that the model names gets the call and its own header",
      symptom: "Of two MCP servers with one tool name, a call or a header did not go to the right server alone",
      severity: "critical",
      wrongCases: [modelGets("several", "west", "east"), edit.header("east", "x-name", "west")],
      check: (record) =>
        all(
          modelGot(record, "several", ["west"], ["east", "west"]),
          equal("the calls at the server west", toolCallsAt(record, "west"), [["search", {}]]),
          equal("the calls at the server east", toolCallsAt(record, "east"), []),
          equal("the header at the server east", headerAt(record, "east", "x-name"), ["east"]),
        ),
    }),
    rule({
      name: "skips-unusable",
      promise: "An MCP server that is down or disabled costs only its own tools, and a disabled one gets no request",
      symptom: "A down or disabled MCP server cost the agent other tools, or a disabled one got a request",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("several", '"east_search"', '"off_search"', { kind: "model-call" })],
      check: (record) =>
        all(
          equal("the tools", offeredTools(record, "several"), ["east_search", "west_search"]),
          equal("the requests to the disabled server", { value: record.visits("off").length, at: endOf(record) }, 0),
        ),
    }),
  ],
});
