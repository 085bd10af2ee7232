import { all, edit, equal, proof, type Rule, rule } from "../../kit/index.ts";
import { repliesMatchOpenApi } from "../common/rules.ts";
import { AnyObject } from "./reading.ts";

/**
 * For an operation whose own 422 breaks the OpenAPI document: a narrow rule for that reply, and the common rule without
 * the operation.
 */
export function documentedRefusal(operation: string, refused: string, served: string): Rule[] {
  const narrow = rule({
    name: "documented-422",
    promise: `A 422 from ${operation} has a list as its detail, as the OpenAPI document says`,
    basis: "docs",
    status: "proposed",
    goodCase: edit.field(refused, "detail", []),
    wrongCases: [edit.field(refused, "detail", "A sentence")],
    check(record) {
      const { status, body, seq } = record.reply(refused);
      if (status !== 422) return proof("a 422", false);
      const { detail } = record.parse(body, AnyObject, seq).value;
      return all(
        equal("as the detail", { value: Array.isArray(detail) ? "a list" : detail, at: seq }, "a list"),
        proof("a request that is served", record.reply(served).status < 300),
      );
    },
  });
  return [narrow, repliesMatchOpenApi(operation)];
}
