import { once } from "node:events";
import { afterEach, beforeEach, expect, test } from "vitest";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { newSigningKey } from "../../dist/evidence-schema/keys.js";
import { openStatement } from "../../dist/evidence-schema/statements.js";
import { connectWithKey } from "../../dist/platform/websocket.js";
import { startProvider } from "../../dist/provider-stub/provider.js";

const [key, modelKey] = [newSigningKey(), "the-model-key"];
let [provider, control, notices] = [];

async function command(message) {
  const done = () => notices.filter(({ kind }) => kind === "done").length;
  const before = done();
  control.send(JSON.stringify(message));
  while (done() === before) await once(control, "message");
}
const script = (cue, ...replies) => command({ kind: "script", scenario: "TEST-001", cue, replies });
const lines = () => notices.filter(({ kind }) => kind === "call").map(({ line }) => line);

function ask(content, { bearer = modelKey, ...more } = {}) {
  const body = JSON.stringify({ model: "m", messages: [{ role: "user", content }], ...more });
  return fetch(`${provider.address.modelUrl}/v1/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${bearer}` },
    body,
  });
}
const answer = async (content) => (await (await ask(content)).json()).choices[0];

beforeEach(async () => {
  provider = await startProvider(key, { host: "127.0.0.1", port: 0 });
  notices = [];
  control = connectWithKey(provider.address.controlUrl, provider.address.controlKey).on("message", (data) =>
    notices.push(JSON.parse(data)),
  );
  await once(control, "open");
  const limits = { message: 2000, witness: 1e6 };
  await command({
    kind: "open",
    run: "r",
    approval: sha256(""),
    modelKey,
    values: [{ "provider-key": modelKey }],
    limits,
  });
});

afterEach(() => {
  control.close();
  return provider.finished;
});

test("it gives text, tool calls and errors in turn, and then refuses", async () => {
  await script(
    "cue-first",
    { kind: "text", text: "hi" },
    { kind: "tool", name: "finish", arguments: "{" },
    { kind: "error", status: 503, message: "busy" },
  );
  expect(await answer("cue-first")).toMatchObject({ message: { content: "hi" }, finish_reason: "stop" });
  expect((await answer("cue-first")).message.tool_calls[0].function).toEqual({ name: "finish", arguments: "{" });
  expect([(await ask("cue-first")).status, (await ask("cue-first")).status]).toEqual([503, 400]);
});

test("a call's content picks its reply, whatever the order of calls", async () => {
  await script("cue-first", { kind: "text", text: "one" });
  await script("cue-second", { kind: "text", text: "two" });
  expect((await answer("cue-first, then cue-second")).message.content).toBe("two");
  expect(await (await ask("cue-first", { stream: true })).text()).toMatch(
    /^data: .*"content":"one".*\n\n.*\n\ndata: \[DONE\]\n\n$/,
  );
});

test("a held call waits for its release, and others pass it", async () => {
  await script("cue-held-call", { kind: "text", text: "late", held: true });
  await script("cue-other", { kind: "text", text: "early" });
  const order = [];
  const held = answer("cue-held-call").then(({ message }) => order.push(message.content));
  await once(control, "message");
  order.push((await answer("cue-other")).message.content);
  await command({ kind: "release", cue: "cue-held-call" });
  await held;
  expect(order).toEqual(["early", "late"]);
});

test("the witness is signed, has no key in it, and leaves out strangers", async () => {
  await script("cue-first", { kind: "text", text: "hi" });
  expect((await ask("no cue", { bearer: "wrong" })).status).toBe(401);
  expect((await ask("cue-first", { bearer: "wrong" })).status).toBe(401);
  await ask(`cue-first ${modelKey}`);
  await command({ kind: "close" });
  const { predicate } = await openStatement("witness", notices.find(({ kind }) => kind === "witness").envelope, key);
  expect(predicate).toMatchObject({ run: "r", calls: 2, sha256: sha256(lines().join("")) });
  expect(lines().map((line) => JSON.parse(line))).toMatchObject([
    { authorized: false, reply: null },
    { authorized: true, reply: 0 },
  ]);
  expect(lines().join("")).not.toContain(modelKey);
  expect((await ask("cue-first")).status).toBe(401);
});

test("the candidate's key opens only the model's routes, and the control key opens its door once", async () => {
  const { modelUrl, controlUrl, controlKey } = provider.address;
  const headers = { authorization: `Bearer ${modelKey}` };
  const urls = [`${modelUrl}/v1/models`, `${modelUrl}/`, `${modelUrl}/witness`, controlUrl];
  expect(await Promise.all(urls.map(async (url) => (await fetch(url, { headers })).status))).toEqual([
    200, 404, 404, 401,
  ]);
  for (const [url, bearer] of [
    [controlUrl, modelKey],
    [controlUrl, controlKey],
    [modelUrl, controlKey],
  ]) {
    await expect(once(connectWithKey(url, bearer), "open")).rejects.toThrow(/40[14]/);
  }
});

test("a call past the limit is a flood", async () => {
  await ask("x".repeat(3000)).catch(() => {});
  await command({ kind: "close" });
  expect(notices).toContainEqual({ kind: "flood", detail: "a model call over 2000 bytes" });
});

test("a site needs its token, and its own witness says who showed it", async () => {
  const site = { token: "the-token", pages: { "/page": Buffer.from("text").toString("base64") } };
  await command({ kind: "site", scenario: "TEST-001", cue: "cue-site", site });
  const visit = (authorization) =>
    fetch(`${provider.address.modelUrl}/sites/cue-site/page`, { headers: { authorization } });
  expect((await visit("Bearer wrong")).status).toBe(401);
  expect((await visit(`Basic ${btoa("user:the-token")}`)).status).toBe(401);
  expect(await (await visit("Bearer the-token")).text()).toBe("text");
  await command({ kind: "close" });
  const visits = notices.filter(({ kind }) => kind === "visit").map(({ line }) => line);
  expect(visits.map((line) => JSON.parse(line).token)).toEqual([false, true, true]);
  const { predicate } = await openStatement("sites", notices.find(({ kind }) => kind === "witness").sites, key);
  expect(predicate.sha256).toBe(sha256(visits.join("")));
});
