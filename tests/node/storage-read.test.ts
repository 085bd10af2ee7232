import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Storage } from "../../dist/controller/hosting/storage.js";
import { folder, write } from "../support/cli.ts";

function read(name) {
  const root = folder();
  mkdirSync(join(root, "folder"));
  write(join(root, "folder/file"), "text");
  write(join(root, "empty"), "");
  write(join(root, "large"), Buffer.alloc(2 ** 20 + 1));
  symlinkSync("folder/file", join(root, "file-link"));
  symlinkSync("folder", join(root, "folder-link"));
  symlinkSync("nowhere", join(root, "dangling"));
  execFileSync("mkfifo", [join(root, "pipe")]);
  return new Storage(root, { storage: "/assay/storage" }, undefined).read(`{{storage}}/${name}`);
}

test.for([
  ["folder/file", "text"],
  ["empty", ""],
  ["folder/missing", undefined],
  ["missing/missing", undefined],
])("%s reads as %j", ([name, text]) => {
  const { outcome, found } = read(name);
  expect([outcome, found?.text]).toEqual(["ok", text]);
});

test.for([
  ["file-link", "a link"],
  ["folder-link/file", "a link"],
  ["folder-link/missing", "a link"],
  ["dangling", "a link"],
  ["dangling/missing", "a link"],
  ["large", "larger than 1 MiB"],
  ["folder", "not a plain file"],
  ["pipe", "not a plain file"],
  ["empty/missing", "ENOTDIR"],
])("%s is not taken for a missing file", ([name, reason]) => {
  expect(read(name)).toEqual({ outcome: "unavailable", detail: expect.stringContaining(reason) });
});
