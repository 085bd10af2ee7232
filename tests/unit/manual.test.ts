/** Holds the manual's links, paths and counts against the repository, the contract and the program. */
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { GROUPS } from "../../bin/help.ts";
import contract from "../../contracts/agent-server/index.ts";
import { blocksOf, PAGES, proseOf, ROOT, textOf } from "../support/manual.ts";

const { scenarios } = contract.manifest;
const rules = scenarios.flatMap((scenario) => scenario.rules);
const families = [...new Set(scenarios.map(({ id }) => id.split("-")[0]))];
const commands = Object.values(GROUPS).flatMap(Object.keys);

const exists = (path) => existsSync(join(ROOT, path));
const captured = (text, pattern) => [...text.matchAll(pattern)].map(([, capture]) => capture);
const inBackticks = (page) => captured(proseOf(page), /`([^`\n]+)`/g);

/** Gives `page: item` for each item that `itemsOf` finds and `isRight` refuses. */
function mistakes(itemsOf, isRight) {
  const found = PAGES.flatMap((page) => itemsOf(page).map((item) => ({ page, item })));
  expect(found.length).toBeGreaterThan(0);
  return found.filter(({ page, item }) => !isRight(item, page)).map(({ page, item }) => `${page}: ${item}`);
}

/** As GitHub makes them. */
function anchorsOf(page) {
  const headings = captured(proseOf(page), /^#+ (.+)$/gm);
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

function relativeLinksOf(page) {
  return captured(proseOf(page), /\]\(([^)]+)\)/g).filter((link) => !/^https?:/.test(link));
}

test("each relative link leads to a file, and to a heading that the file has", () => {
  const resolves = (link, page) => {
    const [file, anchor] = link.split("#");
    const target = file === "" ? page : join(dirname(page), file);
    return exists(target) && (anchor === undefined || anchorsOf(target).includes(anchor));
  };
  expect(mistakes(relativeLinksOf, resolves)).toEqual([]);
});

test("the README links to each page", () => {
  const linked = relativeLinksOf("README.md");
  expect(PAGES.filter((page) => page.startsWith("docs/") && !linked.includes(page))).toEqual([]);
});

test("each path of the repository in backticks exists", () => {
  const madeByUserOrBuild = /^(dist|evidence|keys|my-contract|reference|\.github|\.plugin|part-\d)\//;
  const isPath = (text) => /^[a-z.][\w.-]*\/([\w.-]+\/)*([\w.-]+\.\w+)?$/.test(text) || text === ".ci/run";
  const pathsOf = (page) => inBackticks(page).filter((text) => isPath(text) && !madeByUserOrBuild.test(text));
  expect(mistakes(pathsOf, exists)).toEqual([]);
});

test("each scenario and rule that the manual names is in the contract", () => {
  const ids = [...scenarios, ...rules].map(({ id }) => id);
  const pattern = new RegExp(`\\b((?:${families.join("|")})-[A-Z-]+-\\d{3}(?:/[a-z0-9-]+)?)`, "g");
  const idsOf = (page) => captured(textOf(page), pattern);
  expect(mistakes(idsOf, (id) => ids.includes(id))).toEqual([]);
});

test("each count of scenarios, families, rules and commands is true", () => {
  // A real test holds these rows against the release. A race does not show in every run.
  const [steadyFindings] = textOf("docs/findings.md").split("\n## Races");
  const counts = {
    "N scenarios": scenarios.length,
    "N families": families.length,
    "N rules": rules.length,
    "N required rules": rules.filter(({ status }) => status === "required").length,
    "N proposed rules": rules.filter(({ status }) => status === "proposed").length,
    "breaks N proposed rules": captured(steadyFindings, /^\| `([A-Z0-9-]+\/[a-z0-9-]+)`/gm).length,
    "N commands": commands.length,
  };
  const pattern = /\b((?:breaks )?\d+ (?:required |proposed )?(?:scenarios|families|rules|commands|ones))\b/g;
  const countsOf = (page) => captured(proseOf(page), pattern);
  const isTrue = (phrase) => counts[phrase.replace(/\d+/, "N")] === Number(/\d+/.exec(phrase)[0]);
  expect(mistakes(countsOf, isTrue), `The true counts are ${JSON.stringify(counts)}`).toEqual([]);
});

test("the contract's page has a row for each family", () => {
  expect(captured(textOf("docs/contract.md"), /^\| `([A-Z]+)` \|/gm).sort()).toEqual(families.toSorted());
});

test("the README's sample has the promises of today's contract", () => {
  const { text } = blocksOf("README.md").find(({ language }) => language === "text");
  const shown = captured(text, /^(?: {2}✓ .+?| {6}promise) {2,}(.+)$/gm);
  expect(shown.length).toBeGreaterThan(0);
  for (const promise of shown) expect(rules.map((rule) => rule.promise)).toContain(promise);
});

test("no page has npx run assay, since npx would fetch whatever is published under that name", () => {
  expect(PAGES.filter((page) => /npx +(-\S+ +)*assay/.test(textOf(page)))).toEqual([]);
});
