import { createHash, type KeyObject } from "node:crypto";
import { FILES } from "../evidence-schema/files.ts";
import type { ModelCall, Visit } from "../evidence-schema/provider.ts";
import { type RunRef, signStatement } from "../evidence-schema/statements.ts";

/** The controller stores each line, but the provider signs the digest that it has computed itself. */
export class Witness {
  count = 0;
  bytes = 0;
  private readonly hash = createHash("sha256");

  constructor(
    private readonly kind: "witness" | "sites",
    private readonly store: (line: string) => void,
  ) {}

  add(seen: ModelCall | Visit): void {
    const line = `${JSON.stringify(seen)}\n`;
    this.hash.update(line);
    this.count += 1;
    this.bytes += Buffer.byteLength(line);
    this.store(line);
  }

  async sign({ run, approval }: RunRef, key: KeyObject): Promise<string> {
    const sha256 = this.hash.digest("hex");
    const subjects = { [this.kind === "sites" ? FILES.visits : FILES.calls]: sha256 };
    return (await signStatement(this.kind, { run, approval, calls: this.count, sha256 }, subjects, key)).envelope;
  }
}
