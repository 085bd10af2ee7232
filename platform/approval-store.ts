/** Keeps the approval in force on disk, so that a restart of a service or a publisher cannot bring an old one back. */
import type { KeyObject } from "node:crypto";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { approvalAtStart, checkMayReplace } from "../evidence-schema/in-force.ts";
import { type Approval, openApproval, type Signed } from "../evidence-schema/statements.ts";
import { replaceFile } from "./files.ts";

/** An approval whose owner is no longer trusted counts as absent. */
async function readStored(path: string, owners: readonly KeyObject[]): Promise<Signed<Approval> | undefined> {
  if (!existsSync(path)) return undefined;
  return openApproval(readFileSync(path, "utf8"), owners).catch(() => undefined);
}

export class ApprovalStore {
  private constructor(
    private readonly path: string,
    private readonly readOnly: boolean,
    private inForce: Signed<Approval>,
  ) {}

  /** Starts with the later of `given` and the approval at `path`. With `readOnly`, changes stay in memory. */
  static async open(
    path: string,
    given: Signed<Approval>,
    owners: readonly KeyObject[],
    { readOnly }: { readonly readOnly: boolean },
  ): Promise<ApprovalStore> {
    const inForce = approvalAtStart(given, await readStored(path, owners));
    const store = new ApprovalStore(path, readOnly, inForce);
    if (inForce === given) store.write(given);
    return store;
  }

  get current(): Signed<Approval> {
    return this.inForce;
  }

  replaceWith(next: Signed<Approval>): void {
    checkMayReplace(this.inForce, next);
    this.write(next);
    this.inForce = next;
  }

  private write({ envelope }: Signed<Approval>): void {
    if (this.readOnly) return;
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    replaceFile(this.path, envelope);
  }
}
