/** Runs the example of the kit's reference, on a server that asks the model for a title before each turn. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { assay, expectPass, folder, write } from "../support/cli.ts";
import { blocksOf } from "../support/manual.ts";

const EXAMPLE = blocksOf("docs/kit-reference.md").find(({ text }) => text.includes("export const toolTurn")).text;

const CONTRACT = `import { contract } from "assay/kit";
import { toolTurn } from "./example.ts";
const launch = { environment: { MODEL_URL: "{{provider-url}}", MODEL_KEY: "{{provider-key}}" }, readyPath: "/ready" };
export default contract({ name: "example", version: "1", launch, scenarios: [toolTurn] });`;

const SERVER = `import { createServer } from "node:http";
import { text } from "node:stream/consumers";
async function ask(messages, tools) {
  const headers = { "x-api-key": process.env.MODEL_KEY };
  const body = JSON.stringify({ model: "m", messages, tools });
  const reply = await fetch(process.env.MODEL_URL + "/v1/messages", { method: "POST", headers, body });
  return (await reply.json()).content;
}
createServer(async (request, response) => {
  if (request.url !== "/ask") return response.end();
  const messages = [{ role: "user", content: await text(request) }];
  // The turn goes on after the reply, so the scenario has to wait for the right calls.
  response.end();
  await ask(messages);
  const content = await ask(messages, [{ name: "add" }]);
  const { id, input } = content.at(-1);
  const result = { type: "tool_result", tool_use_id: id, content: String(input.a + input.b) };
  messages.push({ role: "assistant", content });
  messages.push({ role: "user", content: process.argv[2] === "drops-result" ? "Go on." : [result] });
  await new Promise((resolve) => setTimeout(resolve, 100));
  await ask(messages, [{ name: "add" }]);
}).listen(process.env.PORT, "127.0.0.1");`;

function run(example, fault, ...flags) {
  const root = folder();
  write(join(root, "example.ts"), example);
  write(join(root, "index.ts"), CONTRACT);
  const command = `'${process.execPath}' '${write(join(folder(), "server.mjs"), SERVER)}' ${fault}`;
  return assay(["run", "--contract", root, "--command", command, "--no-sandbox", ...flags]);
}

test("the example passes, since the call for a title takes no reply and ends no wait", async () => {
  expectPass(await run(EXAMPLE, "", "--json"));
});

test("the example catches its wrong case, and without the default the failure names the call for a title", async () => {
  const withoutDefault = EXAMPLE.replace(/\{ otherwise: .*/, "").replace("(cue, 2)", "(cue, 3)");
  const { status, stdout } = await run(withoutDefault, "drops-result");
  expect(stdout).toMatch(/found +\[\]\n +note +The model call at entry \d+ got no scripted reply: its script had no/);
  expect(status).toBe(1);
});
