/** A shell that waits for the server hides how the server ended. So where it is safe, the server takes the shell's place. */
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { SYSTEM_PATH } from "../hosting/launcher.ts";

/** A word of plain characters and quoted parts, with no operator, redirection, comment, escape or command in it. */
const WORD = /(?:[^\s'"`\\;&|<>()#]|'[^']*'|"[^"`\\(]*")+/.source;
const SIMPLE_COMMAND = new RegExp(`^ *((?:[A-Za-z_]\\w*=(?:${WORD})? +)*)((${WORD})(?: +${WORD})*) *$`);

/** `exec` cannot run what is built into the shell, such as `.` or `eval`. */
function isFile(program: string): boolean {
  const folders = [...SYSTEM_PATH.split(":"), dirname(process.execPath)];
  const isName = /^\w[\w.-]*$/.test(program);
  return isName ? folders.some((folder) => existsSync(join(folder, program))) : /^[^=]*\//.test(program);
}

/** Puts `exec` into a command that is one program with its variables and arguments. Any other command stays as it is. */
export function withExec(command: string): string {
  const [, variables, call, program] = SIMPLE_COMMAND.exec(command) ?? [];
  return program && isFile(program) ? `${variables}exec ${call}` : command;
}
