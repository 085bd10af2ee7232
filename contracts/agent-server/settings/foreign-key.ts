import { all, edit, equal, rule, type Scenario, TEXT } from "../../kit/index.ts";
import { get, post } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { marker, markerOf } from "../secret/markers.ts";
import { createConnection } from "./connections.ts";
import { commandsRan, repliesAre } from "./replies.ts";
import {
  CONNECTIONS,
  exposing,
  inStores,
  LLM_PROFILES,
  patchAgent,
  putSecret,
  SECRETS,
  SETTINGS,
  saveLlm,
  send,
} from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

const FILES = ["settings.json", "secrets.json", "provider-connections/provider_connections.json"];
/** The start of each encrypted value. With more letters after it, the server's key no longer fits the value. */
const START = '"gAAAAA';
const CHANGED_START = `${START}kept`;

export const foreignKey: Scenario = storeScenario({
  id: "SETTINGS-DAMAGE-003",
  title: "A stored key that the server cannot decrypt is not lost by a write of something else",
  scope: "The encrypted values are changed and put back, which stands for a time with a wrong storage key.",
  stores: ["llms", "connections", "secrets"],

  async drive(stage) {
    const api_key = marker(stage, "key");
    const provider_connection_id = await createConnection(stage, "kept-connection", { api_key });
    await send(stage, {
      link: saveLlm("kept-linked", { provider_connection_id }),
      setting: patchAgent({ llm: { api_key } }),
      secret: putSecret("kept_key", api_key),

      damage: inStores(
        ...FILES.map((file) => `grep -q '${START}' ${file} && sed -i 's/${START}/${CHANGED_START}/g' ${file}`),
      ),
      "other setting": patchAgent({ tool_concurrency_limit: 2 }),
      "other secret": putSecret("kept_other", "x"),
      "other connection": post(CONNECTIONS, { display_name: "kept-other", api_key: "made-up" }),
      mend: inStores(`sed -i 's/${CHANGED_START}/${START}/g' ${FILES.join(" ")}`),

      "plain settings": exposing(SETTINGS),
      "plain secret": get(`${SECRETS}/kept_key`),
      "plain linked": exposing(`${LLM_PROFILES}/kept-linked`),
    });
  },

  rules: [
    noServerError("other secret"),
    rule({
      name: "settings-keep-key",
      promise: "While the key in the settings cannot be decrypted, a change of another setting gets 409 and keeps it",
      symptom: "A change of the settings erased a key that could not be decrypted, or did not get 409",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("plain settings", "agent_settings.llm.api_key", null), edit.status("other setting", 200)],
      check: (record) =>
        all(commandsRan(record, "damage"), commandsRan(record, "mend"), () =>
          repliesAre(record, {
            "plain settings": { "agent_settings.llm.api_key": markerOf(record, "key") },
            "other setting": 409,
          }),
        ),
    }),
    rule({
      name: "secret-stays",
      promise: "While a stored secret cannot be decrypted, a write of another secret gets 500 and keeps it",
      symptom: "A write of a secret erased another that could not be decrypted, or did not get 500",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.status("plain secret", 404), edit.status("other secret", 200)],
      check: (record) =>
        all(
          commandsRan(record, "damage"),
          commandsRan(record, "mend"),
          () => equal("the secret", record.body("plain secret", TEXT), markerOf(record, "key")),
          () => repliesAre(record, { "other secret": 500 }),
        ),
    }),
    rule({
      name: "connection-keeps-key",
      promise:
        "While the key of a provider connection cannot be decrypted, a new connection gets 400 and the key stays",
      symptom: "A new provider connection erased another's key that could not be decrypted, or did not get 400",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("plain linked", "config.api_key", null), edit.status("other connection", 201)],
      check: (record) =>
        all(commandsRan(record, "damage"), commandsRan(record, "mend"), () =>
          repliesAre(record, {
            "plain linked": { "config.api_key": markerOf(record, "key") },
            "other connection": 400,
          }),
        ),
    }),
  ],
});
