import { resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "@commander-js/extra-typings";
import { messageOf, UsageError } from "../../evidence-schema/blocked.ts";
import { hostOf } from "../../github/client.ts";
import type { Proposal } from "../../owner/approve.ts";
import { authorityOf } from "../../platform/address.ts";
import { renderReview } from "../../reports/review.ts";
import { painter } from "../../reports/text.ts";
import { BESIDE, readSettings, SETTINGS_FILE, type SettingsFile } from "../../service/api/settings-file.ts";
import { Layout } from "../../tools/setup/layout.ts";
import type { Changes } from "../../tools/setup/settings.ts";
import { setUp } from "../../tools/setup/setup.ts";
import { ask, confirm } from "../ask.ts";
import { CONFIG_FLAG } from "../flags/approval.ts";
import { ONLY_FLAG } from "../flags/contract.ts";
import { type FlagsOf, withFlags } from "../flags/groups.ts";
import { AUTHOR_HELP, authors, RETENTION_FLAGS, SCHEDULE_FLAGS, workers } from "../flags/operation.ts";
import { appId, gitLocation, gitRef, hostPort, nonEmpty, path, safeUrl } from "../flags/values.ts";
import { EXIT, print, warn } from "../output.ts";

const USUAL_REPOSITORY = "OpenHands/software-agent-sdk";

function shape(value: string): SettingsFile["shape"] {
  if (value === "host" || value === "actions") return value;
  throw new InvalidArgumentError("Give host or actions.");
}

function ownerAndName(value: string): string {
  const name = /^(?:https:\/\/[^/]+\/)?([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(value)?.[1];
  if (!name) throw new InvalidArgumentError("Give OWNER/NAME, as on GitHub.");
  return name;
}

const FLAGS = withFlags(
  new Command()
    .option("--out <DIR>", "where the folders go", path, ".")
    .option("--shape <SHAPE>", "host, or actions for a workflow in GitHub Actions", shape)
    .option("--repository <OWNER/NAME>", "the repository of the server under test", ownerAndName)
    .option("--branch <NAME>", "the branch that is tested (default: main)", gitRef)
    .option("--git <URL_OR_PATH>", "where git fetches that repository (default: from GitHub)", gitLocation)
    .option("--url <URL>", "for a host: the HTTPS address of the service", safeUrl)
    .option("--listen <HOST:PORT>", "for a host: where the service listens (default: 127.0.0.1:8900)", hostPort)
    .option("--workflow-repository <OWNER/NAME>", "for actions: a new repository (default: NAME-assay)", ownerAndName)
    .option("--workers <N>", "how many runs go on at once (default: 1, and for actions 10)", workers)
    .option("--gate", "test pull requests too, as at first")
    .option("--no-gate", "make only the daily run")
    .option("--author <WHO>", AUTHOR_HELP, authors)
    .option("--yes", "ask nothing, and sign the first approval"),
  ONLY_FLAG,
  CONFIG_FLAG,
  new Command()
    .option("--bundle <FILE>", "the contract, from `assay pack` (default: the built-in one)", path)
    .option("--qualification <FILE>", "from `assay qualify`, which spares running that here", path)
    .optionsGroup("GitHub (each can follow in a second set-up):")
    .option("--github-api <URL>", "for GitHub Enterprise", safeUrl)
    .addOption(
      new Option("--app-code <CODE>", "from GitHub, once create-app.html has made the App")
        .argParser(nonEmpty)
        .conflicts(["appId", "appKey"]),
    )
    .option("--app-id <NUMBER>", "an App that you have made yourself", appId)
    .option("--app-key <FILE>", "that App's private key", path)
    .option("--github-token <FILE>", "the file with a token that reads pull requests and contents", path)
    .option("--webhook <FILE>", "the file with the URL that gets the notices, as for Slack", path),
  SCHEDULE_FLAGS,
  RETENTION_FLAGS,
);
type Flags = FlagsOf<typeof FLAGS>;

/** Asks again after an answer that cannot be used. An empty answer stands for `usual`. */
async function answerTo<T>(question: string, usual: string, parse: (answer: string) => T): Promise<T> {
  for (;;) {
    const answer = await ask(`${question} [${usual}]`);
    if (answer === undefined)
      throw new UsageError("The input ended before each question had its answer. Give flags and --yes.");
    try {
      return parse(answer || usual);
    } catch (error) {
      warn(messageOf(error));
    }
  }
}

async function withAnswers(flags: Flags, earlier: SettingsFile | undefined): Promise<Flags> {
  if (flags.yes) return { ...flags, repository: flags.repository ?? USUAL_REPOSITORY };
  const chosen =
    flags.shape ??
    earlier?.shape ??
    (await answerTo("Run on a host of your own, or in GitHub Actions? (host, actions)", "host", shape));
  const repository =
    flags.repository ?? (await answerTo("Which repository has the server?", USUAL_REPOSITORY, ownerAndName));
  const asksAddress = chosen === "host" && !flags.url && !flags.listen && !earlier;
  const url = asksAddress
    ? await answerTo("At which address will the service be?", "http://127.0.0.1:8900", safeUrl)
    : flags.url;
  const asksScenarios = !flags.only && !flags.bundle && !flags.qualification;
  const only = asksScenarios
    ? [await answerTo("Which scenarios count at first? (such as WS,SECRET)", "*", nonEmpty)]
    : flags.only;
  return { ...flags, shape: chosen, repository, url, only };
}

function inDays(seconds: number | undefined): string | undefined {
  if (seconds === undefined) return undefined;
  return seconds % 86_400 === 0 ? `${seconds / 86_400}d` : `${seconds}s`;
}

/** Only a first set-up has a `repository` from which other settings follow. */
function changesIn(flags: Flags, repository: string | undefined, earlier: SettingsFile | undefined): Changes {
  const host = hostOf(flags.githubApi ?? earlier?.github.api ?? "https://api.github.com");
  const isWorkflow = (flags.shape ?? earlier?.shape) === "actions";
  const plainUrl = flags.url?.startsWith("http:") ? new URL(flags.url) : undefined;
  const listen = flags.listen ? authorityOf(flags.listen) : plainUrl && `${plainUrl.hostname}:${plainUrl.port || 80}`;
  const isBehindProxy = earlier?.url?.startsWith("https:");
  return {
    shape: flags.shape,
    git: flags.git ?? (repository && `https://${host}/${repository}`),
    branch: flags.branch,
    url: flags.url ?? (listen && !isBehindProxy ? `http://${listen}` : undefined),
    listen,
    workers: flags.workers,
    gate: flags.gate,
    authors: flags.author,
    "daily.time": flags.dailyAt?.padStart(5, "0"),
    "daily.zone": flags.timeZone,
    "retention.age": inDays(flags.keepFor),
    "retention.size": flags.keepSize && `${flags.keepSize / 2 ** 30}G`,
    "retention.builds": flags.keepBuilds,
    "github.api": flags.githubApi,
    "github.appId": flags.appId,
    "github.workflowRepository":
      flags.workflowRepository ?? (isWorkflow && repository ? `${repository}-assay` : undefined),
  };
}

async function setUpBy(given: Flags): Promise<void> {
  if (Boolean(given.appId) !== Boolean(given.appKey)) throw new UsageError("--app-id and --app-key go together.");
  const layout = new Layout(resolve(given.out));
  const earlier = layout.has("owner", SETTINGS_FILE)
    ? await readSettings(layout.path("owner", SETTINGS_FILE))
    : undefined;
  if (earlier && given.shape && given.shape !== earlier.shape) {
    throw new UsageError(`${layout.root} is set up as the shape ${earlier.shape}. Give another folder as --out.`);
  }
  const isFirst = !layout.has("owner", BESIDE.approval);
  const flags = isFirst ? await withAnswers(given, earlier) : given;
  const agreesTo = async ({ review, approval }: Proposal): Promise<boolean> => {
    process.stdout.write(renderReview(review, painter(process.stdout)));
    return flags.yes ?? confirm(`Sign approval ${approval.version} for ${approval.repository}?`);
  };
  const changes = changesIn(flags, isFirst ? flags.repository : undefined, earlier);
  const steps = await setUp({ layout, changes, terms: flags, secrets: flags }, { say: warn, agreesTo });
  if (!steps) {
    print("", "Nothing was signed. Run `assay setup` again to go on.");
    process.exitCode = EXIT.blocked;
    return;
  }
  const lines = steps.flatMap(([sentence, ...commands], index) => [
    `${index + 1}. ${sentence}`,
    ...commands.map((each) => `     ${each}`),
  ]);
  print("", `The set-up is in ${layout.root}. Left to do by hand:`, "", ...lines);
}

export function define(command: Command): void {
  withFlags(command, FLAGS)
    .addHelpText(
      "after",
      "\nRun it again in the same folder to change a setting or add a secret. It writes over no key.",
    )
    .action(setUpBy);
}
