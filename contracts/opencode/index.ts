import { all, broken, contract, edit, equal, HOLDS, type Launch, proof, rule, scenario, shape } from "assay/kit";

const options = { baseURL: "{{provider-url}}/v1", apiKey: "{{provider-key}}" };
const provider = { scripted: { npm: "@ai-sdk/openai-compatible", options, models: { model: {} } } };
const launch: Launch = {
  npm: { package: "opencode-ai" },
  command: ["sh", "-c", "exec node_modules/opencode-linux-$(node -p process.arch)/bin/opencode serve --port {{port}}"],
  files: { "{{data}}/.config/opencode/opencode.json": JSON.stringify({ provider, model: "scripted/model" }) },
  environment: { OPENCODE_DISABLE_MODELS_FETCH: "1" },
  readyPath: "/global/health",
};
const Session = shape("session", { id: "string" });
const Message = shape("message", { parts: [{ type: "string", "text?": "string" }] });
const History = shape("history", [Message]);
const Event = shape("event", { properties: { "part?": { "text?": "string" } } });
const ANSWER = "The scripted answer";

const answers = rule({
  name: "answers",
  promise: "A message gets the model's answer",
  wrongCases: [edit.replace("ask", ANSWER, "Another answer")],
  check(record) {
    const { value, at } = record.body("ask", Message);
    return equal("the answer", { value: value.parts.find(({ type }) => type === "text")?.text, at }, ANSWER);
  },
});
const streams = rule({
  name: "streams-answer",
  promise: "The event stream shows the model's answer",
  wrongCases: [edit.drop("events", ANSWER)],
  check(record) {
    const isShown = record.frames("events", Event).some(({ value }) => value.properties.part?.text === ANSWER);
    return isShown ? HOLDS : broken("an event with the answer", "none", record.status("events").at);
  },
});
const aborts = rule({
  name: "abort-ends-call",
  promise: "An abort makes the server hang up on a model call that has no answer yet",
  wrongCases: [edit.drop("model", { kind: "model-left" })],
  check(record) {
    const left = record.entries.find(({ kind }) => kind === "model-left")?.seq ?? Infinity;
    const isDue = left < record.status("saved").at && record.labelled("request", "abort").some(({ seq }) => seq < left);
    return isDue ? HOLDS : broken("a hang-up after the abort and before the kill", "none", record.status("abort").at);
  },
});
const keeps = rule({
  name: "survives-kill",
  promise: "The history of a session is the same after a kill and a restart",
  wrongCases: [edit.remove("restored", "-1")],
  check(record) {
    const saved = record.body("saved", History).value;
    return all(equal("the history", record.body("restored", History), saved), proof("a message", saved.length > 0));
  },
});
const chat = scenario({
  id: "CHAT-001",
  title: "A session answers, streams, aborts and is kept",
  scope: "One session, with one turn that ends and one that is aborted.",
  stoppedBy: [edit.status("create", 500)],
  async drive(stage) {
    const cue = stage.nonce("question");
    const answer = { kind: "text", text: ANSWER, when: { hasTools: true } } as const;
    await stage.script("model", cue, [answer, { ...answer, held: true }], { otherwise: { kind: "text", text: "T" } });
    const events = await stage.stream("events", { path: "/event" }, Event);
    const session = await stage.json("create", { method: "POST", path: "/session", json: {} }, 200, Session);
    const path = `/session/${session.value.id}`;
    const json = { parts: [{ type: "text", text: cue }] };
    await stage.json("ask", { method: "POST", path: `${path}/message`, json }, 200, Message);
    await events.allow(({ properties }) => properties.part?.text === ANSWER);
    await events.close();
    await stage.request("ask again", { method: "POST", path: `${path}/prompt_async`, json });
    await stage.untilModelCalls(cue, 2);
    await stage.request("abort", { method: "POST", path: `${path}/abort` });
    await stage.allowModel("model-left", cue);
    await stage.restartAfter({ saved: { method: "GET", path: `${path}/message` } });
    await stage.json("restored", { method: "GET", path: `${path}/message` }, 200, History);
  },
  rules: [answers, streams, aborts, keeps],
});
export default contract({ kit: 2, name: "opencode", version: "1", launch, goodRelease: "1.18.33", scenarios: [chat] });
