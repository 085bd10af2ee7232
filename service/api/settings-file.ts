/** The one file of settings of a deployment. Each machine has the same copy, beside the files and keys that it holds. */
import { dirname, join, resolve } from "node:path";
import * as z from "zod";
import { type Amount, sizeUpTo, timeUpTo } from "../../evidence-schema/amounts.ts";
import { isSafeForKeys } from "../../evidence-schema/ticket.ts";
import { TimeOfDay, TimeZone, USUAL_SCHEDULE } from "./calendar.ts";
import { GitRef } from "./formats.ts";

export const SETTINGS_FILE = "settings.yaml";
export const MAX_WORKERS = 64;

export const Author = z
  .string()
  .regex(
    /^([\w-]{1,64}(\[bot\])?|@collaborators|@everyone)$/,
    "must be a login with no @, or @collaborators, or @everyone",
  );

const Url = z
  .url({ protocol: /^https?$/, error: "must be a URL such as https://assay.example.org", abort: true })
  .refine(isSafeForKeys, "must begin with https://, since plain HTTP is for loopback only");

/** A bare number is refused, since its writer may mean days or gigabytes by it. */
function withUnit(amount: Amount, unit: RegExp, error: string): z.ZodType<number> {
  return z.custom<number | string>((value) => typeof value === "string" && unit.test(value), error).pipe(amount);
}

const Period = withUnit(timeUpTo("3650d"), /[a-z]/, "must be a time with its unit, such as 5m or 30d");
export const Size = withUnit(sizeUpTo("1024T"), /[KMGT]/i, "must be a size with its unit, such as 50G");

/** The number may stand in quotes. */
function wholeNumber(max: number): z.ZodType<number> {
  const error = `must be a whole number from 1 to ${max}`;
  const unquoted = (value: unknown): unknown => (typeof value === "string" ? Number(value) : value);
  return z.preprocess(unquoted, z.int({ error }).min(1, error).max(max, error));
}

export const SettingsFile = z.strictObject({
  format: z.literal("assay.settings/1").default("assay.settings/1"),
  shape: z.enum(["host", "actions"], "must be host or actions").default("host"),
  git: z.string({ error: "must be the URL or the path of the server's repository" }).min(1),
  branch: GitRef.default("main"),
  url: Url.optional(),
  listen: z
    .string()
    .regex(/^.+:\d{1,5}$/, "must be HOST:PORT, such as 127.0.0.1:8900")
    .optional(),
  workers: wholeNumber(MAX_WORKERS).optional(),
  verifyHere: z.boolean({ error: "must be true or false" }).default(true),
  poll: Period.optional(),
  daily: z
    .strictObject({
      time: TimeOfDay.default(USUAL_SCHEDULE.time),
      zone: TimeZone.default(USUAL_SCHEDULE.zone),
      grace: Period.optional(),
    })
    .prefault({}),
  gate: z.boolean({ error: "must be true or false" }).default(false),
  authors: z.array(Author, "must be a list, such as ['@collaborators']").optional(),
  github: z
    .strictObject({
      api: Url.default("https://api.github.com"),
      appId: wholeNumber(1e15).optional(),
      workflowRepository: z
        .string()
        .regex(/^[\w.-]+\/[\w.-]+$/, "must be OWNER/NAME")
        .optional(),
    })
    .prefault({}),
  retention: z
    .strictObject({ age: Period.optional(), size: Size.optional(), builds: wholeNumber(1000).optional() })
    .prefault({}),
});
export type SettingsFile = z.infer<typeof SettingsFile>;

/** The files that lie beside the settings, on the machines that hold them. */
export const BESIDE = {
  approval: "approval.json",
  bundle: "bundle.json",
  keys: "keys",
  trust: "keys/owner.pub.pem",
  appKey: "keys/app.pem",
  githubToken: "keys/github.token",
  webhook: "keys/webhook",
} as const;

export function beside(settingsFile: string, name: string): string {
  return join(dirname(resolve(settingsFile)), name);
}

/** The YAML parser is loaded only when there is a file. */
export async function readSettings(path: string): Promise<SettingsFile> {
  const { readYaml } = await import("../../platform/yaml-file.ts");
  return readYaml(path, SettingsFile);
}
