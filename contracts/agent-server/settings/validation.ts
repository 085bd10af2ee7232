import { all, each, edit, equal, type ModelReply, rule, type Scenario, type Stage, shape } from "../../kit/index.ts";
import { endOf } from "../checks.ts";
import { get, post, RETRYING } from "../client.ts";
import { createConnection } from "./connections.ts";
import { callsOf, eachCall } from "./model-use.ts";
import { BODY, repliesAre } from "./replies.ts";
import { exposing, LLM_PROFILES, PROVIDER, saveLlm } from "./routes.ts";
import { useScenario } from "./settings-scenario.ts";

const PONG: ModelReply = { kind: "text", text: "pong" };
const VALID = { [BODY]: { valid: true, error: null } };
const ANSWERS: Readonly<Record<string, ModelReply>> = {
  working: PONG,
  busy: { kind: "error", status: 429, message: "Slow down." },
  // These are OpenAI's own words, by which the server's model library knows a wrong key.
  "wrong key": { kind: "error", status: 401, message: "Incorrect API key provided." },
  "out of budget": { kind: "error", status: 429, message: "The budget has been exceeded." },
  down: { kind: "error", status: 503, message: "Not now." },
};
const Limited = shape("request with a limit", { "max_tokens?": "any" });
const WithKey = shape("profile with a key", { config: { api_key: "string" } });

/** The draft asks for retries, which a validation must not make. */
async function validate(stage: Stage, label: string, answer: ModelReply, access: object): Promise<void> {
  const cue = `draft-${stage.nonce(label)}`;
  await stage.script(`${label}:model`, cue, [answer]);
  const llm = { model: `openai/${cue}`, ...RETRYING, ...access };
  await stage.request(label, post(`${LLM_PROFILES}/kept-draft/validate`, { llm }));
}

export const validation: Scenario = useScenario({
  id: "SETTINGS-VALIDATE-001",
  title: "A draft of an LLM profile is tried with one small call",
  scope: "A working model and four errors, an encrypted key, and a provider connection.",
  stores: ["llms", "connections"],
  runs: 0,

  async drive(stage) {
    for (const [label, answer] of Object.entries(ANSWERS)) await validate(stage, label, answer, PROVIDER);
    await stage.request("draft", get(`${LLM_PROFILES}/kept-draft`));

    await stage.request("save", saveLlm("kept", PROVIDER));
    const { value } = await stage.json("read", exposing(`${LLM_PROFILES}/kept`, "encrypted"), 200, WithKey);
    await validate(stage, "encrypted", PONG, { ...PROVIDER, api_key: value.config.api_key });

    // The draft has the address too, so that a server that ignores the link calls no other host.
    const provider_connection_id = await createConnection(stage, "kept-connection", PROVIDER);
    await validate(stage, "linked", PONG, { base_url: PROVIDER.base_url, provider_connection_id });
  },

  rules: [
    rule({
      name: "verdicts",
      promise:
        "A draft LLM profile is valid if its model answers or is only busy, and otherwise invalid with the error's type",
      symptom: "The validation of a draft LLM profile gave the wrong verdict or the wrong type of error",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("wrong key", "valid", true), edit.field("busy", "valid", false)],
      check: (record) =>
        repliesAre(record, {
          working: VALID,
          busy: VALID,
          "wrong key": { valid: false, "error.type": "LLMAuthenticationError" },
          "out of budget": { valid: false, "error.type": "LLMRateLimitError" },
          down: { valid: false, "error.type": "LLMServiceUnavailableError" },
        }),
    }),
    rule({
      name: "one-call",
      promise: "The validation of a draft LLM profile makes exactly one call with the draft's key, and saves nothing",
      symptom: "The validation of a draft LLM profile did not make exactly one call with its key, or saved the draft",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.repeat("down:model", { kind: "model-call" }), edit.status("draft", 200)],
      check: (record) =>
        all(
          each([...Object.keys(ANSWERS), "encrypted"], (label) => {
            const withKey = callsOf(record, `${label}:model`).map(({ value }) => value.authorized);
            return equal(`for "${label}", whether each call has the key,`, { value: withKey, at: endOf(record) }, [
              true,
            ]);
          }),
          () => repliesAre(record, { draft: 404 }),
        ),
    }),
    rule({
      name: "one-token",
      promise: "The validation of a draft LLM profile asks its model for one token only",
      symptom: "The validation of a draft LLM profile did not limit the model's answer to one token",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.field("working:model", "max_tokens", 4096, { kind: "model-call" })],
      check: (record) =>
        eachCall(record, "working:model", (call) => {
          const { value, at } = record.request(call, Limited);
          return equal("as max_tokens", { value: value.max_tokens, at }, 1);
        }),
    }),
    rule({
      name: "uses-connection",
      promise: "A draft LLM profile that links to a provider connection is validated with that connection's key",
      symptom: "A draft LLM profile was not validated with the key of its provider connection",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      wrongCases: [edit.field("linked", "valid", false), { release: "1.57.0" }],
      check: (record) => repliesAre(record, { linked: VALID }),
    }),
  ],
});
