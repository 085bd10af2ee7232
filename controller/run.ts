/** What the parts of the controller share during one run: its evidence, its one signal and its clean-up stack. */
import { setMaxListeners } from "node:events";

import { Blocked, type BlockedCode, type Cause, causeOf, messageOf } from "../evidence-schema/blocked.ts";
import { type Evidence, readFolder } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import type { Receipt, StageName } from "../evidence-schema/receipt.ts";
import type { Fact } from "../evidence-schema/record.ts";
import { type Abort, type AttemptEvent, type RunRef, signStatement } from "../evidence-schema/statements.ts";
import { EvidenceWriter } from "./evidence-writer.ts";
import type { Plan } from "./plan.ts";
import { Recorder } from "./recorder.ts";
import { AttemptLog } from "./state/attempts.ts";
import { RunFolder } from "./state/run-folder.ts";
import { Watch } from "./watch.ts";

type ClosingStage = Extract<StageName, "export" | "clean-up">;

/** With the witnesses and the logs at their usual limits, the evidence then stays within what a judge reads. */
const MAX_RECORD_BYTES = 640 * 2 ** 20;

export class Run {
  readonly evidence: EvidenceWriter;
  readonly ref: RunRef;
  readonly id: string;
  readonly folder: RunFolder;
  readonly signal: AbortSignal;
  readonly watch = new Watch((fault) => this.abort(fault));
  /** Gets the record's lines as they are written. */
  onEntries: (lines: Buffer) => void = () => {};

  private readonly controller = new AbortController();
  private readonly disposers: { stage: ClosingStage; dispose: () => unknown }[] = [];
  private readonly recorder = new Recorder((lines) => {
    this.append(FILES.record, lines);
    this.onEntries(lines);
  });
  private sealed = false;
  private abortedMs: number | undefined;
  /** Why the run ended early, as the seal will say. */
  private aborted: Cause | null = null;

  constructor(
    readonly plan: Plan,
    readonly say: (text: string) => void,
    interrupt: AbortSignal,
  ) {
    this.ref = { run: plan.id, approval: plan.approval.digest };
    this.id = plan.id;
    this.folder = new RunFolder(plan.home, plan.id);
    this.evidence = new EvidenceWriter(this.folder.evidence, plan.out, (error) =>
      this.abort(new Blocked("evidence-lost", `The evidence cannot be written: ${messageOf(error)}`)),
    );
    this.signal = this.controller.signal;
    setMaxListeners(0, this.signal, interrupt);
    const abortOnInterrupt = (): void => {
      const { reason } = interrupt;
      if (reason instanceof Error) this.abort(reason);
      else this.abort(new Blocked("interrupted", `The run was interrupted by ${reason}.`));
    };
    if (interrupt.aborted) abortOnInterrupt();
    interrupt.addEventListener("abort", abortOnInterrupt);
  }

  /** Ends the run early. The first cause is the one that is sealed, but `--bail` does not hide a changed artifact. */
  readonly abort = (cause: unknown): void => {
    const named = causeOf(cause);
    // The artifact is checked only after the scenarios, and a change of it can explain the failure that stopped them.
    const replacesBail = this.aborted?.code === "bailed" && named.code === "artifact-changed";
    if (this.aborted && !replacesBail) return;
    this.aborted = named;
    this.abortedMs ??= this.recorder.now();
    // Without this line in the evidence, a record that never gets its seal would blame the candidate for the cause.
    const line: Abort = { ...named, atMs: this.abortedMs };
    this.controller.abort(cause);
    if (this.recorder.entries > 0 && !this.sealed) this.append(FILES.abort, `${JSON.stringify(line)}\n`);
  };

  /** As `abort`, for a fault that is known only now, but whose first sign was seen at this earlier time. */
  abortSince(ms: number, cause: unknown): void {
    this.abortedMs ??= ms;
    this.abort(cause);
  }

  /** The time by the record's clock. */
  now(): number {
    return this.recorder.now();
  }

  /** Gives the size of the entry. */
  record(fact: Fact): number {
    if (this.sealed) return 0;
    const size = this.recorder.add(fact);
    if (this.recorder.bytes > MAX_RECORD_BYTES && !this.signal.aborted)
      this.abort(new Blocked("record-full", "The record has reached 640 MiB, which is all that one run may have."));
    return size;
  }

  log(event: AttemptEvent): Promise<void> {
    return new AttemptLog(this.plan.home).append(this.ref, event, this.plan.key);
  }

  /** Settles as `work` does, or rejects as soon as the run is aborted. */
  until<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const stop = (): void => reject(this.signal.reason);
      if (this.signal.aborted) stop();
      this.signal.addEventListener("abort", stop);
      work.then(resolve, reject).finally(() => this.signal.removeEventListener("abort", stop));
    });
  }

  /** Aborts the run if `work` takes longer than `seconds`. */
  async within<T>(seconds: number, code: BlockedCode, what: string, work: () => Promise<T>): Promise<T> {
    const timer = setTimeout(() => this.abort(new Blocked(code, `${what} took over ${seconds} s.`)), seconds * 1000);
    try {
      return await work();
    } finally {
      clearTimeout(timer);
    }
  }

  /** Runs one stage, and writes its receipts. `work` calls `warm` if it uses what an earlier run left. */
  async stage<T>(stage: StageName, text: string | undefined, work: (warm: () => void) => Promise<T>): Promise<T> {
    const write = (receipt: Receipt): void => this.append(FILES.receipts, `${JSON.stringify(receipt)}\n`);
    const began = performance.now();
    let cache: "cold" | "warm" = "cold";
    let outcome: "ok" | "failed" = "failed";
    if (text) this.say(text);
    write({ stage, event: "began", at: new Date().toISOString() });
    try {
      const value = await work(() => {
        cache = "warm";
      });
      outcome = "ok";
      return value;
    } finally {
      const seconds = Math.round(performance.now() - began) / 1000;
      write({ stage, event: "ended", at: new Date().toISOString(), outcome, seconds, cache });
    }
  }

  /** Notes work for a closing stage. `unwind` does that work. */
  defer(stage: ClosingStage, dispose: () => unknown): void {
    this.disposers.push({ stage, dispose });
  }

  /** Runs a stage's disposers, the last first. A disposer that fails does not stop the rest. */
  async unwind(stage: ClosingStage, text: string): Promise<void> {
    const work = async (): Promise<void> => {
      const errors: unknown[] = [];
      for (const { dispose } of this.disposers.filter((each) => each.stage === stage).reverse()) {
        try {
          await dispose();
        } catch (error) {
          errors.push(error);
        }
      }
      const [first] = errors;
      if (first) throw first instanceof Blocked ? first : new Blocked("cleanup-failed", messageOf(first));
    };
    await this.stage(stage, text, work).catch(this.abort);
  }

  /** Gives the sealed evidence. */
  async seal(): Promise<Evidence> {
    this.sealed = true;
    this.recorder.flush();
    const files = this.evidence.close();
    const seal = {
      ...this.ref,
      sealedAt: new Date().toISOString(),
      entries: this.recorder.entries,
      files,
      aborted: this.aborted,
      abortedMs: this.abortedMs,
    };
    this.evidence.append(FILES.seal, (await signStatement("seal", seal, files, this.plan.key)).envelope);
    this.evidence.close();
    return readFolder(this.folder.evidence, files);
  }

  /** Callers are event handlers, so a full disk must end the run and not the process. */
  private append(name: string, text: string | Buffer): void {
    try {
      this.evidence.append(name, text);
    } catch (error) {
      this.abort(error);
    }
  }
}
