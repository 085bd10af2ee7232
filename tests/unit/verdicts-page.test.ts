import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ADVICE } from "../../evidence-schema/blocked.ts";
import { MAX_KILL_GAP_MS } from "../../evidence-schema/record.ts";
import { BLAME, NOTICE_MS } from "../../judge/blame.ts";

const page = readFileSync(new URL("../../docs/verdicts.md", import.meta.url), "utf8");
const section = (title) => page.split("\n## ").find((text) => text.startsWith(title));
const codesIn = (text) => [...text.matchAll(/`([a-z-]+)`/g)].map(([, code]) => code);

test("the page's table of blame is the judge's", () => {
  const rows = [...section("What each code can explain").matchAll(/^\| (.+) \| (.+) \| (fail|blocked) \|$/gm)];
  const rowOf = (code) => rows.find(([, codes]) => codesIn(codes).includes(code)) ?? rows.at(-1);
  for (const [code, { explains, withFailure }] of Object.entries(BLAME))
    expect([code, ...rowOf(code).slice(2)]).toEqual([code, explains, withFailure]);
});

test("the page lists each blocked code once", () => {
  expect(codesIn(section("Blocked codes")).sort()).toEqual(Object.keys(ADVICE).sort());
});

test("the page has the judge's bounds", () => {
  expect(page).toContain(`over ${MAX_KILL_GAP_MS} ms after`);
  expect(page).toContain(`the ${NOTICE_MS / 1000} s before`);
});
