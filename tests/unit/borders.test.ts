/** Holds the source against the table of folders in docs/architecture.md. */
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const read = (path) => readFileSync(join(ROOT, path), "utf8");
const pathsIn = (text) => [...text.matchAll(/`([^`]+)`/g)].map(([, path]) => path);

const MAY_IMPORT = new Map(
  [...read("docs/architecture.md").matchAll(/^\| `([\w/-]+\/)` \|[^|]+\|([^|]*)\|$/gm)].map(([, folder, allowed]) => [
    folder,
    pathsIn(allowed),
  ]),
);

const SOURCES = JSON.parse(read("tsconfig.json"))
  .include.flatMap((top) => readdirSync(join(ROOT, top), { recursive: true }).map((name) => join(top, name)))
  .filter((path) => path.endsWith(".ts"));

/** The innermost folder of the table that has this file. */
const folderOf = (path) =>
  [...MAY_IMPORT.keys()].filter((folder) => path.startsWith(folder)).sort((a, b) => b.length - a.length)[0];

const importsOf = (path) =>
  [...read(path).matchAll(/(?:\bfrom |^import |\bimport\()"([^"]+)"/gm)].map(([, name]) =>
    name.startsWith(".") ? join(dirname(path), name) : name,
  );

test("each source file lies in a folder of the table, and each folder of the table has source", () => {
  expect(new Set(SOURCES.map(folderOf))).toEqual(new Set(MAY_IMPORT.keys()));
});

test("no file imports across a border", () => {
  const crossings = SOURCES.flatMap((path) => {
    const allowed = [folderOf(path), ...MAY_IMPORT.get(folderOf(path))];
    const own = importsOf(path).filter((target) => SOURCES.includes(target));
    const refused = own.filter((target) => !allowed.includes(folderOf(target)) && !allowed.includes(target));
    return refused.map((target) => `${path} imports ${target}`);
  });
  expect(crossings).toEqual([]);
});

test("the core has no way to a network, a process or a clock", () => {
  const core = new Set(SOURCES.filter((path) => /^(judge|evidence-schema)\//.test(path)));
  for (const path of core) for (const target of importsOf(path)) if (SOURCES.includes(target)) core.add(target);
  const outside = new Set([...core].flatMap(importsOf).filter((name) => !core.has(name)));
  const libraries = [
    "ajv",
    "ajv/dist/2020.js",
    "canonicalize",
    "fastest-levenshtein",
    "jose/jwk/thumbprint",
    "tar-stream",
    "zod",
  ];
  const ofNode = /^node:(buffer|crypto|fs|path|stream|timers\/promises|util|vm|zlib)\b/;
  expect([...outside].filter((name) => !ofNode.test(name)).sort()).toEqual(libraries);
  for (const library of libraries) expect(read("SECURITY.md")).toContain(library.split("/")[0]);

  const globals = /\b(fetch\(|WebSocket\(|process\.|Date\.now|new Date\(\)|performance\.now|setTimeout|require\()/;
  const withoutComments = (path) => read(path).replace(/\/\*[\s\S]*?\*\/|^\s*\/\/.*|"[^"\n]*"/gm, "");
  expect([...core].filter((path) => globals.test(withoutComments(path)))).toEqual([]);
});
