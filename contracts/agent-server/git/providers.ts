import { edit, type Scenario, shape } from "../../kit/index.ts";
import { get, query } from "../client.ts";
import { type Ask, type Query, SERVER } from "../file/scope.ts";
import { askAll, type Table, tableRule } from "../file/table.ts";
import { routeScenario } from "../real-scenario.ts";

const Secrets = shape("list of secrets", { secrets: ["any"] });

function searching(parameters: Query): Ask {
  return () => get(`/api/git/repositories/search${query(parameters)}`);
}

const WITHOUT_TOKEN: Table = {
  name: "no-token",
  promise:
    "A search of repositories says that the token is missing, or refuses a provider or limit that it cannot serve",
  symptom: "A search of repositories did not report a missing token, or did not refuse a bad provider or limit",
  severity: "low",
  wrongCases: [edit.field("no token", "missing_token", false), edit.status("unsupported", 200)],
  cases: {
    "no token": {
      ask: searching({ provider: "github" }),
      json: { items: [], next_page_id: null, missing_token: true },
    },
    unsupported: { ask: searching({ provider: "gitlab" }), status: 400 },
    unknown: { ask: searching({ provider: "other" }), status: 422 },
    "limit 101": { ask: searching({ provider: "github", limit: 101 }), status: 422 },
  },
};

export const providerSearch: Scenario = routeScenario({
  id: "GIT-PROVIDER-001",
  title: "A search of a git provider's repositories needs a token",
  scope: "A server with no stored secret. With a token it would call a fixed public host, so that is not tried.",
  profile: "one-run",
  sandbox: true,

  async drive(stage) {
    const { value } = await stage.json("secrets", get("/api/settings/secrets"), 200, Secrets);
    // Any stored secret could be a token.
    if (value.secrets.length === 0) await askAll(stage, await SERVER.open(stage), [WITHOUT_TOKEN]);
  },

  rules: [tableRule(WITHOUT_TOKEN)],
});
