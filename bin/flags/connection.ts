/** The flags that name a controller's service, and a GitHub App. */
import { createPrivateKey } from "node:crypto";
import { type Command, InvalidArgumentError, type Option } from "commander";
import { Blocked, messageOf, UsageError } from "../../evidence-schema/blocked.ts";
import type { App } from "../../github/client.ts";
import { readText, readToken } from "../../platform/inputs.ts";
import { home } from "../../platform/places.ts";
import { ServiceClient } from "../../service/api/client.ts";
import { LocalRecords } from "../../tools/runs/local-records.ts";
import { gitRef, nonEmpty, safeUrl } from "./values.ts";

export interface ControllerOptions {
  readonly controller?: string;
  readonly token?: string;
}

export function controllerOptions(command: Command, kind: string): Command {
  const flag = (flags: string, text: string, parse: (value: string) => string, variable: string): Command =>
    command.addOption(command.createOption(flags, text).argParser(parse).env(variable));
  flag("--controller <URL>", "the address of `assay serve`", safeUrl, "ASSAY_CONTROLLER");
  return flag("--token <FILE>", `the file with its ${kind} token`, nonEmpty, "ASSAY_TOKEN_FILE");
}

export async function serviceOf({ controller, token }: ControllerOptions): Promise<ServiceClient> {
  if (!controller || !token) throw new UsageError("Give --controller URL and --token FILE.");
  return new ServiceClient(controller, await readToken(token));
}

/** With no service named, it is the controller of this machine. */
export async function recordsOf(options: ControllerOptions): Promise<ServiceClient | LocalRecords> {
  return options.controller || options.token ? serviceOf(options) : new LocalRecords(home());
}

export interface AppOptions {
  readonly appId?: number;
  readonly appKey?: string;
  readonly githubApi: string;
  readonly branch: string;
}

export function appId(value: string): number {
  if (!/^[1-9]\d{0,14}$/.test(value))
    throw new InvalidArgumentError("Give the App ID, a number. It is not the client ID.");
  return Number(value);
}

export function appOptions(command: Command): Command {
  return command
    .optionsGroup("GitHub:")
    .option("--app-id <NUMBER>", "the publisher's GitHub App", appId)
    .option("--app-key <FILE>", "that App's private key", nonEmpty)
    .option(
      "--branch <NAME>",
      "the branch that is followed; its head gets the check of a day that is missed",
      gitRef,
      "main",
    )
    .addOption(githubApiOption(command));
}

export function githubApiOption(command: Command): Option {
  const option = command.createOption("--github-api <URL>", "for GitHub Enterprise");
  return option.argParser(safeUrl).default("https://api.github.com");
}

export async function appOf({ appId: id, appKey, githubApi: api }: AppOptions): Promise<App | undefined> {
  if (!id !== !appKey) throw new UsageError("--app-id and --app-key go together.");
  if (!id || !appKey) return undefined;
  try {
    const key = createPrivateKey(await readText(appKey));
    if (key.asymmetricKeyType !== "rsa") throw new Error(`it is an ${key.asymmetricKeyType} key, not RSA`);
    return { api, id, key };
  } catch (error) {
    throw new Blocked("github-failed", `${appKey} cannot be used as the App's key: ${messageOf(error)}`);
  }
}
