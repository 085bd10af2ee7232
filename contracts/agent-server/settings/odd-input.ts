import { edit, rule, type Scenario } from "../../kit/index.ts";
import { get, remove } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { namesAre, repliesAre } from "./replies.ts";
import { LLM_PROFILES, patch, putSecret, SECRETS, SETTINGS, saveLlm, send } from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

/** What a browser sends for a text that it has cut in the middle of an emoji. It is valid JSON. */
const HALF_EMOJI = "cut \ud83e";

export const oddInput: Scenario = storeScenario({
  id: "SETTINGS-ODD-001",
  title: "One odd write does not cost a client its other settings",
  scope: "A text that ends in half an emoji, and a name that ends in '.json'. The write may be accepted or refused.",
  stores: ["llms", "secrets"],

  async drive(stage) {
    await send(stage, {
      "good setting": patch(SETTINGS, { conversation_settings_diff: { max_iterations: 7 } }),
      "odd setting": patch(SETTINGS, { misc_settings_diff: { kept: HALF_EMOJI } }),
      "odd settings read": get(SETTINGS),
      "mend setting": patch(SETTINGS, { misc_settings_diff: { kept: null } }),

      "good secret": putSecret("kept_good", "x"),
      "odd secret": putSecret("kept_odd", "x", HALF_EMOJI),
      "odd secrets read": get(SECRETS),
      "mend secret": remove(`${SECRETS}/kept_odd`),

      "good profile": saveLlm("kept"),
      "double suffix": saveLlm("kept.json.json"),
      profiles: get(LLM_PROFILES),
      "by listed name": get(`${LLM_PROFILES}/kept.json`),
    });
  },

  rules: [
    noServerError("odd"),
    rule({
      name: "settings-stay-readable",
      promise: "The settings can still be read after a write with a text that ends in half an emoji",
      symptom: "The settings could no longer be read after a write of a text that ends in half an emoji",
      severity: "high",
      status: "proposed",
      goodCase: [
        edit.status("odd settings read", 200),
        edit.text("odd settings read", '{"conversation_settings":{"max_iterations":7}}'),
      ],
      check: (record) => repliesAre(record, { "odd settings read": { "conversation_settings.max_iterations": 7 } }),
    }),
    rule({
      name: "secrets-stay-listed",
      promise: "The secrets can still be listed after a write with a description that ends in half an emoji",
      symptom: "The secrets could no longer be listed after a write of a description that ends in half an emoji",
      severity: "high",
      status: "proposed",
      goodCase: [
        edit.status("odd secrets read", 200),
        edit.text("odd secrets read", '{"secrets":[{"name":"kept_good"}]}'),
      ],
      check: (record) => repliesAre(record, { "odd secrets read": { "secrets.0.name": "kept_good" } }),
    }),
    rule({
      name: "listed-name-reads",
      promise: "The list of LLM profiles has no name by which a client would reach another profile",
      symptom: "The list of LLM profiles had a name by which a client reaches a different profile",
      severity: "medium",
      status: "proposed",
      goodCase: edit.field("by listed name", "config.model", "openai/kept.json.json"),
      check(record) {
        const onlyOne = namesAre(record, "profiles", "profiles", ["kept"]);
        if (onlyOne.result === "pass") return onlyOne;
        return repliesAre(record, { "by listed name": { "config.model": "openai/kept.json.json" } });
      },
    }),
  ],
});
