import { all, broken, each, edit, HOLDS, rule, type Scenario, shape } from "../../kit/index.ts";
import { get, post } from "../client.ts";
import { marker, markerOf } from "../secret/markers.ts";
import { fieldIsAnyOf, repliesAre } from "./replies.ts";
import { exposing, LLM_PROFILES, MASK, patch, patchAgent, SETTINGS, saveLlm, send } from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

const KEY = "agent_settings.llm.api_key";
const HEADERS = "agent_settings.mcp_config.kept.headers";
const MCP_SERVER = `${SETTINGS}/mcp/kept`;
const PROFILE = `${LLM_PROFILES}/kept`;
/** Has the prefix by which the server knows an encrypted value, as a value from another server would. */
const FOREIGN_TOKEN = "gAAAAABencrypted-by-another-server";
const STORED_KEY = "marker-key-{{nonce:key}}";

const WithKey = shape("settings with a key", { agent_settings: { llm: { api_key: "string" } } });
const ProfileWithKey = shape("profile with a key", { config: { api_key: "string" } });

export const storedKeys: Scenario = storeScenario({
  id: "SETTINGS-KEYS-001",
  title: "A stored key is shown only as asked, and survives being written back",
  scope: "The model's key in the settings and in an LLM profile, and a header of an MCP server.",
  stores: ["llms"],

  async drive(stage) {
    const key = marker(stage, "key");
    const storeKey = patchAgent({ llm: { api_key: key } });
    await send(stage, {
      store: storeKey,
      masked: get(SETTINGS),
      "plain settings": exposing(SETTINGS, "PlainText"),
      legacy: exposing(SETTINGS, "true"),
      "bad mode": exposing(SETTINGS, "yes"),
      "store profile": saveLlm("kept", { api_key: key }),
      "masked profile": get(PROFILE),
      "plain profile": exposing(PROFILE),
      "bad mode for profile": exposing(PROFILE, "yes"),
    });
    const settings = await stage.json("encrypted", exposing(SETTINGS, "encrypted"), 200, WithKey);
    const profile = await stage.json("encrypted profile", exposing(PROFILE, "encrypted"), 200, ProfileWithKey);
    await send(stage, {
      unset: patchAgent({ llm: { api_key: null } }),
      "write encrypted": patchAgent({ llm: { api_key: settings.value.agent_settings.llm.api_key } }),
      "plain after encrypted": exposing(SETTINGS),
      "write encrypted profile": saveLlm("kept-copy", { api_key: profile.value.config.api_key }),
      "plain copy": exposing(`${LLM_PROFILES}/kept-copy`),

      "write mask": patchAgent({ llm: { api_key: MASK, temperature: 0.5 } }),
      "plain after mask": exposing(SETTINGS),
      "store header": post(MCP_SERVER, { url: "{{provider-url}}/mcp", headers: { "X-Key": key } }),
      "write mask to header": patch(MCP_SERVER, { headers: { "X-Key": MASK }, timeout: 5 }),
      "plain header after mask": exposing(SETTINGS),

      "store again": storeKey,
      "write foreign token": patchAgent({ llm: { api_key: FOREIGN_TOKEN } }),
      "plain after foreign token": exposing(SETTINGS),
    });
  },

  rules: [
    rule({
      name: "shown-as-asked",
      promise:
        "Settings and LLM profiles hide a stored key but say that it is set, and show it when asked for plain text",
      symptom: "Settings or an LLM profile showed a stored key unasked, or did not report or show it when they should",
      severity: "critical",
      basis: "docs",
      wrongCases: [edit.field("masked", "llm_api_key_is_set", false), edit.field("plain settings", KEY, MASK)],
      check: (record) =>
        repliesAre(record, {
          store: { [KEY]: MASK, llm_api_key_is_set: true },
          masked: { [KEY]: MASK, llm_api_key_is_set: true },
          "plain settings": { [KEY]: markerOf(record, "key") },
          "masked profile": { "config.api_key": null, api_key_set: true },
          "plain profile": { "config.api_key": markerOf(record, "key"), api_key_set: true },
          unset: { [KEY]: null, llm_api_key_is_set: false },
        }),
    }),
    rule({
      name: "modes",
      promise:
        "The old value 'true' of the header X-Expose-Secrets gives an encrypted key, and an unknown value gets 400",
      symptom: "The header X-Expose-Secrets gave no encrypted key for 'true', or no 400 for an unknown value",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("legacy", KEY, STORED_KEY), edit.status("bad mode", 200)],
      check: (record) =>
        all(repliesAre(record, { "bad mode": 400, "bad mode for profile": 400 }), () =>
          each(["legacy", "encrypted"], (label) => {
            const { value, at } = record.body(label, WithKey);
            const shown = value.agent_settings.llm.api_key;
            const isEncrypted = shown !== MASK && !shown.includes(markerOf(record, "key"));
            return isEncrypted ? HOLDS : broken(`an encrypted key in "${label}"`, shown, at);
          }),
        ),
    }),
    rule({
      name: "encrypted-written-back",
      promise: "A key that was read in encrypted form and written back to the settings or a profile is the same key",
      symptom: "A key that was read in encrypted form and written back was no longer the same key",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("plain copy", "config.api_key", FOREIGN_TOKEN)],
      check: (record) =>
        repliesAre(record, {
          "plain after encrypted": { [KEY]: markerOf(record, "key") },
          "plain copy": { "config.api_key": markerOf(record, "key") },
        }),
    }),
    rule({
      name: "mask-keeps-key",
      promise: "Writing the masked key back to the settings does not erase the stored key",
      symptom: "Reading the settings and writing them back with the masked key erased the model's stored key",
      severity: "high",
      status: "proposed",
      goodCase: edit.field("plain after mask", KEY, STORED_KEY),
      check: (record) => repliesAre(record, { "plain after mask": { [KEY]: markerOf(record, "key") } }),
    }),
    rule({
      name: "mask-keeps-header",
      promise: "Writing a masked header back to an MCP server of the settings does not erase the stored header",
      symptom: "Reading an MCP server's settings and writing them back with a masked header erased that header",
      severity: "high",
      status: "proposed",
      goodCase: edit.field("plain header after mask", HEADERS, { "X-Key": STORED_KEY }),
      check: (record) =>
        repliesAre(record, { "plain header after mask": { [HEADERS]: { "X-Key": markerOf(record, "key") } } }),
    }),
    rule({
      name: "foreign-token",
      promise:
        "A key that looks encrypted but cannot be decrypted is refused or stored, and does not just erase the old key",
      symptom: "A write of a key that the server could not decrypt erased the stored key",
      severity: "high",
      status: "proposed",
      goodCase: edit.field("plain after foreign token", KEY, STORED_KEY),
      check: (record) => fieldIsAnyOf(record, "plain after foreign token", KEY, markerOf(record, "key"), FOREIGN_TOKEN),
    }),
  ],
});
