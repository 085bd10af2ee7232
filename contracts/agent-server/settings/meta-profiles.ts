import { all, edit, rule, type Scenario } from "../../kit/index.ts";
import { get, remove } from "../client.ts";
import { BODY, listIs, namesAre, repliesAre } from "./replies.ts";
import { activate, META_PROFILES, patch, patchAgent, ROUTING, SETTINGS, saveMeta, send } from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

const DIRECT = { classifier_model: "kept-small", prompt_template: "Route {{ instance_text }}", model_table: "a | b" };
const BY_CLASS = { ...ROUTING, prompt_template: null, model_table: null };

/** The settings name the active meta-profile twice, and offer the routing tool only while there is one. */
function routingWith(name: string | null): Record<string, unknown> {
  return {
    active_meta_profile: name,
    "agent_settings.active_meta_profile": name,
    "agent_settings.enable_classify_and_switch_llm_tool": name !== null,
  };
}

export const metaProfiles: Scenario = storeScenario({
  id: "SETTINGS-META-001",
  title: "Meta-profiles are stored, and the settings route by the active one",
  scope: "The store and the settings. No task is routed.",
  stores: ["metas"],

  async drive(stage) {
    await send(stage, {
      save: saveMeta("kept-b", DIRECT),
      overwrite: saveMeta("kept-b"),
      "save direct": saveMeta("kept-a", DIRECT),
      "save both ways": saveMeta("kept-b", { ...DIRECT, ...ROUTING }),
      "save without task": saveMeta("kept-b", { ...DIRECT, prompt_template: "Route" }),
      "save bad name": saveMeta("-kept"),
      "read missing": get(`${META_PROFILES}/kept-missing`),
      read: get(`${META_PROFILES}/kept-b`),
      "read direct": get(`${META_PROFILES}/kept-a`),

      "activate direct": activate(META_PROFILES, "kept-a"),
      activate: activate(META_PROFILES, "kept-b"),
      "activate missing": activate(META_PROFILES, "kept-missing"),
      list: get(META_PROFILES),
      "delete other": remove(`${META_PROFILES}/kept-a`),
      "list after": get(META_PROFILES),
      active: get(SETTINGS),
      "delete active": remove(`${META_PROFILES}/kept-b`),
      "delete again": remove(`${META_PROFILES}/kept-b`),
      "after deletion": get(SETTINGS),

      "save third": saveMeta("kept-c"),
      point: patch(SETTINGS, { active_meta_profile: "kept-c" }),
      "to ACP": patchAgent({ agent_kind: "acp" }),
      "activate for ACP": activate(META_PROFILES, "kept-c"),
      "after ACP": get(META_PROFILES),
      back: patch(SETTINGS, { agent_settings_diff: { agent_kind: "openhands" }, active_meta_profile: "kept-c" }),
      "delete by file name": remove(`${META_PROFILES}/kept-c.json`),
      "after file name": get(META_PROFILES),
      "save no route": saveMeta("kept-d", { classifier_model: "kept-small" }),
    });
  },

  rules: [
    rule({
      name: "saves",
      promise: "A meta-profile reads back exactly as it was last accepted",
      symptom: "A meta-profile did not read back as it was last accepted",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("read", "config.model_table", "a | b")],
      check: (record) =>
        repliesAre(record, {
          save: { name: "kept-b" },
          read: { [BODY]: { name: "kept-b", config: BY_CLASS } },
          "read direct": { [BODY]: { name: "kept-a", config: { ...DIRECT, classes: [] } } },
        }),
    }),
    rule({
      name: "lists",
      promise: "The list of meta-profiles has each one's classifier and number of classes, and names the active one",
      symptom: "The list of meta-profiles had wrong details, or named the wrong one as active",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("list", "meta_profiles.*.num_classes", 0)],
      check: (record) =>
        all(repliesAre(record, { list: { active_meta_profile: "kept-b" } }), () =>
          listIs(record, "list", "meta_profiles", [
            { name: "kept-a", classifier_model: "kept-small", num_classes: 0 },
            { name: "kept-b", classifier_model: "kept-judge", num_classes: 1 },
          ]),
        ),
    }),
    rule({
      name: "refuses",
      promise: "A meta-profile gets 422 for a bad name or a template that cannot route, and 404 if it is missing",
      symptom: "An invalid or missing meta-profile got the wrong status",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("activate missing", 200)],
      check: (record) =>
        repliesAre(record, {
          save: 201,
          "save both ways": 422,
          "save without task": 422,
          "save bad name": 422,
          "read missing": 404,
          "activate missing": 404,
        }),
    }),
    rule({
      name: "needs-route",
      promise: "A meta-profile with neither classes nor a template gets 422",
      symptom: "A meta-profile with neither classes nor a template did not get 422",
      severity: "low",
      basis: "docs",
      status: "proposed",
      wrongCases: [edit.status("save no route", 201), { release: "1.57.0" }],
      check: (record) => repliesAre(record, { save: 201, "save no route": 422 }),
    }),
    rule({
      name: "activates",
      promise: "Activating a meta-profile turns the routing tool on, with nothing left of the former meta-profile",
      symptom: "Activating a meta-profile did not turn the routing tool on, or left parts of the former one",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("active", "agent_settings.enable_classify_and_switch_llm_tool", false)],
      check: (record) =>
        repliesAre(record, {
          activate: { name: "kept-b" },
          active: { ...routingWith("kept-b"), "agent_settings.meta_profile": BY_CLASS },
          point: routingWith("kept-c"),
        }),
    }),
    rule({
      name: "deletes",
      promise:
        "A meta-profile can be deleted any number of times, and deleting the active one turns the routing tool off",
      symptom: "Deleting a meta-profile failed, or deleting the active one left the routing tool on",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("after deletion", "agent_settings.active_meta_profile", "kept-b")],
      check: (record) =>
        all(namesAre(record, "list after", "meta_profiles", ["kept-b"]), () =>
          repliesAre(record, {
            "delete active": { name: "kept-b" },
            "delete again": 200,
            "after deletion": { ...routingWith(null), "agent_settings.meta_profile": null },
          }),
        ),
    }),
    rule({
      name: "none-for-acp",
      promise: "With settings for an ACP agent, no meta-profile is active",
      symptom: "A meta-profile was active though the settings were for an ACP agent",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("to ACP", "active_meta_profile", "kept-c")],
      check: (record) =>
        repliesAre(record, {
          point: { active_meta_profile: "kept-c" },
          "to ACP": { active_meta_profile: null },
          "after ACP": { active_meta_profile: null },
        }),
    }),
    rule({
      name: "says-if-applied",
      promise: "The reply to the activation of a meta-profile says truly whether it was applied",
      symptom: "The reply to the activation of a meta-profile was wrong about whether it had been applied",
      severity: "low",
      basis: "docs",
      status: "proposed",
      wrongCases: [edit.field("activate for ACP", "applied", true), { release: "1.57.0" }],
      check: (record) => repliesAre(record, { "activate for ACP": { applied: false }, activate: { applied: true } }),
    }),
    rule({
      name: "file-name-clears",
      promise: "The active meta-profile is no longer active once it is deleted under its name with '.json' added",
      symptom: "A meta-profile stayed the active one after it was deleted under its name with '.json' added",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      goodCase: edit.field("after file name", "active_meta_profile", null),
      check: (record) =>
        repliesAre(record, {
          back: { active_meta_profile: "kept-c" },
          "after file name": { active_meta_profile: null },
        }),
    }),
  ],
});
