import { existsSync, rmSync, writeFileSync } from "node:fs";
import { link } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import type { Command } from "commander";
import { isWithin } from "../../controller/sandbox/policy.ts";
import { Blocked, messageOf, UsageError } from "../../evidence-schema/blocked.ts";
import { type HostPort, LOOPBACK } from "../../platform/address.ts";
import { quote } from "../../platform/shell.ts";
import { type ConductOptions, conductOptions, conductRun } from "../flags/run.ts";
import { checkPublicAddress, hostPort, httpUrl, nonEmpty } from "../flags/values.ts";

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
      if (options.command && [".", ...(options.mount ?? [])].some((shown) => isWithin(resolve(shown), resolve(file)))) {
        throw new UsageError(`The command could read ${file}. Name a place outside its folders with --ticket.`);
      }
      checkPublicAddress(listen, url);
      let written = false;
      await conductRun(options, interrupt, (say) => ({
        gateway: { listen, url },
        async issue(ticket) {
          // It appears whole, and never in the place of another run's.
          const draft = `${file}.${process.pid}`;
          writeFileSync(draft, `${JSON.stringify(ticket)}\n`, { mode: 0o600, flag: "wx" });
          await link(draft, file)
            .catch((error: unknown) =>
              Promise.reject(new Blocked("verifier-lost", `The ticket cannot be written: ${messageOf(error)}`)),
            )
            .finally(() => rmSync(draft));
          written = true;
          say(`Ready for: assay verify ${quote(file)}${ticket.owner ? "" : " --trust OWNER_KEY"}`);
        },
      })).finally(() => written && rmSync(file, { force: true }));
    });
}
