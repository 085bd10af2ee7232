import { all, edit, rule, type Scenario, shape } from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { get } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { routeScenario } from "../real-scenario.ts";
import { replyHas } from "./replies.ts";

const InitState = shape("state of the init", { state: "string" });

export const initState: Scenario = routeScenario({
  id: "SERVER-INIT-001",
  title: "A server that was started dormant tells anyone whether it still is",
  scope: "Only reads, since a server can be initialised once and AUTH-INIT-001 does that. Either may come first.",
  profile: "dormant",
  alone: true,

  async drive(stage) {
    await stage.json("state", { method: "GET", path: "/api/init" }, 200, InitState);
    await stage.request("ready", { method: "GET", path: "/ready" });
    await stage.request("api", get("/api/conversations/count"));
  },

  rules: [
    noServerError("api"),
    rule({
      name: "true-state",
      promise:
        "The state of the init is dormant while the API answers 503 and ready once it serves, and the ready probe passes in both",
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
  ],
});
