import type { Command } from "commander";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { signStatement, Waiver } from "../../evidence-schema/statements.ts";
import { readPrivateKey } from "../../platform/key-file.ts";
import { isUnderWay } from "../../publisher/reader.ts";
import { history } from "../../tools/runs/history.ts";
import { type ControllerOptions, controllerOptions, recordsOf } from "../flags/connection.ts";
import { nonEmpty } from "../flags/values.ts";
import { print } from "../output.ts";

/** It reads the log alone, so no bundle's code runs beside the owner's key. */
async function waive(run: string, options: ControllerOptions & { key: string; reason: string }): Promise<void> {
  const [owner, records] = [await readPrivateKey(options.key), await recordsOf(options)];
  const found = (await history(records)).runs.find((each) => each.run === run);
  // The attempt of a controller that died may never get an end, and counts against a pass all the same.
  const isLive = found?.state === "unfinished" && isUnderWay(run, records, await records.state());
  if (!found || isLive) throw new UsageError(`No run ${run} has ended. \`assay runs\` lists them.`);
  const parsed = Waiver.safeParse({
    run,
    approval: found.approval,
    reason: options.reason,
    at: new Date().toISOString(),
  });
  if (!parsed.success) throw new UsageError("Give a reason of at most 500 characters.");
  const { envelope } = await signStatement("waiver", parsed.data, { approval: found.approval }, owner);
  await records.waive(envelope);
  const failed = found.failed.length > 0 ? `, which failed ${found.failed.join(", ")}` : "";
  print(
    `Waived ${run}${failed}.`,
    "It no longer counts against a pass of the same source. The check shows your reason.",
  );
}

export function define(command: Command): void {
  controllerOptions(command, "operator")
    .argument("<RUN>", "the attempt whose failure was not the candidate's")
    .requiredOption("--key <OWNER_KEY>", "the owner's private key", nonEmpty)
    .requiredOption("--reason <TEXT>", "why, in at most 500 characters", nonEmpty)
    .action(waive);
}
