/** `--settings FILE` stands for flags. A flag that the user gives, or its variable, outranks the file. */
import { existsSync } from "node:fs";
import type { CommandUnknownOpts, Option } from "@commander-js/extra-typings";
import { tokenFile } from "../../platform/inputs.ts";
import { BESIDE, beside, readSettings, type SettingsFile } from "../../service/api/settings-file.ts";

/** By flag. True is a flag with no value. */
type Values = Record<string, string | number | boolean | readonly string[] | undefined>;

function valuesOf(settings: SettingsFile, file: string, command: string): Values {
  const { git, branch, url, listen, workers, verifyHere, poll, daily, gate, authors, github, retention } = settings;
  const ifPresent = (name: string): string | undefined =>
    existsSync(beside(file, name)) ? beside(file, name) : undefined;
  const inSeconds = (seconds: number | undefined): string | undefined => (seconds ? `${seconds}s` : undefined);
  const isPath = !/^[^/]*:/.test(git) && !/^[/~]/.test(git);
  const isPublisher = command === "publish";
  const tokens = (isPublisher ? ["publisher"] : ["operator", "publisher"]).map((kind) => tokenFile(BESIDE.keys, kind));
  const appKey = ifPresent(BESIDE.appKey);
  return {
    "--git": isPath ? beside(file, git) : git,
    "--follow": isPublisher ? undefined : branch,
    "--branch": branch === "latest-release" ? undefined : branch,
    "--controller": url,
    "--token": url && tokens.map(ifPresent).find(Boolean),
    "--public-url": url?.startsWith("https:") ? url : undefined,
    "--listen": listen,
    "--workers": workers,
    "--verify-here": verifyHere,
    "--poll": inSeconds(poll),
    "--daily-at": daily.time,
    "--time-zone": daily.zone,
    "--grace": inSeconds(daily.grace),
    "--gate": gate,
    "--author": gate ? authors : undefined,
    "--github-token": gate ? ifPresent(BESIDE.githubToken) : undefined,
    "--github-api": github.api,
    "--app-id": isPublisher && !appKey ? undefined : github.appId,
    "--app-key": appKey,
    "--keep-for": inSeconds(retention.age),
    "--keep-size": retention.size && `${retention.size / 1024}K`,
    "--keep-builds": retention.builds,
    "--approval": ifPresent(BESIDE.approval),
    "--bundle": ifPresent(BESIDE.bundle),
    "--trust": ifPresent(BESIDE.trust),
    "--keys": beside(file, BESIDE.keys),
    "--webhook": ifPresent(BESIDE.webhook),
  };
}

function wordsOf(flag: string, value: Values[string]): string[] {
  if (value === undefined || value === false) return [];
  return value === true ? [flag] : [value].flat().map((each) => `${flag}=${each}`);
}

/** The words to put before `args`. `file` is the value of `--settings`. */
export async function flagsFrom(file: string, command: CommandUnknownOpts, args: readonly string[]): Promise<string[]> {
  const values = valuesOf(await readSettings(file), file, command.name());
  const isGiven = ({ long, envVar }: Option): boolean =>
    args.some((word) => word === long || word.startsWith(`${long}=`)) || Boolean(envVar && process.env[envVar]);
  const open = command.options.filter((option) => !isGiven(option));
  return open.flatMap(({ long = "" }) => wordsOf(long, values[long]));
}
