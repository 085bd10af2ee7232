/** The provider's three APIs as their official clients see them, and the kit's reading of what those clients send. */
import { once } from "node:events";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import type { WebSocket } from "ws";
import { validate } from "../../dist/contracts/kit/host.js";
import { Observed } from "../../dist/contracts/kit/observed.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { newSigningKey } from "../../dist/evidence-schema/keys.js";
import { ModelCall } from "../../dist/evidence-schema/provider.js";
import { Action } from "../../dist/evidence-schema/record.js";
import { connectWithKey } from "../../dist/platform/websocket.js";
import { type Provider, startProvider } from "../../dist/provider-stub/provider.js";
import { CLIENTS } from "../support/model-clients.ts";

const KEY = "the-model-key";
const CUE = "cue-of-the-test";
const QUESTION = [{ role: "user", content: CUE }];
let provider: Provider;
let control: WebSocket;
let notices = [];

async function command(message) {
  const done = () => notices.filter(({ kind }) => kind === "done").length;
  const before = done();
  control.send(JSON.stringify(message));
  while (done() === before) await once(control, "message");
}
const script = (replies, otherwise) => command({ kind: "script", scenario: "TEST-001", cue: CUE, replies, otherwise });
const text = (said, more) => ({ kind: "text", text: said, ...more });

async function witness() {
  await command({ kind: "close" });
  return notices.filter(({ kind }) => kind === "call").map(({ line }) => ModelCall.parse(JSON.parse(line)));
}

const read = (call) => new Observed({ entries: [], validate }).modelRequest({ value: call, at: 7 }).value;

function post(path, body, headers = { authorization: `Bearer ${KEY}` }) {
  return fetch(`${provider.address.modelUrl}${path}`, { method: "POST", headers, body: JSON.stringify(body) });
}

beforeEach(async () => {
  provider = await startProvider(newSigningKey(), { host: "127.0.0.1", port: 0 });
  notices = [];
  control = connectWithKey(provider.address.controlUrl, provider.address.controlKey);
  control.on("message", (data) => notices.push(JSON.parse(data)));
  await once(control, "open");
  const limits = { message: 1e5, witness: 1e6 };
  await command({ kind: "open", run: "r", approval: sha256(""), modelKey: KEY, values: [], limits });
});

afterEach(() => {
  control.close();
  return provider.finished;
});

describe.for(Object.keys(CLIENTS))("%s", (api) => {
  const client = (options) => CLIENTS[api]({ url: provider.address.modelUrl, apiKey: KEY, maxRetries: 0, ...options });

  describe.for([false, true])("with stream %s", (stream) => {
    const ask = (history = QUESTION) => client()(history, { stream });

    test("a turn has reasoning, text, tool calls and usage, and rules read its request in one form", async () => {
      const more = [{ name: "add", arguments: '{"a":"東京"}' }];
      const extras = { text: "One moment.", reasoning: "Hm, 🧪.", usage: { input: 12, output: 5 } };
      await script([{ kind: "tool", name: "add", arguments: '{"a":1}', more, ...extras }, text("naïve")]);
      const first = await ask();
      expect(first).toMatchObject({ text: "One moment.", reasoning: "Hm, 🧪.", usage: [12, 5] });
      expect(first.calls).toEqual([
        ["add", { a: 1 }],
        ["add", { a: "東京" }],
      ]);
      const second = await ask([...QUESTION, ...first.withResults("3")]);
      expect(second).toMatchObject({ text: "naïve", reasoning: undefined, calls: [], usage: [1, 1] });

      const [, call] = await witness();
      expect(call.api).toBe(api === "chat-completions" ? undefined : api);
      const toolCalls = [
        { id: "call_0_0", name: "add", arguments: '{"a":1}' },
        { id: "call_0_1", name: "add", arguments: '{"a":"東京"}' },
      ];
      expect(read(call)).toEqual({
        api,
        model: "m",
        stream,
        system: "Be brief.",
        tools: ["add"],
        messages: [
          { role: "user", text: CUE },
          { role: "assistant", text: "One moment.", toolCalls },
          { role: "tool", text: "3", toolCallId: "call_0_0" },
          { role: "tool", text: "3", toolCallId: "call_0_1" },
        ],
      });
    });

    test("an error has its status, its message and Retry-After", async () => {
      await script([{ kind: "error", status: 429, message: "Slow down.", retryAfter: 7, code: "rate_limit_exceeded" }]);
      const error = await ask().catch((thrown) => thrown);
      expect([error.status, error.headers.get("retry-after")]).toEqual([429, "7"]);
      expect(error.error).toMatchObject(
        api === "messages"
          ? { type: "error", error: { type: "rate_limit_error", message: "Slow down." } }
          : { message: "Slow down.", code: "rate_limit_exceeded", param: null },
      );
    });

    test("a held reply waits for its release", async () => {
      await script([text("late", { held: true }), text("early")]);
      const order = [];
      const held = ask().then((answer) => order.push(answer.text));
      await once(control, "message");
      order.push((await ask()).text);
      await command({ kind: "release", cue: CUE });
      await held;
      expect(order).toEqual(["early", "late"]);
    });

    test("a raw reply can drop the connection", async () => {
      await script([{ kind: "raw", body: null }]);
      await expect(ask()).rejects.toThrow(/^Connection /);
    });
  });

  test.for([
    ["stop", /^a東$/],
    ["error", /overloaded/],
    ["drop", /terminated|^Connection /],
  ])("a held stream sends its pieces, and on its release ends by %s", async ([end, outcome]) => {
    await script([{ kind: "stream", pieces: ["a", "東"], end, held: true }]);
    const seen = [];
    const ended = client()(QUESTION, { stream: true, onText: (piece) => seen.push(piece) }).then(
      (answer) => seen.push(answer.text),
      (error) => seen.push(error.message),
    );
    await vi.waitFor(() => expect(seen).toEqual(["a", "東"]));
    await command({ kind: "release", cue: CUE });
    await ended;
    expect(seen).toEqual(["a", "東", expect.stringMatching(outcome)]);
  });

  test("a scripted stream comes whole to a call that does not stream", async () => {
    await script([{ kind: "stream", pieces: ["a", "b"], end: "drop" }]);
    expect((await client()(QUESTION, {})).text).toBe("ab");
  });

  test("a side call with the user's text gets the default, and each reply goes to the call that it fits", async () => {
    const replies = [
      text("for the big model", { when: { model: "big" } }),
      text("a summary", { when: { contains: 'sum "up"\n' } }),
      text("the answer", { when: { hasTools: true } }),
    ];
    await script(replies, text("a title"));
    const say = async (options, history = QUESTION) => (await client()(history, options)).text;
    expect(await say({ tools: false })).toBe("a title");
    expect(await say({})).toBe("the answer");
    expect(await say({}, [{ role: "user", content: `sum "up"\n${CUE}` }])).toBe("a summary");
    expect(await say({ model: "big" })).toBe("for the big model");
    expect(await say({})).toBe("a title");
    await command({ kind: "end", scenario: "TEST-001" });
    await expect(say({})).rejects.toMatchObject({ status: 400 });
    const got = (await witness()).map(({ reply, byDefault, unanswered }) => unanswered ?? byDefault ?? reply);
    expect(got).toEqual([true, 2, 1, 0, true, "no-reply"]);
  });

  test("the witness says why a call got no reply", async () => {
    await script([]);
    await expect(client({ apiKey: "wrong" })(QUESTION, {})).rejects.toMatchObject({ status: 401 });
    await expect(client()(QUESTION, { model: 5 })).rejects.toMatchObject({ status: 400 });
    await expect(client()([{ role: "user", content: "hello" }], {})).rejects.toMatchObject({ status: 400 });
    await expect(client()(QUESTION, {})).rejects.toMatchObject({ status: 400 });
    const reasons = (await witness()).map(({ unanswered }) => unanswered);
    expect(reasons).toEqual(["wrong-key", "malformed", "no-script", "no-reply"]);
  });
});

test("a stream of chat completions has usage only if asked, in a last chunk with no choices", async () => {
  await script([], text("hi"));
  const chunks = async (more) => {
    const reply = await post("/v1/chat/completions", { model: "m", messages: QUESTION, stream: true, ...more });
    return (await reply.text()).match(/\{.*/g).map((data) => JSON.parse(data));
  };
  expect(await chunks({ stream_options: { include_usage: true } })).toMatchObject([
    { choices: [{ delta: { content: "hi" }, logprobs: null }], usage: null },
    { choices: [{ finish_reason: "stop" }], usage: null },
    { choices: [], usage: { total_tokens: 2 } },
  ]);
  expect((await chunks()).map((chunk) => "usage" in chunk)).toEqual([false, false]);
});

test("a completion, an error and a model have the fields that OpenAI's specification requires", async () => {
  await script([text("hi")]);
  const ask = async () => (await post("/v1/chat/completions", { model: "m", messages: QUESTION })).json();
  expect((await ask()).choices).toMatchObject([{ logprobs: null, message: { refusal: null } }]);
  expect((await ask()).error).toMatchObject({ param: null, code: null });
  const models = await fetch(`${provider.address.modelUrl}/v1/models`, { headers: { authorization: `Bearer ${KEY}` } });
  expect((await models.json()).data[0].created).toEqual(expect.any(Number));
});

test("x-api-key opens only Anthropic's API, with or without a query", async () => {
  await script([], { kind: "raw", body: "as it is" });
  const body = { model: "m", messages: QUESTION, input: CUE };
  const ask = (path) => post(path, body, { "x-api-key": KEY });
  expect(await (await ask("/v1/messages?beta=true")).text()).toBe("as it is");
  expect([(await ask("/v1/responses")).status, (await ask("/v1/chat/completions")).status]).toEqual([401, 401]);
});

test.for([
  ["a pattern", { replies: [text("", { when: { pattern: "(a+)+" } })] }],
  ["a long text to search for", { replies: [text("", { when: { contains: "a".repeat(201) } })] }],
  ["too many matches", { replies: Array(101).fill(text("", { when: {} })) }],
  ["a held default", { otherwise: text("", { held: true }) }],
  ["a Retry-After that is no number", { otherwise: { kind: "error", status: 429, message: "", retryAfter: "1\r\n" } }],
])("a verifier cannot script %s", ([, fields]) => {
  const action = { kind: "script", scenario: "TEST-001", label: "model", step: 0, cue: CUE, replies: [] };
  expect([Action.safeParse(action).success, Action.safeParse({ ...action, ...fields }).success]).toEqual([true, false]);
});

describe("the kit's form of a request", () => {
  const callOf = (api, body) => ({ api, request: { text: JSON.stringify({ model: "m", ...body }) } });

  test("leaves out what it does not know", () => {
    const content = [{ type: "input_image" }, { type: "input_text", text: "a" }, { type: "input_text", text: "b" }];
    const input = [{ role: "developer", content: "rules" }, { type: "item_reference" }, { role: "user", content }];
    expect(read(callOf("responses", { instructions: "first", input, tools: [{ type: "web_search" }] }))).toMatchObject({
      system: "first\nrules",
      messages: [{ role: "user", text: "a\nb" }],
      tools: ["web_search"],
    });
  });

  test.for([
    [undefined, { messages: [{ role: "tool", content: "3" }] }, "tool_call_id"],
    ["responses", { input: [{ type: "function_call_output", output: "3" }] }, "call_id"],
    ["messages", { messages: [{ role: "user", content: [{ type: "tool_result" }] }] }, "tool_use_id"],
  ])("fails the rule for a tool's result with no id, in %s", ([api, body, field]) => {
    const finding = { result: "fail", found: expect.stringContaining(field), entries: [7] };
    expect(() => read(callOf(api, body))).toThrow(
      expect.objectContaining({ finding: expect.objectContaining(finding) }),
    );
  });
});
