import { all, edit, type HttpRequest, rule, type Scenario, shape } from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { get } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { STORAGE_KEY } from "../launch.ts";
import { routeScenario } from "../real-scenario.ts";
import { eachGot, replyHas } from "./replies.ts";

const InitState = shape("state of the init", { state: "string" });
const BAD_INITS = { "unknown field": { session_api_key: "made-up" }, "no runs": { max_concurrent_runs: 0 } };

function initRequest(json: object): HttpRequest {
  return { method: "POST", path: "/api/init", headers: { "X-Init-API-Key": STORAGE_KEY }, json };
}

export const initState: Scenario = routeScenario({
  id: "SERVER-INIT-001",
  title: "A server that was started dormant tells anyone whether it still is",
  scope:
    "Only reads and invalid inits, since a server can be initialised once and AUTH-INIT-001 does that. Either may come first.",
  profile: "dormant",
  alone: true,

  async drive(stage) {
    await stage.json("state", { method: "GET", path: "/api/init" }, 200, InitState);
    await stage.request("ready", { method: "GET", path: "/ready" });
    await stage.request("api", get("/api/conversations/count"));
    for (const [label, json] of Object.entries(BAD_INITS)) await stage.request(label, initRequest(json));
    await stage.request("state afterwards", { method: "GET", path: "/api/init" });
  },

  rules: [
    noServerError("api"),
    rule({
      name: "true-state",
      promise:
        "The state of the init is dormant while the API answers 503 and ready once it serves, and the ready probe passes in both",
      symptom: "A server that started dormant reported the wrong state of its init, or failed its ready probe",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("state", "state", "initializing"), edit.status("ready", 503)],
      check(record) {
        const isServing = record.status("api").value === 200;
        return all(
          httpStatusIs(record, "api", 200, 503),
          replyHas(record, "state", { state: isServing ? "ready" : "dormant", error: null }),
          replyHas(record, "ready", { status: "ready" }),
        );
      },
    }),
    rule({
      name: "refuses-invalid-init",
      promise: "An init with an unknown field or an impossible limit gets 422, and leaves the server's state as it was",
      symptom: "An invalid init did not get 422, or changed the server's state",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.status("unknown field", 200), edit.field("state afterwards", "state", "initializing")],
      check: (record) =>
        all(eachGot(record, 422, Object.keys(BAD_INITS)), () =>
          replyHas(record, "state afterwards", { state: record.body("state", InitState).value.state, error: null }),
        ),
    }),
  ],
});
