import { rmSync } from "node:fs";
import type { Command } from "@commander-js/extra-typings";
import type { Ticket } from "../../evidence-schema/ticket.ts";
import { LOOPBACK } from "../../platform/address.ts";
import { commandLine } from "../../platform/command-line.ts";
import { run } from "../../tools/run/run.ts";
import { checkTicketPlace, writeTicket } from "../../tools/verify/ticket-file.ts";
import { candidateOf } from "../flags/candidate.ts";
import { checkPublicAddress } from "../flags/connection.ts";
import { withFlags } from "../flags/groups.ts";
import { RUN_FLAGS, requestOf } from "../flags/run.ts";
import { hostPort, httpUrl, path } from "../flags/values.ts";
import { withProgress } from "../output.ts";
import { showRun } from "../show/run.ts";

export function define(command: Command, interrupt: AbortSignal): void {
  withFlags(command, RUN_FLAGS)
    .optionsGroup("The other machine:")
    .option(
      "--ticket <FILE>",
      "where the file for `assay verify` appears once the server is ready",
      path,
      "ticket.json",
    )
    .option("--listen <HOST:PORT>", "where assay listens for it (default: a free local port)", hostPort)
    .option("--public-url <URL>", "the HTTPS proxy or tunnel that leads there", httpUrl)
    .action(async (flags) => {
      const { ticket: file, listen = LOOPBACK, publicUrl: url } = flags;
      checkTicketPlace(file, candidateOf(flags));
      checkPublicAddress(listen, url);
      const request = await requestOf(flags);

      let isWritten = false;
      const judged = await withProgress((say) => {
        const issue = async (ticket: Ticket): Promise<void> => {
          writeTicket(file, ticket);
          isWritten = true;
          say(`Ready for: ${commandLine("verify", file, ...(ticket.owner ? [] : ["--trust", "OWNER_KEY"]))}`);
        };
        return run({ ...request, remote: { gateway: { listen, url }, issue }, say, interrupt });
      }).finally(() => {
        if (isWritten) rmSync(file, { force: true });
      });
      await showRun(judged, flags);
    });
}
