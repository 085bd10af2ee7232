import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import tar from "tar-stream";
import { describe, expect, test } from "vitest";
import { packArchive, unpackArchive } from "../../dist/evidence-schema/archive.js";

const EVIDENCE = new Map(
  ["approval.dsse.json", "record.jsonl"].map((name) => [name, Buffer.from(`the bytes of ${name}`)]),
);

describe("an archive", () => {
  const archiveOf = async (evidence, extra, folder = "") => {
    const archive = tar.pack();
    for (const [name, bytes] of evidence) archive.entry({ name: folder + name }, bytes);
    for (const header of extra) archive.entry(header, header.type ? undefined : "");
    archive.finalize();
    return gzipSync(await buffer(archive));
  };

  test("holds the same as the folder, also when tar packed that with its litter", async () => {
    const evidence = EVIDENCE;
    expect(await unpackArchive(await packArchive(evidence))).toEqual(evidence);
    const litter = [{ name: "./", type: "directory" }, { name: "./run/._record.jsonl" }];
    expect(await unpackArchive(await archiveOf(evidence, litter, "./run/"))).toEqual(evidence);
  });

  test.for([
    [{ name: "record.jsonl" }, "twice"],
    [{ name: "./Record.jsonl" }, "twice"],
    [{ name: "copy/record.jsonl" }, "more than one folder"],
    [{ name: "../outside" }, "leads out"],
    [{ name: "/outside" }, "leads out"],
    [{ name: "soft", type: "symlink", linkname: "record.jsonl" }, "is a symlink"],
    [{ name: "hard", type: "link", linkname: "record.jsonl" }, "is a link"],
  ])("with %j is archive-invalid", async ([header, reason]) => {
    const archive = await archiveOf(EVIDENCE, [header]);
    await expect(unpackArchive(archive)).rejects.toMatchObject({
      code: "archive-invalid",
      message: expect.stringContaining(reason),
    });
  });

  test("that is cut short is archive-invalid", async () => {
    const archive = await packArchive(EVIDENCE);
    await expect(unpackArchive(archive.subarray(0, -20))).rejects.toMatchObject({ code: "archive-invalid" });
  });
});
