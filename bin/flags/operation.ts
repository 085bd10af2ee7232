/** The flags of unattended operation: the daily run's time, the retention, and the gate. */
import { Command, InvalidArgumentError } from "@commander-js/extra-typings";
import type * as z from "zod";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { readGitHubToken } from "../../github/credentials.ts";
import { type Schedule, TimeOfDay, TimeZone, USUAL_SCHEDULE } from "../../service/api/calendar.ts";
import { Author, MAX_WORKERS, Size } from "../../service/api/settings-file.ts";
import type { GateRequest } from "../../service/gate.ts";
import type { Retention } from "../../tools/retention/prune.ts";
import { GITHUB_API_FLAG } from "./connection.ts";
import { type FlagsOf, withFlags } from "./groups.ts";
import { path, period, positive } from "./values.ts";

function parsedBy<T>(schema: z.ZodType<T>): (value: string) => T {
  return (value) => {
    const parsed = schema.safeParse(value);
    if (!parsed.success) throw new InvalidArgumentError(`It ${parsed.error.issues[0]?.message}.`);
    return parsed.data;
  };
}

export const SCHEDULE_FLAGS = new Command()
  .optionsGroup("The daily run:")
  .option("--daily-at <HH:MM>", `its time (default: ${USUAL_SCHEDULE.time})`, parsedBy(TimeOfDay))
  .option("--time-zone <ZONE>", `the zone of that time (default: ${USUAL_SCHEDULE.zone})`, parsedBy(TimeZone));

export function scheduleOf({ dailyAt, timeZone }: FlagsOf<typeof SCHEDULE_FLAGS>, usual = USUAL_SCHEDULE): Schedule {
  return { time: dailyAt?.padStart(5, "0") ?? usual.time, zone: timeZone ?? usual.zone };
}

/** Enough for the released clients, and the last few candidates. */
export const USUAL_BUILDS = 8;

export const RETENTION_FLAGS = new Command()
  .optionsGroup("Retention:")
  .option("--keep-for <TIME>", "prune the evidence, reports and storage of older runs, as with 30d", period)
  .option(
    "--keep-size <SIZE>",
    "prune the oldest runs to keep the state folder within this, as with 50G",
    parsedBy(Size),
  )
  .option("--keep-builds <N>", `how many builds stay (default: ${USUAL_BUILDS})`, positive);

/** Undefined while the retention is off. */
export function retentionOf({
  keepFor: seconds,
  keepSize: bytes,
}: FlagsOf<typeof RETENTION_FLAGS>): Retention | undefined {
  return seconds === undefined && bytes === undefined ? undefined : { seconds, bytes };
}

export function workers(value: string): number {
  if (positive(value) > MAX_WORKERS) throw new InvalidArgumentError(`Give at most ${MAX_WORKERS}.`);
  return Number(value);
}

export function authors(value: string, others: string[] = []): string[] {
  if (!Author.safeParse(value).success)
    throw new InvalidArgumentError("Give one login with no @, or @collaborators, or @everyone.");
  return [...others, value.toLowerCase()];
}

export const AUTHOR_HELP = "whose changes run unasked: a login, @collaborators (default) or @everyone (repeatable)";

export const GATE_FLAGS = withFlags(new Command(), GITHUB_API_FLAG)
  .optionsGroup("GitHub:")
  .option("--gate", "test the pull requests into the followed branch, and its merge queue")
  .option("--github-token <FILE>", "the file with a token that reads pull requests and contents", path)
  .option("--author <WHO>", AUTHOR_HELP, authors);

export async function gateOf(flags: FlagsOf<typeof GATE_FLAGS>): Promise<GateRequest | undefined> {
  const { gate, author, githubToken, githubApi: api } = flags;
  if (!gate && (author || githubToken)) throw new UsageError("--author and --github-token are for --gate.");
  if (!gate) return undefined;
  if (!githubToken) {
    throw new UsageError(
      "--gate needs --github-token, or keys/github.token beside the settings, to read the pull requests.",
    );
  }
  return { identity: { api, token: await readGitHubToken(githubToken) }, authors: author ?? ["@collaborators"] };
}
