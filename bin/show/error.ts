import { causeOf, messageOf, systemCodeOf, UsageError } from "../../evidence-schema/blocked.ts";
import { blockedVerdict } from "../../evidence-schema/verdict.ts";
import { unwritableFolder } from "../../platform/places.ts";
import { EXIT, warn } from "../output.ts";
import { showVerdict } from "./verdict.ts";

/** Where nothing else has caught one of these, it comes from a path that the user gave. */
const BAD_PATH = ["ENOENT", "EISDIR", "ENOTDIR", "EEXIST", "EACCES", "EROFS"];

/** Shows what a command threw, and gives the exit status. */
export async function showError(thrown: unknown, json: boolean): Promise<number> {
  const error = unwritableFolder(thrown) ?? thrown;
  if (error instanceof UsageError || BAD_PATH.includes(systemCodeOf(error) ?? "")) {
    for (const line of `error: ${messageOf(error)}`.split("\n")) warn(line);
    return EXIT.usage;
  }
  await showVerdict({ verdict: blockedVerdict(causeOf(error)) }, { json });
  return EXIT.blocked;
}
