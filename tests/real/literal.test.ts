import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { literal } from "../../dist/tools/repro/literal.js";

test("Python reads any text of a candidate's back as that text, and runs none of it", () => {
  const hostile = [
    '"""; import os #',
    "\\",
    '\\"',
    "\r\n",
    "\u2028\u202e\0",
    "\ud83e",
    "🧪".repeat(500),
    "{x!r}",
    `a${"ab\n".repeat(300)}z`,
  ];
  const values = [...hostile, ...fc.sample(fc.jsonValue({ stringUnit: "binary" }), { seed: 1, numRuns: 300 })];
  const program = `import json\nprint(json.dumps(${literal(values)}))`;
  const printed = execFileSync("python3", ["-I", "-"], { input: program, encoding: "utf8" });
  expect(JSON.parse(printed)).toEqual(JSON.parse(JSON.stringify(values)));
});
