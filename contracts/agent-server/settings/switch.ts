import { edit, type HttpRequest, rule, type Scenario } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { Chat, model, NO_SUCH_ID, post } from "../client.ts";
import { onConversation } from "../surface.ts";
import { createConnection } from "./connections.ts";
import { callsOf, usedModel } from "./model-use.ts";
import { BODY, repliesAre } from "./replies.ts";
import { PROVIDER, saveLlm, send } from "./routes.ts";
import { useScenario } from "./settings-scenario.ts";

export function switchTo(conversation: string, profile_name: string): HttpRequest {
  return post(`${conversation}/switch_profile`, { profile_name });
}

export const switchProfile: Scenario = useScenario({
  id: "SETTINGS-SWITCH-001",
  title: "A conversation that is switched to an LLM profile uses that profile",
  scope: "A profile whose key is in a provider connection, and refused switches.",
  stores: ["llms", "connections"],

  async drive(stage) {
    const chat = await Chat.start(stage);
    const provider_connection_id = await createConnection(stage, "kept-connection", PROVIDER);
    await send(stage, {
      save: saveLlm("kept", await model(stage, "linked", { provider_connection_id })),
      "save dangling": saveLlm("kept-dangling", { provider_connection_id: "missing" }),
      switch: switchTo(chat.path, "kept"),
      "to missing": switchTo(chat.path, "kept-missing"),
      "to dangling": switchTo(chat.path, "kept-dangling"),
      "to bad name": switchTo(chat.path, "../kept"),
      "of missing": switchTo(`/api/conversations/${NO_SUCH_ID}`, "kept"),
    });
    await chat.tryTurn("turn", inText);
  },

  rules: [
    rule({
      name: "uses-profile",
      promise:
        "After a switch to an LLM profile, a conversation calls that model with the key of its provider connection",
      symptom: "After a switch to an LLM profile, a conversation did not call that model with its connection's key",
      severity: "high",
      basis: "docs",
      judges: [onConversation("POST", "/switch_profile")],
      wrongCases: [edit.replace("turn", "{{nonce:model/linked}}", "{{nonce:model/chat}}", { kind: "model-call" })],
      check: (record) => usedModel(record, callsOf(record, "turn"), "linked"),
    }),
    rule({
      name: "refuses",
      promise:
        "A switch to an LLM profile gets 404 if the profile or conversation is missing, and 400 if it is unusable",
      symptom: "A switch to a missing or unusable LLM profile got the wrong status",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("to missing", 200)],
      check: (record) =>
        repliesAre(record, {
          switch: { [BODY]: { success: true } },
          "to missing": 404,
          "of missing": 404,
          "to dangling": 400,
          "to bad name": 400,
        }),
    }),
  ],
});
