/** A ticket on disk, on its way from `assay prepare` to `assay verify`. It holds a key. */
import { existsSync, linkSync, rmSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { isWithin } from "../../controller/sandbox/policy.ts";
import { Blocked, messageOf, UsageError } from "../../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { Ticket } from "../../evidence-schema/ticket.ts";
import { readText } from "../../platform/inputs.ts";

export function checkTicketPlace(file: string, candidate: CandidateSpec): void {
  if (existsSync(file)) throw new UsageError(`${file} exists. Remove it, or name another with --ticket.`);
  if (!existsSync(dirname(file))) throw new UsageError(`There is no folder ${dirname(file)} for the ticket.`);
  const readable = candidate.kind === "command" ? [candidate.cwd, ...candidate.mounts] : [];
  if (readable.some((folder) => isWithin(folder, resolve(file))))
    throw new UsageError(`The command could read ${file}. Name a place outside its folders with --ticket.`);
}

/** The file appears whole, and never in the place of another run's ticket. */
export function writeTicket(file: string, ticket: Ticket): void {
  const draft = `${file}.${process.pid}`;
  try {
    writeFileSync(draft, `${JSON.stringify(ticket)}\n`, { mode: 0o600, flag: "wx" });
    linkSync(draft, file);
  } catch (error) {
    throw new Blocked("verifier-lost", `The ticket cannot be written: ${messageOf(error)}`);
  } finally {
    rmSync(draft, { force: true });
  }
}

export async function readTicket(path: string): Promise<Ticket> {
  try {
    return Ticket.parse(JSON.parse(await readText(path)));
  } catch (error) {
    // The parser's own message would quote the file, and with it the key.
    throw new UsageError(`${path} is no ticket: ${error instanceof SyntaxError ? "it is not JSON" : messageOf(error)}`);
  }
}
