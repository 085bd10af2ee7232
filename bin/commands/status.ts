import { Command } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { didYouMean } from "../../evidence-schema/suggestions.ts";
import { readApproval, readTrust } from "../../platform/inputs.ts";
import { headline, rulesSection, sectionLines, sectionsOf } from "../../reports/overview.ts";
import { Calendar } from "../../service/api/calendar.ts";
import { ServiceClient } from "../../service/api/client.ts";
import type { Overview } from "../../service/api/overview.ts";
import { overviewOfFolder } from "../../tools/status/overview.ts";
import { recordsOf, SERVICE_FLAGS } from "../flags/connection.ts";
import { type FlagsOf, withFlags } from "../flags/groups.ts";
import { RETENTION_FLAGS, retentionOf, SCHEDULE_FLAGS, scheduleOf } from "../flags/operation.ts";
import { nonEmpty, path, paths } from "../flags/values.ts";
import { EXIT, print, printJson } from "../output.ts";

const FLAGS = withFlags(
  new Command()
    .option("--rule <ID>", "show only the history of the rules whose id begins so, such as WS-REPLAY-001", nonEmpty)
    .option("--all", "list every pull request, and every rule that has failed")
    .option("--json", "print one JSON object")
    .option("--approval <FILE>", "with no service: the current approval", path)
    .option("--trust <OWNER_KEY>", "the owner's public key, for --approval (repeatable)", paths),
  SERVICE_FLAGS,
  SCHEDULE_FLAGS,
  RETENTION_FLAGS,
);
type Flags = FlagsOf<typeof FLAGS>;

async function overviewFor(flags: Flags): Promise<Overview> {
  const records = await recordsOf(flags);
  if (records instanceof ServiceClient) return records.overview();
  if (flags.approval && !flags.trust) throw new UsageError("--approval needs --trust.");
  const approval = flags.approval ? await readApproval(flags.approval, await readTrust(flags.trust ?? [])) : undefined;
  return overviewOfFolder(records, approval, {
    calendar: new Calendar(scheduleOf(flags)),
    retention: retentionOf(flags) ?? null,
  });
}

function rulesNamed(start: string, { rules }: Overview): Overview["rules"] {
  const named = rules.filter(({ id }) => id.toLowerCase().startsWith(start.toLowerCase()));
  if (named.length > 0) return named;
  throw new UsageError(
    `The approval has no rule ${start}. ${didYouMean(
      start,
      rules.map(({ id }) => id),
    )}`,
  );
}

async function show(flags: Flags): Promise<void> {
  const overview = await overviewFor(flags);
  const rules = flags.rule ? rulesNamed(flags.rule, overview) : undefined;
  if (overview.troubles.length > 0) process.exitCode = EXIT.blocked;
  if (flags.json) return printJson({ ...overview, rules: rules ?? overview.rules });
  const troubles = overview.troubles.flatMap(({ reason, advice }) => [`✗ ${reason}`, `    What to do: ${advice}`]);
  const sections = rules ? [rulesSection(rules)] : sectionsOf(overview, flags.all ?? false);
  print(headline(overview), ...troubles, ...sections.flatMap(sectionLines));
}

export function define(command: Command): void {
  withFlags(command, FLAGS)
    .addHelpText(
      "after",
      "\nIt exits with 2 if something needs attention. A service goes by its own time and retention.",
    )
    .action(show);
}
