import {
  all,
  each,
  edit,
  equal,
  type Finding,
  type Observed,
  rule,
  type Scenario,
  type Seen,
  shape,
} from "../../kit/index.ts";
import { get, post } from "../client.ts";
import { routeScenario } from "../real-scenario.ts";
import { marker } from "../secret/markers.ts";
import { BODY, commandsRan, repliesAre } from "./replies.ts";
import { inStores, SETTINGS, send } from "./routes.ts";

const SUBSCRIPTION = "/api/llm/subscription/openai";
/** A login that expires in 2100 needs no refresh, so the server calls no other host. */
const EXPIRY = 4_102_444_800_000;
const SIGNED_OUT = { [BODY]: { vendor: "openai", connected: false, account_email: null, expires_at: null } };

const Models = shape("list of models", { models: ["string"] });
const Providers = shape("list of providers", { providers: ["string"] });
const Verified = shape("verified models", { models: { openai: ["string"], anthropic: ["string"] } });
const Form = shape("schema of a form", {
  sections: [{ fields: [{ key: "string", value_type: "string", default: "any", secret: "boolean" }] }],
});

/** Each field that a form must have, with its type, its default, and whether it is secret. */
const FIELDS = {
  "agent form": {
    "llm.api_key": ["string", null, true],
    "llm.base_url": ["string", null, false],
    tool_concurrency_limit: ["integer", 1, false],
  },
  "conversation form": { max_iterations: ["integer", 500, false], confirmation_mode: ["boolean", false, false] },
};

/** The catalogues change with each release, so they are judged by their order and by a few lasting names. */
function isSortedWith(what: string, { value, at }: Seen<string[]>, ...members: string[]): Finding {
  const disordered = value.find((name, index) => index > 0 && name <= (value[index - 1] ?? ""));
  const missing = members.filter((name) => !value.includes(name));
  return all(
    equal(`as ${what} out of order or repeated`, { value: disordered ?? null, at }, null),
    equal(`as missing ${what}`, { value: missing, at }, []),
  );
}

function modelsIn(record: Observed, label: string): Seen<string[]> {
  const { value, at } = record.body(label, Models);
  return { value: value.models, at };
}

export const catalogues: Scenario = routeScenario({
  id: "SETTINGS-CATALOGUE-001",
  title: "The server describes its settings, its models and its subscription login",
  scope: "Nothing that needs another host: the login is a file that the scenario writes.",
  profile: "own-settings",

  async drive(stage) {
    await stage.json("providers", get("/api/llm/providers"), 200, Providers);
    await send(stage, {
      "agent form": get(`${SETTINGS}/agent-schema`),
      "conversation form": get(`${SETTINGS}/conversation-schema`),
      models: get("/api/llm/models"),
      "of openai": get("/api/llm/models?provider=openai"),
      "of unknown": get("/api/llm/models?provider=kept-unknown"),
      verified: get("/api/llm/models/verified"),
      "subscription models": get(`${SUBSCRIPTION}/models`),
      before: get(`${SUBSCRIPTION}/status`),
      "unknown code": post(`${SUBSCRIPTION}/device/poll`, { device_code: "unknown" }),
      "no code": post(`${SUBSCRIPTION}/device/poll`),
    });
    const token = marker(stage, "token");
    const login = JSON.stringify({ vendor: "openai", access_token: token, refresh_token: token, expires_at: EXPIRY });
    await send(stage, {
      "sign in": inStores("mkdir -p auth", `printf %s '${login}' > auth/openai_oauth.json`),
      "signed in": get(`${SUBSCRIPTION}/status`),
      "sign out": post(`${SUBSCRIPTION}/logout`),
      after: get(`${SUBSCRIPTION}/status`),
    });
  },

  rules: [
    rule({
      name: "forms",
      promise: "The schemas of the settings give each field's type and default, and mark the model's key as secret",
      symptom: "A schema of the settings had a wrong type or default, or did not mark the model's key as secret",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("agent form", "sections.*.fields.*.secret", false)],
      check: (record) =>
        each(Object.entries(FIELDS), ([label, expected]) => {
          const { value, at } = record.body(label, Form);
          const fields = value.sections.flatMap((section) => section.fields);
          return each(Object.entries(expected), ([key, traits]) => {
            const field = fields.find((other) => other.key === key);
            return equal(`for ${key}`, { value: field && [field.value_type, field.default, field.secret], at }, traits);
          });
        }),
    }),
    rule({
      name: "sorted",
      promise: "The lists of providers and of models are sorted, have no repeats, and have the best-known names",
      symptom: "The list of providers or of models was unsorted, had repeats, or lacked a well-known name",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.field("providers", "providers.1", "zzz"), edit.field("models", "models", [])],
      check(record) {
        const { value, at } = record.body("providers", Providers);
        return all(isSortedWith("providers", { value: value.providers, at }, "anthropic", "openai"), () =>
          isSortedWith("models", modelsIn(record, "models"), "gpt-4o"),
        );
      },
    }),
    rule({
      name: "by-provider",
      promise: "The models of a provider are those of the whole list that have its prefix or are verified for it",
      symptom: "The list of one provider's models lacked a model of that provider, or had a foreign one",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.remove("of openai", "models.0"), edit.field("verified", "models.openai", [])],
      check(record) {
        const verified = record.body("verified", Verified).value.models.openai;
        const isOpenAi = (name: string): boolean => name.startsWith("openai/") || verified.includes(name);
        return all(
          equal(
            "the models of openai",
            modelsIn(record, "of openai"),
            modelsIn(record, "models").value.filter(isOpenAi),
          ),
          () => repliesAre(record, { "of unknown": { models: [] } }),
        );
      },
    }),
    rule({
      name: "subscription-models",
      promise: "The models of the OpenAI subscription are a sorted list that is not empty",
      symptom: "The list of the OpenAI subscription's models was empty or unsorted",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.field("subscription models", "models", [])],
      check(record) {
        const models = modelsIn(record, "subscription models");
        return all(
          equal("as whether there are models", { ...models, value: models.value.length > 0 }, true),
          isSortedWith("models", models),
          repliesAre(record, { "subscription models": { vendor: "openai" } }),
        );
      },
    }),
    rule({
      name: "subscription-status",
      promise: "The subscription is connected exactly while a login is stored, and logging out removes the login",
      symptom: "The subscription's status did not match its stored login, or logging out kept the login",
      severity: "medium",
      basis: "docs",
      judges: [`POST ${SUBSCRIPTION}/logout`],
      wrongCases: [edit.field("after", "connected", true)],
      check: (record) =>
        all(commandsRan(record, "sign in"), () =>
          repliesAre(record, {
            before: SIGNED_OUT,
            "signed in": { [BODY]: { ...SIGNED_OUT[BODY], connected: true, expires_at: EXPIRY } },
            "sign out": SIGNED_OUT,
            after: SIGNED_OUT,
          }),
        ),
    }),
    rule({
      name: "unknown-login",
      promise: "A poll for a subscription login gets 404 for a code that the server never gave, and 422 with no code",
      symptom: "A poll for a subscription login with an unknown or missing code got the wrong status",
      severity: "low",
      wrongCases: [edit.status("unknown code", 200)],
      // The 422 proves that the route exists.
      check: (record) => repliesAre(record, { "unknown code": 404, "no code": 422 }),
    }),
  ],
});
