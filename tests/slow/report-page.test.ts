import { createPublicKey } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { subjectOf } from "../../dist/tools/report/subject.js";
import { assay, folder, readLines } from "../support/cli.ts";
import { assemble, KEYS, partsOf, verdictOn } from "../support/forge.ts";
import { runHere } from "../support/runs.ts";

const real = await runHere({ only: ["LEGACY-EVENTS-001"] });

test("the report shows the link that the judge found broken, even if that is the sites' witness", async () => {
  const evidence = await assemble(partsOf(real.evidence), (parts) => {
    parts.sites = { visits: "", signed: { sha256: "0".repeat(64) } };
  });
  const verdict = await verdictOn(evidence);
  const { proofs } = await subjectOf({ verdict, evidence }, [createPublicKey(KEYS.owner)]);
  expect(proofs.filter(({ flaw }) => flaw)).toMatchObject([{ name: "sites", flaw: verdict.blockers[0].reason }]);
});

test("a record that is larger than the heap is reported, with a row for each frame", async () => {
  const record = join(real.out, "record.jsonl");
  const entries = readLines(record);
  const frame = entries.find(({ kind }) => kind === "frame");
  const data = { text: "<東".padEnd(20_000, "x") };
  for (let seq = entries.length; seq < entries.length + 5000; seq += 1)
    appendFileSync(record, `${JSON.stringify({ ...frame, seq, data })}\n`);

  const out = join(folder(), "report.html");
  const { status, stderr } = await assay(["report", real.out, "--out", out], {
    env: { NODE_OPTIONS: "--max-old-space-size=64" },
  });
  expect(status, stderr).toBe(0);
  const { rows } = JSON.parse(/id="data">([^<]*)</.exec(readFileSync(out, "utf8"))[1]);
  expect(rows.filter(({ body }) => body.startsWith("<東"))).toHaveLength(5000);
});
