import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Storage } from "../../dist/controller/hosting/storage.js";
import { Action } from "../../dist/evidence-schema/record.js";
import { folder, write } from "../support/cli.ts";

function storageWithLinks() {
  const [root, outside] = [folder(), folder()];
  write(join(outside, "private"), "private");
  symlinkSync(join(outside, "private"), join(root, "file-link"));
  symlinkSync(outside, join(root, "folder-link"));
  symlinkSync(join(outside, "new"), join(root, "dangling"));
  execFileSync("mkfifo", [join(root, "pipe")]);
  return { root, outside, storage: new Storage(root, { storage: "/assay/storage" }, undefined) };
}

test("files are planted, damaged and read", () => {
  const { storage } = storageWithLinks();
  storage.renew();
  storage.edit({
    kind: "plant",
    path: "{{data}}/events/e-{{n}}.json",
    text: "{{n}} in {{storage}}",
    from: 9,
    count: 2,
  });
  storage.edit({ kind: "damage", path: "{{data}}/events/*9.json", text: "" });
  expect(["00009", "00010", "00011"].map((n) => storage.read(`{{data}}/events/e-${n}.json`).found?.text)).toEqual([
    "",
    "00010 in {{storage}}",
    undefined,
  ]);
  expect(() => storage.edit({ kind: "damage", path: "{{data}}/events/*.json", text: "" })).toThrow(
    "not one plain file",
  );
});

test("no link or pipe that the candidate planted is read or written through", () => {
  const { storage, outside } = storageWithLinks();
  for (const path of ["file-link", "folder-link/private", "pipe"].map((name) => `{{storage}}/${name}`)) {
    expect(storage.read(path).found).toBeUndefined();
    expect(() => storage.edit({ kind: "damage", path, text: "damaged" })).toThrow("not one plain file");
  }
  for (const name of ["dangling", "folder-link/new", "folder-link/deeper/new"]) {
    expect(() => storage.edit({ kind: "plant", path: `{{storage}}/${name}`, text: "planted" })).toThrow(
      /EEXIST|a link/,
    );
  }
  expect([readdirSync(outside), readFileSync(join(outside, "private"), "utf8")]).toEqual([["private"], "private"]);
});

test("a verifier can name no path outside the storage", () => {
  const step = { scenario: "TEST-001", label: "x", step: 0 };
  const taken = (path) => [
    Action.safeParse({ kind: "read", ...step, path }).success,
    Action.safeParse({ kind: "restart", ...step, whileDown: [{ kind: "plant", path, text: "" }] }).success,
  ];
  expect(taken("{{storage}}/a/b.json")).toEqual([true, true]);
  for (const path of ["/a", "{{storage}}/../a", "{{data}}/a/..", "{{storage}}a/b"])
    expect(taken(path)).toEqual([false, false]);
});

test("nor can it fill the controller's disk", () => {
  const restart = (...counts) => {
    const whileDown = counts.map((count) => ({ kind: "plant", path: "{{data}}/{{n}}", text: "", count }));
    return Action.safeParse({ kind: "restart", scenario: "TEST-001", label: "x", step: 0, whileDown }).success;
  };
  expect([restart(30_000), restart(30_000, 30_000), restart(1e9, -1e9)]).toEqual([true, false, false]);
});
