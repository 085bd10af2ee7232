import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readSettings } from "../../dist/service/api/settings-file.js";
import { assay, CHECKOUT, folder, write } from "../support/cli.ts";

const TEMPLATE = join(CHECKOUT, "automation/settings.yaml");
const edited = (from, to) => write(join(folder(), "settings.yaml"), readFileSync(TEMPLATE, "utf8").replace(from, to));

test.for([
  ["a byte order mark", /^/, "\ufeff"],
  ["Windows' line ends", /\n/g, "\r\n"],
  ["a number in quotes", "workers: 1", 'workers: "1"'],
  ["a time with no quotes", '"09:00"', "09:00"],
  ["another spelling of a size", "50G", "50 GB"],
])("settings with %s are the same", async ([, from, to]) => {
  expect(await readSettings(edited(from, to))).toEqual(await readSettings(TEMPLATE));
});

test.for([
  ["age: 30d", "age: 30", /:\d+: retention.age must be a time with its unit/],
  ["workers: 1", "worker: 1", /worker is no setting/],
  ["workers: 1", "workers: many", /workers must be a whole number/],
  ["Europe/Stockholm", "Stockholm", /daily.zone must be a time zone/],
  ["url: http://127.0.0.1", "url: http://assay.test", /url must begin with https/],
])("%s as %s is refused with its cause", async ([from, to, cause]) => {
  await expect(readSettings(edited(from, to))).rejects.toThrow(cause);
});

test("the settings stand for flags, and a flag outranks them", async () => {
  const env = { ASSAY_SETTINGS: edited(/^url: .*/m, "") };
  const { json } = await assay(["status", "--json", "--daily-at", "7:15"], { env });
  expect([json.schedule, json.retention]).toEqual([
    { time: "07:15", zone: "Europe/Stockholm" },
    { seconds: 30 * 86_400, bytes: 50 * 2 ** 30 },
  ]);
});
