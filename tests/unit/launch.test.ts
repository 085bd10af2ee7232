import { expect, test } from "vitest";
import { hasExactVersion, hasOwnVersion, nameOf, serverPackageOf } from "../../controller/candidate/requirements.ts";
import { Launch } from "../../evidence-schema/launch.ts";

const command = ["node", "server.mjs", "{{port}}"];
const build = { toolchains: ["node"], commands: [["npm", "ci"]] };

function mistakesIn(fields: object): string[] {
  const issues = Launch.safeParse({ environment: {}, ...fields }).error?.issues ?? [];
  return issues.map(({ path, message }) => `${path.join(".")}: ${message}`);
}

test.for([
  { build, command },
  { npm: { package: "a" }, command },
  { npm: { package: "a", args: [] } },
  { npm: { package: "a", args: ["a.js"] }, build, command },
])("the recipe %j is accepted", (fields) => {
  expect(mistakesIn(fields)).toEqual([]);
});

test.for<[object, RegExp]>([
  [{ build }, /^build: needs a `command`/],
  [{ npm: { package: "a" } }, /^npm: needs `args`, or a `command`/],
  [{ command }, /^command: needs `build` or `npm`/],
  [{ build, command: "node server.mjs" }, /^command: not a list of words/],
  [{ build, command: [] }, /^command: not a list of words/],
  [{ command, build: { ...build, commands: ["npm ci"] } }, /^build.commands.0: not a list of words/],
  [{ command, build: { ...build, commands: [["make", "{{port}}"]] } }, /^build.commands.0: .* placeholder/],
  [{ command, build: { ...build, toolchains: ["cargo"] } }, /^build.toolchains.0: .*"rust"/],
])("the recipe %j is refused", ([fields, message]) => {
  expect(mistakesIn(fields)).toEqual([expect.stringMatching(message)]);
});

test.for<[string, boolean, boolean]>([
  ["other", false, false],
  ["other[extra]", false, false],
  ["other==2.1", true, true],
  ["other[extra] == 2.1", true, true],
  ["other==2.*", true, false],
  ["other>=2", true, false],
  ["other<3", true, false],
])("the Python package %s", ([requirement, isOwn, isExact]) => {
  expect(nameOf(requirement)).toBe("other");
  expect([hasOwnVersion(requirement), hasExactVersion(requirement)]).toEqual([isOwn, isExact]);
});

test("the server's own Python package cannot have a version", () => {
  const launch = Launch.parse({ environment: {}, python: { version: "3.12", packages: ["server==1"], args: [] } });
  expect(() => serverPackageOf(launch)).toThrow("Write server in place of server==1.");
});
