import { all, edit, type Observed, rule, type Scenario, type Stage, shape } from "../../kit/index.ts";
import { get, post, remove } from "../client.ts";
import { marker, markerOf } from "../secret/markers.ts";
import { BODY, listIs, repliesAre, valueIn } from "./replies.ts";
import {
  activate,
  CONNECTIONS,
  exposing,
  LLM_PROFILES,
  MASK,
  patch,
  patchAgent,
  SETTINGS,
  saveLlm,
  send,
} from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

const Identified = shape("provider connection", { id: "string" });
const BASE_URL = "{{provider-url}}/v1";
const LINKED = `${LLM_PROFILES}/kept-linked`;

/** Creates a provider connection under the label `name`, and gives its id. */
export async function createConnection(stage: Stage, name: string, fields: object): Promise<string> {
  return (await stage.json(name, post(CONNECTIONS, { display_name: name, ...fields }), 201, Identified)).value.id;
}

/** What the server chose for the connection that was created under this label. */
function identityOf(record: Observed, label: string): object {
  const created_at = valueIn(record, label, "created_at");
  return { id: valueIn(record, label, "id"), created_at, updated_at: created_at };
}

export const connections: Scenario = storeScenario({
  id: "SETTINGS-CONNECTIONS-001",
  title: "A provider connection holds the key and the address of the LLM profiles that link to it",
  scope: "The stores only. No model is called.",
  stores: ["llms", "connections"],

  async drive(stage) {
    const id = await createConnection(stage, "kept-one", { api_key: marker(stage, "old"), base_url: BASE_URL });
    const spare = await createConnection(stage, "kept-two", { api_key: marker(stage, "spare"), provider: "openai" });
    const path = `${CONNECTIONS}/${id}`;
    await send(stage, {
      link: saveLlm("kept-linked", { provider_connection_id: id, api_key: marker(stage, "inline") }),
      dangle: saveLlm("kept-dangling", { provider_connection_id: "missing" }),
      profiles: get(LLM_PROFILES),
      stored: exposing(LINKED, "encrypted"),
      "plain linked": exposing(LINKED),
      "read dangling": get(`${LLM_PROFILES}/kept-dangling`),
      "activate dangling": activate(LLM_PROFILES, "kept-dangling"),

      rotate: patch(path, { api_key: marker(stage, "new") }),
      change: patch(path, { display_name: "kept 東京", provider: "other", base_url: null }),
      "change nothing": patch(path, {}),
      "clear key": patch(path, { api_key: null }),
      "clear name": patch(path, { display_name: null }),
      "change missing": patch(`${CONNECTIONS}/missing`, { provider: "other" }),
      "delete missing": remove(`${CONNECTIONS}/missing`),
      "create keyless": post(CONNECTIONS, { display_name: "kept-keyless" }),
      "create with unknown field": post(CONNECTIONS, {
        display_name: "kept-x",
        api_key: marker(stage, "refused"),
        x: 1,
      }),
      list: get(CONNECTIONS),

      "delete linked": remove(path),
      activate: activate(LLM_PROFILES, "kept-linked"),
      "plain settings": exposing(SETTINGS),
      unlink: remove(LINKED),
      "delete active": remove(path),
      deactivate: patchAgent({ llm: { provider_connection_id: null } }),
      delete: remove(path),
      "list after": get(CONNECTIONS),

      "write mask": patch(`${CONNECTIONS}/${spare}`, { api_key: MASK }),
      "create blank": post(CONNECTIONS, { display_name: "kept-blank", api_key: " " }),
    });
  },

  rules: [
    rule({
      name: "creates",
      promise: "A new provider connection is answered with its fields, the provider 'custom' by default, and no key",
      symptom: "The reply to a new provider connection had the wrong fields, or showed its key",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("kept-one", "base_url", null)],
      check(record) {
        const one = { display_name: "kept-one", provider: "custom", base_url: BASE_URL, api_key_set: true };
        const two = { display_name: "kept-two", provider: "openai", base_url: null, api_key_set: true };
        return repliesAre(record, {
          "kept-one": { [BODY]: { ...identityOf(record, "kept-one"), ...one } },
          "kept-two": { [BODY]: { ...identityOf(record, "kept-two"), ...two } },
        });
      },
    }),
    rule({
      name: "changes",
      promise: "A change of a provider connection sets only the fields that it names, and touches no other connection",
      symptom: "A change of a provider connection was not applied, or touched other fields or another connection",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("list", "*.provider", "other"), edit.field("rotate", "base_url", null)],
      check(record) {
        const changed = {
          ...identityOf(record, "kept-one"),
          updated_at: valueIn(record, "change", "updated_at"),
          display_name: "kept 東京",
          provider: "other",
          base_url: null,
          api_key_set: true,
        };
        return all(
          repliesAre(record, { rotate: { display_name: "kept-one", base_url: BASE_URL }, change: { [BODY]: changed } }),
          () => listIs(record, "list", BODY, [changed, valueIn(record, "kept-two")]),
        );
      },
    }),
    rule({
      name: "refuses",
      promise:
        "A write of a provider connection gets 422 if it is empty or leaves no name or key, and 404 for an unknown id",
      symptom: "An invalid write of a provider connection got the wrong status",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("clear name", 200)],
      check: (record) =>
        repliesAre(record, {
          rotate: 200,
          "change nothing": 422,
          "clear key": 422,
          "clear name": 422,
          "create keyless": 422,
          "create with unknown field": 422,
          "change missing": 404,
          "delete missing": 404,
        }),
    }),
    rule({
      name: "refuses-mask",
      promise: "A provider connection answers 422 to a key that is blank or is the mask",
      symptom: "A provider connection did not refuse with 422 a key that was blank or was the mask",
      severity: "medium",
      status: "proposed",
      wrongCases: [edit.status("write mask", 200), { release: "1.57.0" }],
      check: (record) => repliesAre(record, { rotate: 200, "write mask": 422, "create blank": 422 }),
    }),
    rule({
      name: "lends-key",
      promise:
        "A linked LLM profile stores no key, and is read and activated with its connection's latest key and address",
      symptom: "A linked LLM profile stored a key, or did not get its connection's latest key and address",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("plain settings", "agent_settings.llm.api_key", "marker-old-{{nonce:old}}")],
      check: (record) =>
        repliesAre(record, {
          stored: { "config.api_key": null, "config.base_url": null, api_key_set: true },
          "plain linked": { "config.api_key": markerOf(record, "old"), "config.base_url": BASE_URL },
          "plain settings": {
            "agent_settings.llm.api_key": markerOf(record, "new"),
            "agent_settings.llm.base_url": null,
          },
        }),
    }),
    rule({
      name: "shows-broken-link",
      promise:
        "An LLM profile whose connection is missing is listed as broken, can be read, and gets 422 on activation",
      symptom: "An LLM profile with a missing connection was not listed as broken, readable and refused on activation",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("profiles", "profiles.*.provider_connection_broken", false)],
      check(record) {
        const dangling = { name: "kept-dangling", model: "openai/kept-dangling", provider_connection_id: "missing" };
        const linked = {
          name: "kept-linked",
          model: "openai/kept-linked",
          provider_connection_id: valueIn(record, "kept-one", "id"),
        };
        return all(repliesAre(record, { "read dangling": { api_key_set: false }, "activate dangling": 422 }), () =>
          listIs(record, "profiles", "profiles", [
            { ...dangling, base_url: null, provider_connection_broken: true, api_key_set: false },
            { ...linked, base_url: null, provider_connection_broken: false, api_key_set: true },
          ]),
        );
      },
    }),
    rule({
      name: "deletes",
      promise:
        "A provider connection gets 409 on deletion while a profile or the settings link to it, and can then be deleted",
      symptom: "Deleting a provider connection did not get 409 while it was in use, or failed once it was not",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.status("delete active", 200), edit.text("list after", "[]")],
      check: (record) =>
        all(
          repliesAre(record, {
            "delete linked": 409,
            "delete active": 409,
            delete: { [BODY]: { ...(valueIn(record, "change") as object), api_key_set: false } },
          }),
          () => listIs(record, "list after", BODY, [valueIn(record, "kept-two")]),
        ),
    }),
  ],
});
