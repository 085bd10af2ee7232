/** The entries of `launch.python.packages`: a name such as `server[extra]`, or a name with versions, such as `other==2.1`. */
import { Blocked } from "../../evidence-schema/blocked.ts";
import { type Launch, pythonOf } from "../../evidence-schema/launch.ts";

export function hasOwnVersion(requirement: string): boolean {
  return /[<>=]/.test(requirement);
}

export function hasExactVersion(requirement: string): boolean {
  return /==\s*[\w.!+-]+$/.test(requirement);
}

export function nameOf(requirement: string): string {
  return requirement.replace(/[^\w.-].*/, "");
}

/** The first package. Its releases are the server's releases. */
export function serverPackageOf(launch: Launch): string {
  const [first] = pythonOf(launch).packages;
  if (!hasOwnVersion(first)) return first;
  const reason = `The first of launch.python.packages is the server, whose version each run names. Write ${nameOf(first)} in place of ${first}.`;
  throw new Blocked("recipe-missing", reason);
}
