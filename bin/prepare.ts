import { existsSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import type { Command } from "commander";
import { authorityOf, type HostPort, LOOPBACK } from "../evidence-schema/address.ts";
import { UsageError } from "../evidence-schema/blocked.ts";
import { replaceFile } from "../evidence-schema/disk.ts";
import { quote } from "../evidence-schema/shell.ts";
import { isSafeGateway } from "../evidence-schema/ticket.ts";
import { type ConductOptions, conductOptions, conductRun } from "./conduct.ts";
import { hostPort, httpUrl, nonEmpty } from "./options.ts";

interface Options extends ConductOptions {
  readonly ticket: string;
  readonly listen?: HostPort;
  readonly publicUrl?: string;
}

export function define(command: Command, interrupt: AbortSignal): void {
  conductOptions(command)
    .optionsGroup("Gateway:")
    .option("--ticket <FILE>", "where the ticket appears once the candidate is ready", nonEmpty, "ticket.json")
    .option("--listen <HOST:PORT>", "where the gateway listens (default: a free local port)", hostPort)
    .option("--public-url <URL>", "the HTTPS proxy or tunnel that leads there", httpUrl)
    .action(async (options: Options) => {
      const { ticket: file, listen = LOOPBACK, publicUrl: url } = options;
      if (existsSync(file)) throw new UsageError(`${file} exists. Remove it, or name another with --ticket.`);
      if (!existsSync(dirname(file))) throw new UsageError(`There is no folder ${dirname(file)} for the ticket.`);
      if (url && listen.port === 0)
        throw new UsageError("--public-url needs --listen, with the port to which it leads.");
      if (!isSafeGateway(url ?? `http://${authorityOf(listen)}`)) {
        throw new UsageError(
          "Plain HTTP is for loopback only. Put an HTTPS proxy in front, and give it as --public-url.",
        );
      }
      let written = false;
      await conductRun(options, interrupt, (say) => ({
        gateway: { listen, url },
        async issue(ticket) {
          replaceFile(file, `${JSON.stringify(ticket)}\n`, 0o600);
          written = true;
          say(`Ready for: assay verify ${quote(file)}${ticket.owner ? "" : " --trust OWNER_KEY"}`);
        },
      })).finally(() => written && rmSync(file, { force: true }));
    });
}
