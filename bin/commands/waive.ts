import type { Command } from "@commander-js/extra-typings";
import { readPrivateKey } from "../../platform/key-file.ts";
import { waive } from "../../tools/waive/waive.ts";
import { recordsOf, SERVICE_FLAGS } from "../flags/connection.ts";
import { withFlags } from "../flags/groups.ts";
import { nonEmpty, path } from "../flags/values.ts";
import { print } from "../output.ts";

export function define(command: Command): void {
  withFlags(command, SERVICE_FLAGS)
    .argument("<RUN>", "the run whose failure was not the server's doing")
    .requiredOption("--key <OWNER_KEY>", "the owner's private key", path)
    .requiredOption("--reason <TEXT>", "why, in at most 500 characters", nonEmpty)
    .action(async (run, flags) => {
      const owner = await readPrivateKey(flags.key);
      const { failed } = await waive(await recordsOf(flags), run, flags.reason, owner);
      print(
        `Waived ${run}${failed.length > 0 ? `, which failed ${failed.join(", ")}` : ""}.`,
        "It no longer counts against a pass of the same source. The check shows your reason.",
      );
    });
}
