/** On the real Agent Server, a turn with a tool call passes through each of the three model APIs, streamed and not. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { launch } from "../../dist/contracts/agent-server/launch.js";
import { assay, expectPass, folder, rules, write } from "../support/cli.ts";
import { useSharedCache } from "../support/shared-cache.ts";

useSharedCache();

// The server chooses the API by the model's name. It streams the Responses API only from a model that it knows.
const CONTRACT = `import { all, contract, equal, rule, scenario, schema, unobserved } from "assay/kit";

const MODELS = {
  "chat-completions": { model: "openai/gpt-4o", base_url: "{{provider-url}}/v1" },
  responses: { model: "openai/gpt-5", base_url: "{{provider-url}}/v1" },
  messages: { model: "anthropic/claude-sonnet-4-5", base_url: "{{provider-url}}" },
};
const headers = { "X-Session-API-Key": "{{session-key}}", "Content-Type": "application/json" };
const get = (path) => ({ method: "GET", path, headers });
const post = (path, body) => ({ method: "POST", path, headers, body: JSON.stringify(body) });
const Body = schema("object", { type: "object" });

function sentResult(record, api, stream) {
  const cue = record.labelled("script", "model")[0]?.cue;
  const call = record.modelCalls().find(({ value }) => value.cue === cue && value.reply === 1);
  const { value, at } = record.modelRequest(call ?? unobserved("the second model call"));
  const [question, asking, result] = value.messages;
  const is = (what, found, wanted) => equal(what, { value: found, at }, wanted);
  return all(
    is("the API and streaming", [value.api, value.stream], [api, stream]),
    is("a system text and the tool", [value.system !== "", value.tools.includes("terminal")], [true, true]),
    () => is("the roles", value.messages.map(({ role }) => role), ["user", "assistant", "tool"]),
    () => is("the question", question.text, cue),
    () => is("the calls", asking.toolCalls.map(({ id, name }) => [id, name]), [[result.toolCallId, "terminal"]]),
    () => is("the command's output", result.text.includes("sum-42"), true),
  );
}

function savedAnswer(record) {
  const { value, at } = record.body("history", Body);
  const answer = value.items.findLast(({ kind }) => kind === "MessageEvent");
  const action = value.items.find(({ kind }) => kind === "ActionEvent");
  const status = record.body("status", Body);
  const usage = status.value.stats.usage_to_metrics.agent.accumulated_token_usage;
  return all(
    equal("the status", { value: status.value.execution_status, at: status.at }, "finished"),
    equal("the answer", { value: answer?.llm_message.content[0]?.text, at }, "It is 42, 東京."),
    equal("the reasoning", { value: JSON.stringify(action ?? {}).includes("I need the shell."), at }, true),
    equal("the tokens", { value: [usage.prompt_tokens, usage.completion_tokens], at: status.at }, [300, 30]),
  );
}

function turn(api, stream) {
  return scenario({
    id: api.toUpperCase() + (stream ? "-002" : "-001"),
    title: "A turn with a tool call",
    scope: "One command, and the server's own call for a title.",
    async drive(stage) {
      const cue = stage.nonce("question");
      const when = { hasTools: true };
      const command = { name: "terminal", arguments: JSON.stringify({ command: "echo sum-$((40 + 2))" }) };
      const replies = [
        { kind: "tool", ...command, reasoning: "I need the shell.", usage: { input: 100, output: 10 }, when },
        { kind: "stream", pieces: ["It is 42, ", "東京."], end: "stop", usage: { input: 200, output: 20 }, when },
      ];
      const otherwise = { kind: "text", text: "A title", usage: { input: 0, output: 0 } };
      await stage.script("model", cue, replies, { otherwise });
      const llm = { ...MODELS[api], api_key: "{{provider-key}}", usage_id: "agent", num_retries: 0, stream };
      const agent = { kind: "Agent", llm, tools: [{ name: "terminal" }] };
      const workspace = { working_dir: "{{storage}}/workspace/" + stage.nonce("workspace") };
      const created = await stage.json("create", post("/api/conversations", { agent, workspace }), 201, Body);
      const path = "/api/conversations/" + created.value.id;
      const message = { role: "user", content: [{ type: "text", text: cue }], run: true };
      await stage.json("ask", post(path + "/events", message), 200, Body);
      const isOver = ({ execution_status }) => ["finished", "error"].includes(execution_status);
      await stage.poll("status", get(path), Body, "the end of the turn", isOver);
      await stage.json("history", get(path + "/events/search"), 200, Body);
    },
    rules: [
      rule({
        name: "sends-result",
        promise: "The model gets its tool call back with the result",
        check: (record) => sentResult(record, api, stream),
      }),
      rule({
        name: "saves-answer",
        promise: "The model's answer, reasoning and token counts are saved",
        check: savedAnswer,
      }),
    ],
  });
}

const scenarios = Object.keys(MODELS).flatMap((api) => [turn(api, false), turn(api, true)]);
export default contract({ name: "model-apis", version: "1", launch: ${JSON.stringify(launch)}, scenarios });`;

test("1.58.2 makes a turn with a tool call through each model API, streamed and not", async () => {
  const root = folder();
  write(join(root, "index.ts"), CONTRACT);
  const run = await assay(["run", "--release", "1.58.2", "--contract", root, "--json"]);
  expectPass(run);
  expect(rules(run.json).map(({ result }) => result)).toEqual(Array(18).fill("pass"));
});
