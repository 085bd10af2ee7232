/** Tells whether a path is a contract's folder, without loading the bundler. */
import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { UsageError } from "../../evidence-schema/blocked.ts";

/** Gets each mistake in a contract's source that does not stop the command. */
export type Warn = (text: string) => void;

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

function adviceForFile(path: string): string {
  const isBesideContract = isFile(join(dirname(path), "index.ts"));
  if (path.endsWith(".ts") && isBesideContract) return `Name its folder: ${dirname(path)}`;
  if (path.endsWith(".ts")) return `Rename ${basename(path)} to index.ts, and name its folder: ${dirname(path)}`;
  return "If the file is from `assay pack`, give it to a command as --bundle.";
}

export function checkIsContract(folder: string): void {
  if (isFile(join(folder, "index.ts"))) return;
  if (isFile(folder)) throw new UsageError(`${folder} is a file, and a contract is a folder. ${adviceForFile(folder)}`);
  throw new UsageError(`${folder} is no contract: it has no index.ts. \`assay init\` makes one in a new folder.`);
}

/** Whether the current folder is a contract. */
export function isInContractFolder(): boolean {
  try {
    return isFile("index.ts") && /\bfrom\s*["']assay\/kit["']/.test(readFileSync("index.ts", "utf8"));
  } catch {
    // A file that cannot be read must not stop a command that does not need the file.
    return false;
  }
}
