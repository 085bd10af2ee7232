import fc from "fast-check";
import { expect, test } from "vitest";
import { fill, redactor } from "../../dist/evidence-schema/content.js";
import { repositoryKey, withoutCredentials } from "../../dist/evidence-schema/repository.js";

const values = { "session-key": "k3y.(secret)", storage: "/srv/k3y.(secret)/store" };
const cut = redactor(values);

test("a cut loses nothing: the notes give the exact bytes back", () => {
  const piece = fc.oneof(
    fc.uint8Array(),
    fc.constantFrom(...Object.values(values), "{{storage}}", "東京").map(Buffer.from),
  );
  const restores = fc.property(fc.array(piece), (pieces) => {
    const bytes = Buffer.concat(pieces);
    const { text, latin1, cuts = [] } = cut(bytes);
    expect(text).not.toContain(values["session-key"]);
    const restored = cuts.reduceRight(
      (rest, { name, at }) => rest.slice(0, at) + values[name] + rest.slice(at + name.length + 4),
      text,
    );
    expect(Buffer.from(restored, latin1 ? "latin1" : "utf8")).toEqual(bytes);
  });
  fc.assert(restores, { seed: 2 });
});

test("a candidate cannot fake a cut by writing the placeholder", () => {
  expect(cut("{{session-key}} k3y.(secret)")).toEqual({
    text: "{{session-key}} {{session-key}}",
    cuts: [{ name: "session-key", at: 16 }],
  });
});

test("only known placeholders are filled", () => {
  expect(fill("{{session-key}} {{constructor}}", values)).toBe("k3y.(secret) {{constructor}}");
});

test("the spellings of one repository agree, and another host's do not", () => {
  const spellings = [
    "Acme/Server",
    "https://me:token@github.com/acme/server.git/",
    "git@github.com:acme/server.git",
    "ssh://git@github.com/acme/server",
  ];
  expect(new Set(spellings.map(repositoryKey))).toEqual(new Set(["acme/server"]));
  expect(repositoryKey("https://github.com.example.org/acme/server")).not.toBe("acme/server");
  expect(repositoryKey("file:///srv/Server/.git")).toBe("/srv/Server");
  expect(withoutCredentials("cannot read 'https://me:t@k@example.org/a@b'")).toBe(
    "cannot read 'https://example.org/a@b'",
  );
});
