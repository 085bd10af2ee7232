/** The flags that name the service and a GitHub App, and those with which assay itself listens. */
import { Command, Option } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { isSafeForKeys } from "../../evidence-schema/ticket.ts";
import type { App } from "../../github/client.ts";
import { readAppKey } from "../../github/credentials.ts";
import { authorityOf, type HostPort } from "../../platform/address.ts";
import { readToken } from "../../platform/inputs.ts";
import { home } from "../../platform/places.ts";
import { ServiceClient } from "../../service/api/client.ts";
import { LocalRecords } from "../../tools/runs/local-records.ts";
import { type FlagsOf, withFlags } from "./groups.ts";
import { appId, gitRef, path, safeUrl } from "./values.ts";

export const DEPLOYMENT_FILE = "deployment.json";

export const SETTINGS_FLAG = new Command().addOption(
  new Option("--settings <FILE>", "settings.yaml from `assay setup`; it and the files beside it stand for other flags")
    .argParser(path)
    .env("ASSAY_SETTINGS"),
);

export const SERVICE_FLAGS = withFlags(new Command(), SETTINGS_FLAG)
  .optionsGroup("The service:")
  .addOption(
    new Option("--controller <URL>", "the address of `assay serve`").argParser(safeUrl).env("ASSAY_CONTROLLER"),
  )
  .addOption(
    new Option("--token <FILE>", "the file with its operator token; `publish` and `readiness` take the publisher's")
      .argParser(path)
      .env("ASSAY_TOKEN_FILE"),
  );
export type ServiceFlags = FlagsOf<typeof SERVICE_FLAGS>;

export async function serviceOf({ controller, token }: ServiceFlags): Promise<ServiceClient> {
  if (!controller || !token) throw new UsageError("Give --settings FILE, or --controller URL and --token FILE.");
  return new ServiceClient(controller, await readToken(token));
}

/** With no service named, the records are those of this machine. */
export async function recordsOf(flags: ServiceFlags): Promise<ServiceClient | LocalRecords> {
  const namesService = flags.controller !== undefined || flags.token !== undefined;
  return namesService ? serviceOf(flags) : new LocalRecords(home());
}

export const GITHUB_API_FLAG = new Command()
  .optionsGroup("GitHub:")
  .option("--github-api <URL>", "for GitHub Enterprise", safeUrl, "https://api.github.com");

export const APP_FLAGS = withFlags(new Command(), GITHUB_API_FLAG)
  .optionsGroup("GitHub:")
  .option("--app-id <NUMBER>", "the GitHub App that posts the checks", appId)
  .option("--app-key <FILE>", "that App's private key", path)
  .option("--branch <NAME>", "the followed branch; its head gets the check of a missed day", gitRef, "main");

export async function appOf({
  appId: id,
  appKey,
  githubApi: api,
}: FlagsOf<typeof APP_FLAGS>): Promise<App | undefined> {
  if (id === undefined && appKey === undefined) return undefined;
  if (id === undefined || appKey === undefined) throw new UsageError("--app-id and --app-key go together.");
  return { api, id, key: await readAppKey(appKey) };
}

/** Holds `--listen` and `--public-url` against each other. */
export function checkPublicAddress(listen: HostPort, url: string | undefined): void {
  if (url && listen.port === 0) throw new UsageError("--public-url needs --listen, with the port to which it leads.");
  if (!isSafeForKeys(url ?? `http://${authorityOf(listen)}`))
    throw new UsageError("Plain HTTP is for loopback only. Put an HTTPS proxy in front, and give it as --public-url.");
}
