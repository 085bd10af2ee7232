/** The attempt log: a file for each event, signed by a controller, and naming the digest of the file before it. */
import { type KeyObject, randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { type Cause, messageOf } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { Envelope } from "../../evidence-schema/envelope.ts";
import { parsePublicKey, publicPem } from "../../evidence-schema/keys.ts";
import {
  type Attempt,
  type AttemptEvent,
  openStatement,
  type RunRef,
  signStatement,
} from "../../evidence-schema/statements.ts";

const Signer = z.object({ predicate: z.object({ key: z.string() }) });

export class AttemptLog {
  private readonly folder: string;

  constructor(home: string) {
    this.folder = join(home, "attempts");
  }

  /** Controllers may share a log. A link is made whole or not at all, and only one of them can make each. */
  async append(ref: RunRef, event: AttemptEvent, key: KeyObject): Promise<void> {
    mkdirSync(this.folder, { recursive: true });
    const draft = join(this.folder, `.${randomUUID()}`);
    for (;;) {
      const last = this.names().at(-1);
      const index = last ? Number.parseInt(last, 10) + 1 : 0;
      const previous = last ? sha256(readFileSync(join(this.folder, last))) : null;
      const attempt = { ...ref, index, previous, at: new Date().toISOString(), key: publicPem(key), event };
      const { envelope } = await signStatement("attempt", attempt, { approval: ref.approval }, key);
      const path = join(this.folder, `${String(index).padStart(8, "0")}.dsse.json`);
      try {
        writeFileSync(draft, envelope, { flush: true });
        return linkSync(draft, path);
      } catch (error) {
        if (!existsSync(path)) throw error;
      } finally {
        rmSync(draft, { force: true });
      }
    }
  }

  /** All that verifies, and what does not. Whether an entry's key is one to trust is for the reader to say. */
  async read(): Promise<{ attempts: Attempt[]; flaws: Cause[] }> {
    const attempts: Attempt[] = [];
    const flaws: Cause[] = [];
    let previous: string | null = null;
    for (const name of this.names()) {
      const bytes = readFileSync(join(this.folder, name));
      try {
        const attempt = await open(bytes.toString());
        attempts.push(attempt);
        if (attempt.previous !== previous) throw new Error("the entry before it was changed or removed");
      } catch (error) {
        flaws.push({ code: "log-invalid", reason: `The attempt log breaks at ${name}: ${messageOf(error)}` });
      }
      previous = sha256(bytes);
    }
    return { attempts, flaws };
  }

  private names(): string[] {
    return existsSync(this.folder)
      ? readdirSync(this.folder)
          .filter((name) => /^\d{8}\.dsse\.json$/.test(name))
          .sort()
      : [];
  }
}

async function open(envelope: string): Promise<Attempt> {
  const payload = Buffer.from(Envelope.parse(JSON.parse(envelope)).payload, "base64");
  const { key } = Signer.parse(JSON.parse(payload.toString())).predicate;
  return (await openStatement("attempt", envelope, parsePublicKey(key))).predicate;
}
