import type { Command } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import type { Gap } from "../../evidence-schema/statements.ts";
import { readPrivateKey } from "../../platform/key-file.ts";
import { acceptGap } from "../../tools/waive/gap.ts";
import { waive } from "../../tools/waive/waive.ts";
import { recordsOf, SERVICE_FLAGS } from "../flags/connection.ts";
import { withFlags } from "../flags/groups.ts";
import { nonEmpty, path } from "../flags/values.ts";
import { print } from "../output.ts";

function gapLines({ breaks, cut }: Gap): string[] {
  return [
    "Signed that the attempt log may be used, with these losses:",
    ...breaks.map(({ name }) => `  The chain breaks at ${name}.`),
    ...(cut ? ["  The log lacks the last entries that the publisher has seen."] : []),
    "A failure that the publisher has seen still counts. The checks and `assay status` show your reason.",
  ];
}

export function define(command: Command): void {
  withFlags(command, SERVICE_FLAGS)
    .argument("[RUN]", "the run whose failure was not the server's doing")
    .option("--gap", "in place of a run: accept that the attempt log has lost entries, as after a restore")
    .requiredOption("--key <OWNER_KEY>", "the owner's private key", path)
    .requiredOption("--reason <TEXT>", "why, in at most 500 characters", nonEmpty)
    .action(async (run, flags) => {
      if (Boolean(run) === Boolean(flags.gap)) throw new UsageError("Name one run, or give --gap.");
      const owner = await readPrivateKey(flags.key);
      const records = await recordsOf(flags);
      if (!run) return print(...gapLines(await acceptGap(records, flags.reason, owner)));
      const { failed } = await waive(records, run, flags.reason, owner);
      print(
        `Waived ${run}${failed.length > 0 ? `, which failed ${failed.join(", ")}` : ""}.`,
        "It no longer counts against a pass of the same source. The check shows your reason.",
      );
    });
}
