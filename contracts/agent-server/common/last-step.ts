/** Each scenario ends by asking whether the server is still ready. */
import { type Finding, type Observed, proof, type Scenario } from "../../kit/index.ts";
import { get } from "../client.ts";

export const LAST_STEP = "still ready";

export function withLastStep(scenario: Scenario): Scenario {
  return {
    ...scenario,
    async drive(stage) {
      await scenario.drive(stage);
      await stage.attempt(LAST_STEP, get("/ready"));
    },
  };
}

/** Any step could break a common rule, so such a rule holds only for a scenario that has taken all its steps. */
export function reachedLastStep(record: Observed): Finding {
  const hasEnded = record.labelled("request", LAST_STEP).length > 0 && record.labelled("end", "end").length > 0;
  return proof("the scenario's last step", hasEnded);
}
