import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { Configuration } from "../../dist/evidence-schema/configuration.js";
import { canonicalJson, sha256 } from "../../dist/evidence-schema/digest.js";
import { readConfiguration } from "../../dist/platform/configuration-file.js";
import { assay, CHECKOUT, folder, write } from "../support/cli.ts";

const read = (content) => readConfiguration(write(join(folder(), "assay.yaml"), content));
const digest = async (content) => sha256(canonicalJson(await read(content)));
const CLEAN = "deadlines:\n  wait: 90\n  start: 5m\nlimits:\n  memory: 2G\n";
const EXAMPLE = readFileSync(join(CHECKOUT, "docs/assay.yaml"), "utf8");

test.each([
  ["comments", `# ours\n${CLEAN.replace("90", "90 # slow")}`],
  ["another key order", "limits: { memory: 2G }\ndeadlines: { start: 5m, wait: 90 }"],
  ["CRLF and a BOM", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
  ["other units", CLEAN.replace("90", "1.5m").replace("2G", '"2048 MiB"')],
  ["a default written out", `${CLEAN}  log: 1M\n`],
  ["a section with nothing in it", `---\n${CLEAN}disk:\n  # run: 1G\n`],
])("%s: the same digest", async (_name, content) => {
  expect(await digest(content)).toBe(await digest(CLEAN));
});

test("a changed value changes the digest, and an empty file or the example is the defaults", async () => {
  expect(await digest(CLEAN.replace("90", "91"))).not.toBe(await digest(CLEAN));
  for (const content of ["", "# nothing\n", EXAMPLE]) expect(await read(content)).toEqual(Configuration.parse({}));
});

test.each(
  [
    [
      CLEAN.replace("2G", "2GG"),
      "assay.yaml:5: limits.memory must be a size above zero, such as 512M or 2G, but it is 2GG",
    ],
    [
      CLEAN.replace("90", "-5"),
      "assay.yaml:2: deadlines.wait must be a time above zero, such as 30s or 5m, but it is -5",
    ],
    [CLEAN.replace("90", "0s"), "assay.yaml:2: deadlines.wait must be a time above zero"],
    [
      CLEAN.replace("90", ""),
      "assay.yaml:2: deadlines.wait must be a time above zero, such as 30s or 5m, but it is empty",
    ],
    [CLEAN.replace("90", ".inf"), "assay.yaml:2: deadlines.wait must be a time"],
    [CLEAN.replace("5m", "2d"), "assay.yaml:3: deadlines.start must be at most 1d"],
    [
      CLEAN.replace("start", "strat"),
      "assay.yaml:3: deadlines.strat is no setting. There are: build, start, wait, lag, run",
    ],
    [`${CLEAN}sandbox:\n`, "assay.yaml:6: sandbox is no setting"],
    [`${CLEAN}__proto__: 1\n`, "assay.yaml:6: __proto__ is no setting"],
    [`${CLEAN}  memory: 3G\n`, "assay.yaml:6: Map keys must be unique"],
    [`${CLEAN}environment:\n  DEBUG:\n`, 'assay.yaml:7: environment.DEBUG must be text; write "" for an empty value'],
    [`${CLEAN}environment:\n  A B: x\n`, "assay.yaml:7: environment.A B is not a variable's name"],
    [
      `${CLEAN}environment:\n  HTTP_PROXY: x\n`,
      "assay.yaml:7: environment.HTTP_PROXY is not a variable's name, or names a proxy",
    ],
    [`${CLEAN}---\ndisk: {}\n`, "assay.yaml:6: Source contains multiple documents"],
    ["limits: 2G\n", "assay.yaml:1: limits must be a map of settings"],
    ["- a\n", "assay.yaml:1: the file must be a map of settings"],
    ["limits:\n\tmemory: 2G\n", "assay.yaml:2: Tabs are not allowed"],
    [Buffer.from(`\ufeff${CLEAN}`, "utf16le"), "not valid for encoding utf-8"],
    ["#".repeat(2 ** 20 + 1), "larger than 1048576 bytes"],
  ].map(([content, message]) => [message, content]),
)("refuses: %s", async (message, content) => {
  await expect(read(content)).rejects.toThrow(message);
});

test("a bad file is refused before any work starts", async () => {
  const cwd = folder();
  write(join(cwd, "assay.yaml"), CLEAN.replace("2G", "2GG"));
  const { status, stderr } = await assay(["run", "--config", "assay.yaml"], { cwd });
  expect([status, readdirSync(cwd)]).toEqual([64, ["assay.yaml"]]);
  expect(stderr).toContain("assay.yaml:5:");
});

test("the JSON Schema tells an editor the same", () => {
  const valid = new Ajv2020().compile(
    JSON.parse(readFileSync(join(CHECKOUT, "dist/schemas/configuration.json"), "utf8")),
  );
  const samples = [
    EXAMPLE,
    CLEAN,
    CLEAN.replace("2G", "2GG"),
    CLEAN.replace("90", "-5"),
    CLEAN.replace("start", "strat"),
  ];
  expect(samples.map((text) => valid(parse(text)))).toEqual([true, true, false, false, false]);
});

test("a variable's value is the text that was typed, also where YAML sees a number or a boolean", async () => {
  const file = write(
    join(folder(), "assay.yaml"),
    "environment:\n  WORKERS: 4\n  DEBUG: True\n  VERSION: 1.10\n  MODE: 0o17",
  );
  expect((await readConfiguration(file)).environment).toEqual({
    WORKERS: "4",
    DEBUG: "True",
    VERSION: "1.10",
    MODE: "0o17",
  });
});
