import { all, edit, equal, rule, type Scenario, TEXT } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { Chat, get, model, post, query, remove } from "../client.ts";
import { noLeak } from "../common/rules.ts";
import { realScenario } from "../real-scenario.ts";
import { marker, markerOf } from "../secret/markers.ts";
import { createAgentProfile } from "./agent-profiles.ts";
import { createConnection } from "./connections.ts";
import { callsOf, usedModel } from "./model-use.ts";
import { listIs, repliesAre, valueIn } from "./replies.ts";
import {
  AGENT_PROFILES,
  CONNECTIONS,
  exposing,
  folder,
  LLM_PROFILES,
  META_PROFILES,
  patch,
  putSecret,
  ROUTING,
  SECRETS,
  SETTINGS,
  saveLlm,
  saveMeta,
  send,
  WORKSPACES,
} from "./routes.ts";
import { switchTo } from "./switch.ts";

const FOLDER = folder("kept-lasting");
const OWN_PATHS = [
  `${AGENT_PROFILES}/kept-lasting-agent`,
  `${LLM_PROFILES}/kept-lasting`,
  `${LLM_PROFILES}/kept-switched`,
  `${META_PROFILES}/kept-lasting`,
  `${SECRETS}/kept_lasting`,
  `${WORKSPACES}${query({ path: FOLDER.path })}`,
];

export const settingsRestart: Scenario = realScenario({
  id: "SETTINGS-RESTART-001",
  title: "What the stores have acknowledged survives a kill",
  scope: "Four stores are written just before the kill, and the others a little earlier.",
  profile: "own-settings",
  restarts: true,

  async drive(stage) {
    const provider_connection_id = await createConnection(stage, "kept-lasting", { api_key: marker(stage, "key") });
    await createAgentProfile(stage, "kept-lasting-agent", {});
    const chat = await Chat.start(stage);
    await send(stage, {
      meta: saveMeta("kept-lasting"),
      "doomed secret": putSecret("kept_doomed", "x"),
      "delete secret": remove(`${SECRETS}/kept_doomed`),
      "save model": saveLlm("kept-switched", await model(stage, "switched")),
      switch: switchTo(chat.path, "kept-switched"),
    });
    await stage.restartAfter({
      setting: patch(SETTINGS, { misc_settings_diff: { kept: "lasting" } }),
      secret: putSecret("kept_lasting", marker(stage, "secret")),
      profile: saveLlm("kept-lasting", { provider_connection_id }),
      workspace: post(WORKSPACES, { workspaces: [FOLDER] }),
    });
    await send(stage, {
      "setting after": get(SETTINGS),
      "plain secret after": get(`${SECRETS}/kept_lasting`),
      "deleted secret after": get(`${SECRETS}/kept_doomed`),
      "plain profile after": exposing(`${LLM_PROFILES}/kept-lasting`),
      "workspace after": get(WORKSPACES),
      "agent after": get(`${AGENT_PROFILES}/kept-lasting-agent`),
      "meta after": get(`${META_PROFILES}/kept-lasting`),
    });
    await chat.tryTurn("turn", inText);

    // Other scenarios may be using the server by now, so only this scenario's own things are removed.
    await stage.request("tidy", patch(SETTINGS, { misc_settings_diff: { kept: null } }));
    for (const path of [...OWN_PATHS, `${CONNECTIONS}/${provider_connection_id}`]) {
      await stage.request("tidy", remove(path));
    }
  },

  rules: [
    noLeak("plain"),
    rule({
      name: "settings-last",
      promise: "Settings and saved workspaces survive a kill that comes right after they are acknowledged",
      symptom: "Acknowledged settings or saved workspaces were lost in a kill of the server",
      severity: "high",
      wrongCases: [edit.remove("setting after", "misc_settings.kept"), edit.field("workspace after", "workspaces", [])],
      check: (record) =>
        all(
          repliesAre(record, { setting: 200, workspace: 200, "setting after": { "misc_settings.kept": "lasting" } }),
          () => listIs(record, "workspace after", "workspaces", [FOLDER]),
        ),
    }),
    rule({
      name: "secrets-last",
      promise:
        "A stored secret survives a kill that comes right after it is acknowledged, and a deleted one stays deleted",
      symptom: "After a kill of the server, a stored secret was lost, or a deleted one was back",
      severity: "high",
      wrongCases: [edit.status("plain secret after", 404), edit.status("deleted secret after", 200)],
      check: (record) =>
        all(repliesAre(record, { secret: 200, "delete secret": 200, "deleted secret after": 404 }), () =>
          equal("the secret", record.body("plain secret after", TEXT), markerOf(record, "secret")),
        ),
    }),
    rule({
      name: "profiles-last",
      promise: "LLM profiles, agent profiles, meta-profiles and the keys of provider connections survive a kill",
      symptom: "A profile or a provider connection's key was lost in a kill of the server",
      severity: "high",
      wrongCases: [edit.field("plain profile after", "config.api_key", null), edit.status("agent after", 404)],
      check: (record) =>
        repliesAre(record, {
          profile: 201,
          "plain profile after": { "config.model": "openai/kept-lasting", "config.api_key": markerOf(record, "key") },
          "agent after": { profile: valueIn(record, "kept-lasting-agent", "profile") },
          "meta after": { "config.classes": ROUTING.classes },
        }),
    }),
    rule({
      name: "switch-lasts",
      promise: "A conversation that was switched to an LLM profile still calls that model with its key after a kill",
      symptom: "After a kill, a conversation no longer used the model or the key of the LLM profile it was switched to",
      severity: "high",
      wrongCases: [edit.replace("turn", "{{nonce:model/switched}}", "{{nonce:model/chat}}", { kind: "model-call" })],
      check: (record) => usedModel(record, callsOf(record, "turn"), "switched"),
    }),
  ],
});
