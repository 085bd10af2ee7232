/** Files that are too large to hold, and JSON that only a lenient reader takes. */
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { flawIn } from "../../dist/contracts/kit/json.js";
import { packArchive, unpackArchive } from "../../dist/evidence-schema/archive.js";
import { bytesOf, digestOf, linesOf } from "../../dist/evidence-schema/bulk.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { readFolder } from "../../dist/evidence-schema/evidence.js";
import { folder, write } from "../support/cli.ts";

const LINES = ["", "é🧪".repeat(200_000), ...Array.from({ length: 30_000 }, (_, index) => `東 ${index}`), ""];
const TEXT = `${LINES.join("\n")}\ncut sh`;

test("a large file gives its whole lines and its digest, from a folder and from an archive", async () => {
  const out = folder();
  write(join(out, "record.jsonl"), TEXT);
  for (const evidence of [readFolder(out), await unpackArchive(await packArchive(readFolder(out)))]) {
    const [file, lines] = [evidence.get("record.jsonl"), []];
    for await (const some of linesOf(file)) lines.push(...some);
    expect([Buffer.isBuffer(file), await digestOf(file), lines.join("\n") === LINES.join("\n")]).toEqual([
      false,
      sha256(TEXT),
      true,
    ]);
  }
});

test.for([TEXT.replace("東 7", "東 8"), TEXT.slice(0, -1)])(
  "a large file that changes after its check is refused, %#",
  async (text) => {
    const out = folder();
    write(join(out, "record.jsonl"), TEXT);
    const file = readFolder(out).get("record.jsonl");
    await digestOf(file);
    write(join(out, "record.jsonl"), text);
    await expect(bytesOf(file)).rejects.toMatchObject({ code: "digest-mismatch" });
  },
);

test("JSON has a flaw just when a key stands twice", () => {
  const tricky = fc.string({ unit: fc.constantFrom('"', "\\", ":", " ", "a", "{") });
  const property = fc.property(
    tricky,
    fc.oneof(tricky, fc.jsonValue()),
    fc.constantFrom("", " ", "\r\n\t"),
    (key, value, space) => {
      const member = `${JSON.stringify(key)}${space}:${space}${JSON.stringify(value, null, space)}`;
      const flaws = [`[{${member}},{${member}}]`, `[{${member},${member}}]`].map((text) =>
        flawIn(text, JSON.parse(text)),
      );
      expect(flaws).toEqual([undefined, "JSON that has a key twice"]);
    },
  );
  fc.assert(property, { seed: 9, numRuns: 500 });
});
