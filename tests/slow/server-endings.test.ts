import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { withExec } from "../../dist/controller/candidate/with-exec.js";
import { testServerEndings } from "../support/server-endings.ts";

testServerEndings(false);

test.for([
  ["./serve --port {port}", "exec ./serve --port {port}"],
  [`A=1 B='x; y' C= sh -c "echo $A$B"`, `A=1 B='x; y' C= exec sh -c "echo $A$B"`],
])("the server takes the shell's place in `%s`", ([command, wanted]) => {
  expect(withExec(command)).toBe(wanted);
});

test.for([". ./serve", "eval ./serve", "./a; ./b", "./a && ./b", "./a | cat", "./a\n./b", "A=/b", 'sh "$(./a)"'])(
  "the command %j stays as it is",
  (command) => expect(withExec(command)).toBe(command),
);

test("the variables before a command still reach it", () => {
  expect(execFileSync("/bin/sh", ["-c", withExec("A='b c' printenv A")], { encoding: "utf8" })).toBe("b c\n");
});
