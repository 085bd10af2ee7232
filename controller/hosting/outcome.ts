import type { Fact } from "../../evidence-schema/record.ts";

/** How a control ended, as the record tells it to the scenario. */
export type Outcome = Pick<Extract<Fact, { kind: "done" }>, "outcome" | "detail" | "found">;

export const OK: Outcome = { outcome: "ok", detail: "" };
