import { all, edit, equal, rule, type Scenario } from "../../kit/index.ts";
import { get, post, remove } from "../client.ts";
import { marker, markerOf } from "../secret/markers.ts";
import { listIs, namesAre, repliesAre } from "./replies.ts";
import { exposing, LLM_PROFILES, rename, saveAgent, saveLlm, send } from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

const BASE_URL = "{{provider-url}}/v1";
const UNLINKED = { provider_connection_id: null, provider_connection_broken: false };

export const llmProfiles: Scenario = storeScenario({
  id: "SETTINGS-PROFILES-001",
  title: "LLM profiles are saved, renamed and deleted without harm to each other",
  scope: "Profiles with a key of their own, and an agent profile that refers to one.",
  stores: ["agents", "llms"],

  async drive(stage) {
    const api_key = marker(stage, "key");
    await send(stage, {
      save: saveLlm("kept-b", { temperature: 0.5, top_p: 0.5 }),
      overwrite: saveLlm("kept-b", { model: "openai/second", base_url: BASE_URL, api_key, top_p: 0.75 }),
      "save keyless": post(`${LLM_PROFILES}/kept-a.1`, { llm: { model: "openai/a", api_key }, include_secrets: false }),
      "save invalid": saveLlm("kept-b", { temperature: -1 }),
      "save bad name": saveLlm("kept%20space"),
      "rename onto taken": rename(LLM_PROFILES, "kept-a.1", "kept-b"),
      "rename onto taken file": rename(LLM_PROFILES, "kept-a.1", "kept-b.json"),
      "rename out of store": rename(LLM_PROFILES, "kept-b", "../kept-b"),
      "rename missing": rename(LLM_PROFILES, "kept-missing", "kept-missing"),
      "rename to same": rename(LLM_PROFILES, "kept-b", "kept-b"),
      list: get(LLM_PROFILES),
      read: get(`${LLM_PROFILES}/kept-b`),
      "plain keyless": exposing(`${LLM_PROFILES}/kept-a.1`),

      refer: saveAgent("kept-agent", { llm_profile_ref: "kept-b" }),
      rename: rename(LLM_PROFILES, "kept-b", "kept-c"),
      "old name": get(`${LLM_PROFILES}/kept-b`),
      referrer: get("/api/agent-profiles/kept-agent"),
      "delete referred": remove(`${LLM_PROFILES}/kept-c`),
      "plain new name": exposing(`${LLM_PROFILES}/kept-c`),
      delete: remove(`${LLM_PROFILES}/kept-a.1`),
      "delete again": remove(`${LLM_PROFILES}/kept-a.1`),
      "list after": get(LLM_PROFILES),
      "save rival": saveLlm("kept-d"),
    });
    await Promise.all(["kept-c", "kept-d"].map((from) => stage.request(from, rename(LLM_PROFILES, from, "kept-e"))));
  },

  rules: [
    rule({
      name: "saves",
      promise: "A saved LLM profile reads back as it was last saved, with nothing left of the profile that it replaced",
      symptom: "A saved LLM profile did not read back as it was last saved",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("read", "config.temperature", 0.5)],
      check: (record) =>
        repliesAre(record, {
          save: { name: "kept-b" },
          overwrite: { name: "kept-b" },
          read: {
            name: "kept-b",
            "config.model": "openai/second",
            "config.base_url": BASE_URL,
            "config.top_p": 0.75,
            "config.temperature": null,
          },
        }),
    }),
    rule({
      name: "lists",
      promise: "The list of LLM profiles has each profile's model, address and whether it has a key, in order of name",
      symptom: "The list of LLM profiles had wrong entries, or had them in the wrong order",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("list", "profiles.*.api_key_set", true)],
      check: (record) =>
        listIs(record, "list", "profiles", [
          { name: "kept-a.1", model: "openai/a", base_url: null, api_key_set: false, ...UNLINKED },
          { name: "kept-b", model: "openai/second", base_url: BASE_URL, api_key_set: true, ...UNLINKED },
        ]),
    }),
    rule({
      name: "without-secrets",
      promise: "An LLM profile that is saved with include_secrets false has no key",
      symptom: "An LLM profile kept its key though it was saved with include_secrets false",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("plain keyless", "config.api_key", "marker-key-{{nonce:key}}")],
      check: (record) => repliesAre(record, { "plain keyless": { "config.api_key": null, api_key_set: false } }),
    }),
    rule({
      name: "refuses",
      promise:
        "A write of an LLM profile gets 422 for a bad name or value, 409 for a taken name, and 404 for a missing one",
      symptom: "An invalid or conflicting write of an LLM profile got the wrong status",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("rename onto taken", 200)],
      check: (record) =>
        repliesAre(record, {
          "rename to same": { name: "kept-b" },
          "save invalid": 422,
          "save bad name": 422,
          "rename out of store": 422,
          "rename onto taken": 409,
          "rename onto taken file": 409,
          "rename missing": 404,
        }),
    }),
    rule({
      name: "renames",
      promise: "A renamed LLM profile keeps its model and key, and the agent profiles that refer to it follow",
      symptom: "A renamed LLM profile lost its model or key, or an agent profile still referred to its old name",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("referrer", "profile.llm_profile_ref", "kept-b")],
      check: (record) =>
        repliesAre(record, {
          rename: { name: "kept-c" },
          "old name": 404,
          "plain new name": { "config.model": "openai/second", "config.api_key": markerOf(record, "key") },
          referrer: { "profile.llm_profile_ref": "kept-c" },
        }),
    }),
    rule({
      name: "deletes",
      promise: "An LLM profile can be deleted any number of times, but gets 409 while an agent profile refers to it",
      symptom: "Deleting an LLM profile failed, or did not get 409 while an agent profile referred to it",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.status("delete referred", 200), edit.field("list after", "profiles", [])],
      check: (record) =>
        all(repliesAre(record, { "delete referred": 409, delete: { name: "kept-a.1" }, "delete again": 200 }), () =>
          namesAre(record, "list after", "profiles", ["kept-c"]),
        ),
    }),
    rule({
      name: "one-rename-wins",
      promise: "Of two LLM profiles that are renamed to one name at the same time, one gets the name and the other 409",
      symptom: "Two LLM profiles were renamed to one name at once, and not exactly one of them got 409",
      severity: "high",
      wrongCases: [edit.status("kept-*", 200)],
      check(record) {
        const first = record.status("kept-c");
        const statuses = [first.value, record.status("kept-d").value];
        return equal("the statuses", { value: statuses, at: first.at }, [200, 409], [409, 200]);
      },
    }),
  ],
});
