import { all, edit, proof, rule, type Scenario } from "../../kit/index.ts";
import { Chat } from "../client.ts";
import { placeOf } from "../file/scope.ts";
import { same } from "../file/table.ts";
import { realScenario } from "../real-scenario.ts";
import { BashEvent, BashPage, execute, LARGE_COUNT, largeOutput, resultOf, searching } from "./commands.ts";

/** Just over the size of one stored piece, so that the server splits the output in its very last read. */
const BARELY_TWO_PIECES = 2 ** 20 + 5;

function expectedResult(): object {
  return { exit_code: 4, stdout: `${largeOutput()}end\n`, stderr: largeOutput() };
}

export const largeResult: Scenario = realScenario({
  id: "BASH-LARGE-001",
  title: "A large output is stored in pieces, and returned whole",
  scope: "Two commands of a conversation, each with just over 1 MiB of output and then as much error output.",
  needs: { message: 4 * 2 ** 20, scenario: 16 * 2 ** 20, storage: 16 * 2 ** 20 },

  async drive(stage) {
    const place = placeOf(await Chat.start(stage));
    await execute(stage, "large", place, `seq ${LARGE_COUNT}; seq ${LARGE_COUNT} >&2; echo end; exit 4`);
    await stage.request("pieces", searching(place, { kind__eq: "BashOutput" }));
    await stage.request("later pieces", searching(place, { kind__eq: "BashOutput", order__gt: 1 }));
    const letters = `head -c ${BARELY_TWO_PIECES} /dev/zero | tr '\\0' x`;
    await execute(stage, "barely", place, `${letters}; ${letters} >&2`);
  },

  rules: [
    rule({
      name: "whole-result",
      promise: "An executed command's result has all of its output and error output, also above 1 MiB",
      symptom: "A bash command's result lacked part of an output of over 1 MiB",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        { release: "1.53.0" },
        edit.field("large", "stdout", "end\n"),
        edit.field("large", "exit_code", null),
      ],
      check(record) {
        const { value, at } = record.body("large", BashEvent);
        return same("the result", { value: resultOf([value]), at }, expectedResult());
      },
    }),
    rule({
      name: "split-at-end",
      promise: "An output that passes 1 MiB with its last bytes is returned once, with no part repeated or lost",
      symptom: "A bash command's result repeated or lacked a part of an output of barely over 1 MiB",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("barely", "stderr", "xxxxx")],
      check(record) {
        const { value, at } = record.body("barely", BashEvent);
        const lengths = [value.stdout?.length, value.stderr?.length];
        return same("the lengths of the two outputs", { value: lengths, at }, [BARELY_TWO_PIECES, BARELY_TWO_PIECES]);
      },
    }),
    rule({
      name: "pieces-add-up",
      promise:
        "The stored pieces of a large output count from 0, add up to that output, and only the last has an exit code",
      symptom: "The stored pieces of a large bash output were misnumbered, incomplete or had a misplaced exit code",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("pieces", "items.1.order", 0), edit.field("pieces", "items.0.stdout", "1\n")],
      check(record) {
        const { value, at } = record.body("pieces", BashPage);
        const heads = value.items.map(({ order, exit_code }) => ({ order, exit_code }));
        const expected = heads.map((_, order) => ({ order, exit_code: order === heads.length - 1 ? 4 : null }));
        return all(
          same("the joined pieces", { value: resultOf(value.items), at }, expectedResult()),
          same("the pieces", { value: heads, at }, expected),
          same("the pieces after the second", record.body("later pieces", BashPage), { items: value.items.slice(2) }),
          proof("an output in several pieces", heads.length > 1),
        );
      },
    }),
  ],
});
