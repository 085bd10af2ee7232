import { all, each, edit, equal, type HttpRequest, rule, type Scenario, type Stage, shape } from "../../kit/index.ts";
import { always, inText, running } from "../answers.ts";
import { fileHas } from "../checks.ts";
import { Chat, get, model, post, workspaceOf } from "../client.ts";
import { Conversation } from "../schemas.ts";
import { marker, markerOf, staticSecret } from "../secret/markers.ts";
import { creationField } from "../surface.ts";
import { callsOf, eachCall, usedModel } from "./model-use.ts";
import { repliesAre } from "./replies.ts";
import { exposing, patchAgent, putSecret, SECRETS, SETTINGS, saveLlm, send } from "./routes.ts";
import { useScenario } from "./settings-scenario.ts";

const SUFFIX = "End each answer with a haiku.";
const TITLE = "A title from the profile";
const Encrypted = shape("settings with encrypted keys", {
  agent_settings: { llm: { api_key: "string" }, verification: { critic_api_key: "string" } },
});

/** The fields with which a conversation is created, beside those that say where its agent comes from. */
export function conversationWith(stage: Stage, name: string, fields: object): HttpRequest {
  return post("/api/conversations", {
    workspace: { working_dir: workspaceOf(stage, name) },
    autotitle: false,
    ...fields,
  });
}

export async function startWith(stage: Stage, name: string, fields: object): Promise<Chat> {
  const { value } = await stage.json(`${name}:create`, conversationWith(stage, name, fields), 201, Conversation);
  return new Chat(stage, value.id, workspaceOf(stage, name));
}

export const launchFromSettings: Scenario = useScenario({
  id: "SETTINGS-USE-001",
  title: "A conversation runs with the stored settings, which its client never sees in plain text",
  scope: "As a browser does it: read the settings encrypted, and hand them back to create a conversation.",
  stores: ["llms", "secrets"],
  cost: 0.2,

  async drive(stage) {
    await send(stage, {
      store: patchAgent({
        llm: await model(stage, "stored"),
        tools: [{ name: "terminal" }],
        agent_context: { system_message_suffix: SUFFIX },
        // The critic is off. Its key is only a way to have the server encrypt a value.
        verification: { critic_api_key: marker(stage, "handed") },
      }),
      secret: putSecret("kept_stored", marker(stage, "stored")),
      "title profile": saveLlm("kept-title", await model(stage, "title")),
      invalid: conversationWith(stage, "invalid", { agent_settings: { tool_concurrency_limit: 0 } }),
    });
    const { agent_settings } = (await stage.json("read", exposing(SETTINGS, "encrypted"), 200, Encrypted)).value;
    const secrets = {
      HANDED: staticSecret(agent_settings.verification.critic_api_key),
      STORED: { kind: "LookupSecret", url: `${SECRETS}/kept_stored` },
    };
    const chat = await startWith(stage, "chat", { agent_settings, secrets, secrets_encrypted: true });
    await chat.tryTurn("turn", running('printf %s "$HANDED" > handed; printf %s "$STORED" > stored'), inText);
    await chat.file("handed");
    await chat.file("stored");
    await chat.delete("delete");

    const titled = await startWith(stage, "titled", {
      agent: { kind: "Agent", llm: agent_settings.llm, tools: [] },
      secrets_encrypted: true,
      autotitle: true,
      title_llm_profile: "kept-title",
    });
    const title = always({ kind: "text", text: TITLE, when: { hasTools: false } });
    const answer = always({ kind: "text", text: "Done.", when: { hasTools: true } });
    await titled.settle("second", await titled.ask("second", title, answer), { calls: 2 });
    await stage.poll("title", get(titled.path), Conversation, undefined, (found) => Boolean(found.title));
  },

  rules: [
    rule({
      name: "stored-model",
      promise: "A conversation that is created from the encrypted settings calls their model with their key",
      symptom: "A conversation that was created from the encrypted settings did not call their model with their key",
      severity: "high",
      basis: "docs",
      judges: [creationField("agent_settings"), creationField("secrets_encrypted")],
      wrongCases: [edit.field("turn", "model", "gpt-5.5", { kind: "model-call" })],
      check: (record) => usedModel(record, callsOf(record, "turn"), "stored"),
    }),
    rule({
      name: "stored-abilities",
      promise: "A conversation that is created from the settings has their tools and the end of their system prompt",
      symptom: "A conversation that was created from the settings lacked their tools or their system prompt's suffix",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("turn", SUFFIX, "", { kind: "model-call" })],
      check: (record) =>
        eachCall(record, "turn", (call) => {
          const { value, at } = record.modelRequest(call);
          const found = { tools: [...value.tools].sort(), hasSuffix: value.system.includes(SUFFIX) };
          return equal(
            "a call with",
            { value: found, at },
            { tools: ["finish", "terminal", "think"], hasSuffix: true },
          );
        }),
    }),
    rule({
      name: "secrets-arrive",
      promise:
        "A command gets the true value of a secret that came encrypted, and of one that points to the secret store",
      symptom: "A command did not get the true value of an encrypted secret, or of one from the secret store",
      severity: "high",
      basis: "docs",
      judges: [creationField("secrets_encrypted")],
      wrongCases: [edit.text("handed", "gAAAAABstill-encrypted"), edit.text("stored", "")],
      check: (record) => each(["handed", "stored"], (name) => fileHas(record, name, markerOf(record, name))),
    }),
    rule({
      name: "refuses-invalid",
      promise: "A conversation with invalid agent_settings gets 422",
      symptom: "A creation with invalid agent_settings did not get 422",
      severity: "low",
      wrongCases: [edit.status("invalid", 500)],
      check: (record) => repliesAre(record, { invalid: 422, "chat:create": 201 }),
    }),
    rule({
      name: "title-model",
      promise:
        "The title comes from the model of title_llm_profile, while the agent calls its own model with its decrypted key",
      symptom: "With title_llm_profile set, the title or the agent's turn used the wrong model or key",
      severity: "medium",
      basis: "docs",
      judges: [creationField("title_llm_profile")],
      wrongCases: [edit.replace("second", "{{nonce:model/title}}", "{{nonce:model/stored}}", { kind: "model-call" })],
      check(record) {
        const calls = callsOf(record, "second");
        const byAgent = calls.filter((call) => record.modelRequest(call).value.tools.length > 0);
        const forTitle = calls.filter((call) => !byAgent.includes(call));
        return all(usedModel(record, byAgent, "stored"), usedModel(record, forTitle, "title"), () =>
          repliesAre(record, { title: { title: TITLE } }),
        );
      },
    }),
  ],
});
