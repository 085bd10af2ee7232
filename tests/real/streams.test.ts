/** Streams that misbehave, and a scenario that stops reading one. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { assay, folder, rules, write } from "../support/cli.ts";

const SERVER = `import { createServer } from "node:http";
const pour = (response, text) => {
  const more = () => { while (response.write(text)); };
  response.on("drain", more);
  more();
};
const routes = {
  "/refused": (response) => response.writeHead(503).end("later"),
  "/cut": (response) => response.write("data: 1\\n\\ndata: half", () => response.destroy()),
  "/plain": (response) => response.end("{}"),
  "/long": (response) => pour(response, "x".repeat(65536)),
  "/blank": (response) => pour(response, "\\n".repeat(65536)),
  "/flood": (response) => pour(response, "data: " + "x".repeat(65536) + "\\n\\n"),
  "/silent": (response) => response.flushHeaders(),
  "/stalled": (response) => { stalled = response; response.flushHeaders(); },
  "/fill": (response) => { pour(stalled, "data: " + "x".repeat(65536) + "\\n\\n"); response.end(); },
  "/split-key": (response) => {
    response.write("data: " + process.env.KEY.slice(0, 9));
    setTimeout(() => response.end(process.env.KEY.slice(9) + "\\n\\n"), 50);
  },
};
let stalled;
createServer((request, response) => (routes[request.url] ?? ((each) => each.end()))(response)).listen(process.env.PORT, "127.0.0.1");`;

const OUTCOMES = {
  refused: "503 later",
  cut: "a lost connection, after the unfinished frame data: half",
  plain: "the end of the stream, after the unfinished frame {}",
  long: "a frame over 1048576 bytes",
  blank: "a stream over 2097152 bytes",
  flood: "more than 2097152 bytes in one scenario",
  silent: "none in 3 s",
  stalled: "pass",
  "split-key": "pass",
};

const CONTRACT = `import { contract, scenario, TEXT } from "assay/kit";
const scenarios = ${JSON.stringify(Object.keys(OUTCOMES))}.map((name) => scenario({
  id: name.toUpperCase() + "-001", title: name, scope: "", rules: [], alone: true,
  async drive(stage) {
    const stream = await stage.stream("feed", { path: "/" + name }, TEXT);
    if (name !== "stalled") return void (await stream.until("the key", (text) => text === "{{session-key}}"));
    await stream.stall();
    await stage.request("fill", { method: "POST", path: "/fill" });
    if (await stream.allow(() => true, 500)) throw new Error("a stalled stream was read");
  },
}));
export default contract({ kit: 2, name: "streams", version: "1", launch: { environment: { KEY: "{{session-key}}" }, readyPath: "/" }, scenarios });`;

test("each bad stream fails its own scenario with its cause, and a key that two chunks share is redacted", async () => {
  const root = folder();
  write(join(root, "index.ts"), CONTRACT);
  const config = write(join(root, "assay.yaml"), "{ deadlines: { wait: 3s }, limits: { message: 1M, scenario: 2M } }");
  const command = `'${process.execPath}' '${write(join(folder(), "server.mjs"), SERVER)}'`;
  const { json, stderr } = await assay(["run", "--contract", root, "--command", command, "--config", config, "--json"]);
  expect(
    rules(json).map(({ found, result }) => found ?? result),
    stderr,
  ).toEqual(Object.values(OUTCOMES));
});
