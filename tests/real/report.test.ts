import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { assay, folder, readLines, rules, write } from "../support/cli.ts";

const RULE = "WS-RESTART-001/live-order";
const HOSTILE = '</script><img src=x onerror="window.owned=1"><!-- ]]> ``` \u001b[2J\u202e\uffff';
let [browser, cwd, verdict] = [];

beforeAll(async () => {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath });
  cwd = folder();
  const flags = [
    "--quick",
    "--fault",
    "live-reordered",
    "--only",
    "WS-RE*",
    "--require",
    RULE,
    "--out",
    "red",
    "--json",
  ];
  ({ json: verdict } = await assay(["run", ...flags], { cwd }));
});
afterAll(() => browser.close());

async function open(evidence, options) {
  const out = join(folder(), "report.html");
  expect((await assay(["report", evidence, "--out", out], { cwd })).status).toBe(0);
  const page = await browser.newPage(options);
  const troubles = [];
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("console", (message) => troubles.push(message.text()));
  page.on("request", (request) => request.url().endsWith("report.html") || troubles.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(troubles).toEqual([]);
  });
  await page.goto(pathToFileURL(out).href);
  return page;
}
const chosen = (page) => page.locator('[role=option][aria-selected="true"]').getAttribute("id");

test("by keyboard alone, a failing rule leads to expected beside found, and to each of its entries", async () => {
  const page = await open("red");
  expect(await page.locator("h1").textContent()).toMatch(/^fail 1 of \d+ required rules failed/);
  expect(await page.locator(".proofs b").allTextContents()).toEqual(["✓ approval", "✓ binding", "✓ witness", "✓ seal"]);
  const { expected, found, entries } = rules(verdict).find(({ id }) => id === RULE);
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  await page.locator(".rows:focus").waitFor();
  expect(await page.locator(".comparison pre").allTextContents()).toEqual([expected, found]);
  for (const seq of entries) {
    expect(await chosen(page)).toBe(`entry-${seq}`);
    await page.keyboard.press("n");
  }
  expect((await page.locator(".columns b").allTextContents()).join()).toMatch(/^REST,ws .+,ws .+,provider,controller$/);

  await page.keyboard.type("/server killed");
  await page.keyboard.press("Enter");
  expect(await page.locator("[role=option]").allTextContents()).toEqual([expect.stringContaining("SIGKILL")]);
  expect(await page.locator(".row.restart").count()).toBe(1);
});

test("it is light or dark, as the reader's system is", async () => {
  for (const [colorScheme, paper] of [
    ["light", "rgb(255, 255, 255)"],
    ["dark", "rgb(20, 23, 28)"],
  ]) {
    const page = await open("red", { colorScheme });
    expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe(paper);
  }
});

test("what a candidate says stays text, in every format", async () => {
  const server = write(
    join(cwd, "hostile.cjs"),
    `const text = ${JSON.stringify(HOSTILE)}; console.log(text);
    require("http").createServer((q, r) => r.writeHead(q.url === "/ready" ? 200 : 500).end(text)).listen(process.env.PORT);`,
  );
  const { stdout } = await assay(
    ["run", "--command", `node ${server}`, "--only", "WS-REPLAY-001", "--out", "hostile"],
    { cwd },
  );
  const shown = '</script><img src=x onerror="window.owned=1"><!-- ]]> ``` \\u001b[2J\\u202e';
  expect(stdout).toContain(shown);

  const page = await open("hostile");
  for (const part of [".comparison", ".detail", ".rows", ".log"])
    expect(await page.locator(part).textContent()).toContain(shown);
  expect([await page.locator("img").count(), await page.evaluate(() => window.owned)]).toEqual([0, undefined]);

  for (const name of ["junit.xml", "summary.md"]) await assay(["report", "hostile", "--out", name], { cwd });
  const parsed = (xml) =>
    new DOMParser().parseFromString(xml, "text/xml").querySelector("parsererror, failure").textContent;
  expect(await page.evaluate(parsed, readFileSync(join(cwd, "junit.xml"), "utf8"))).toContain(shown);
  const lines = readFileSync(join(cwd, "summary.md"), "utf8").split("\n");
  // Both `completes` and `no-server-error` fail.
  const found = expect.stringMatching(/^found /);
  expect(lines.filter((line) => line.includes("<img"))).toEqual([found, found]);
});

test("of 100,000 entries only those in view are drawn, and any can be found; a record that was changed shows in the chain", async () => {
  cpSync(join(cwd, "red"), join(cwd, "long"), { recursive: true });
  const record = readLines(join(cwd, "long/record.jsonl"));
  const frame = record.find(({ kind, scenario }) => kind === "frame" && scenario === "WS-RESTART-001");
  const more = Array.from({ length: 100_000 }, (_, n) => {
    const data = { text: JSON.stringify({ word: `number-${n}.`, filling: "x".repeat(360) }) };
    return `${JSON.stringify({ ...frame, seq: record.length + n, data })}\n`;
  });
  appendFileSync(join(cwd, "long/record.jsonl"), more.join(""));

  const page = await open("long");
  expect(await page.locator(".proofs li").last().textContent()).toMatch(/^\? sealrecord.jsonl is not the file/);
  await page.locator(".rows").press("End");
  expect(await chosen(page)).toBe(`entry-${record.length + 99_999}`);
  expect(await page.locator("[role=option]").count()).toBeLessThan(100);
  await page.getByRole("searchbox").fill("number-54321.");
  expect(await chosen(page)).toBe(`entry-${record.length + 54_321}`);
});
