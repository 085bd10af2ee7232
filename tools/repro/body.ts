/** The script's function `reproduce`: the scenario's steps in the record's order, with the waits that lay between them. */
import { isLook, isRefused, progressIn, replyOf, type Step } from "../../behaviour/steps.ts";
import type { Action, Entry } from "../../evidence-schema/record.ts";
import type { Flow } from "./flows.ts";
import { bracketed, literal } from "./literal.ts";
import type { Sign } from "./signs.ts";
import type { Source } from "./sources.ts";
import { type Arguments, callOf, pickOf, signOf, variableOf } from "./statements.ts";

/** A longer silence before an action was a wait of the scenario's. The script waits as long, up to the limit. */
const SILENCE_MS = 1500;
const MAX_WAIT_SECONDS = 5;
/** How long a request must go unanswered, where that is the fault. */
const SILENCE_SECONDS = 4;

export interface Material {
  readonly entries: readonly Entry[];
  readonly steps: readonly Step[];
  readonly flows: readonly Flow[];
  readonly signs: readonly Sign[];
  /** The numbers of the entries that the failure cites. */
  readonly cited: readonly number[];
  readonly args: Arguments;
}

function secondsOf(ms: number): number {
  return Math.min(Math.ceil(ms / 1000), MAX_WAIT_SECONDS);
}

export class Body {
  private readonly lines: string[] = [];
  /** By the line that remembers a value, the name of that value's placeholder. */
  private readonly remembered = new Map<string, string>();
  /** By label, the action that opened each connection. */
  private readonly connections = new Map<string, Action>();
  /** The requests that go on in the background, by the number of their reply. */
  private readonly pending = new Map<number, Step>();
  /** How many calls, visits or frames the record has had so far: by cue, or by the connection's label. */
  private readonly counts = new Map<string, number>();
  /** The cues that have had model calls since the last action. */
  private readonly called = new Set<string>();
  private readonly cues = new Set<string>();
  /** The sources of the signs that the script has yet to look at. */
  private readonly unread: Set<Source>;

  constructor(private readonly material: Material) {
    this.unread = new Set(
      material.signs.map(({ source }) => source).filter(({ value }) => !("text" in value || "body" in value)),
    );
  }

  write(): string {
    const { entries, steps, signs } = this.material;
    const last = Math.max(
      ...steps.map(({ action }) => action.seq),
      ...signs.flatMap(({ source }) => source.items.map(({ entry }) => entry.seq)),
    );
    for (const [index, entry] of entries.filter(({ seq }) => seq <= last).entries()) {
      const step = steps.find(({ action }) => action === entry);
      if (step) this.waitBefore(step, entries[index - 1] ?? entry);
      if (step) this.take(step);
      else this.note(entry);
    }
    const rest = [...this.unread].filter(({ action }) => action.kind !== "request");
    if (rest.length > 0) this.lines.push("time.sleep(3)");
    for (const source of rest) this.look(source);
    const checks = signs.map((sign) => signOf(sign, this.nameOfValue(sign.source.action)));
    return this.withoutUnusedValues([...this.lines, `return ${bracketed("[", checks, "]")}`]).join("\n");
  }

  /** A word that is only ever sent inside a longer value is not needed, and the script must not fail for want of it. */
  private withoutUnusedValues(lines: readonly string[]): string[] {
    const text = lines.join("\n");
    return lines.filter((line) => {
      const name = this.remembered.get(line);
      return name === undefined || text.includes(`{{${name}}}`) || text.includes(`{{${name}-hex}}`);
    });
  }

  private nameOfValue(action: Action): string {
    return action.kind === "open" || action.kind === "stream" ? `seen_on_${variableOf(action)}` : variableOf(action);
  }

  private signsOn({ step }: Action): Sign[] {
    return this.material.signs.filter(({ source }) => source.action.step === step);
  }

  private countUp(key: string): void {
    this.counts.set(key, (this.counts.get(key) ?? 0) + 1);
  }

  /** Waits for as many calls, visits or frames as the record has had. */
  private awaiting(action: Action): string {
    const count = `wait_for=${this.counts.get("cue" in action ? action.cue : action.label) ?? 0}`;
    if (!("cue" in action)) return callOf(`${variableOf(action)}.frames`, count);
    return callOf(action.kind === "script" ? "model.calls" : "peers.visits", literal(action.cue), count);
  }

  private look(source: Source): void {
    this.unread.delete(source);
    this.lines.push(`${this.nameOfValue(source.action)} = ${this.awaiting(source.action)}`);
  }

  private note(entry: Entry): void {
    const replied = this.pending.get(entry.seq);
    if (replied) this.give(replied, callOf("server.finish", variableOf(replied.action), this.tolerance(replied)));
    if (entry.kind === "frame") this.countUp(entry.label);
    if ((entry.kind !== "model-call" && entry.kind !== "visit") || !entry.cue || !this.cues.has(entry.cue)) return;
    this.countUp(entry.cue);
    if (entry.kind === "model-call") this.called.add(entry.cue);
    // Calls or visits that the failure cites are looked at as they come. Others show an absence, which needs the end.
    const isCited = this.material.cited.includes(entry.seq);
    const source = [...this.unread].find(({ items }) => items.at(-1)?.entry === entry);
    if (source && isCited) this.look(source);
  }

  private waitBefore({ action, rounds }: Step, previous: Entry): void {
    for (const cue of this.called)
      this.lines.push(callOf("model.calls", literal(cue), `wait_for=${this.counts.get(cue)}`));
    this.called.clear();
    const isOwnPeer = previous.kind === "visit" && this.cues.has(previous.cue ?? "");
    if (isOwnPeer && previous.cue)
      this.lines.push(callOf("peers.visits", literal(previous.cue), `wait_for=${this.counts.get(previous.cue)}`));
    const connection = previous.kind === "frame" && action.kind !== "close" && this.connections.get(previous.label);
    if (connection) this.lines.push(this.awaiting(connection));
    if (action.ms - previous.ms > SILENCE_MS && rounds.length === 0)
      this.lines.push(`time.sleep(${secondsOf(action.ms - previous.ms)})`);
  }

  /** Another status than success casts no doubt on the steps if the record has one too, or if the status is a sign. */
  private tolerance(step: Step): string | false {
    const isSign = this.signsOn(step.action).some(({ path }) => path[0] === "status");
    return (isSign || isRefused(step) || (step.action.kind === "request" && !replyOf(step))) && "any_status=True";
  }

  /** Keeps the answer in a variable if a sign or a later step needs it. */
  private give({ action }: Step, expression: string): void {
    const flows = this.material.flows.filter(({ step }) => step === action.step);
    const variable = variableOf(action);
    this.lines.push(flows.length > 0 || this.signsOn(action).length > 0 ? `${variable} = ${expression}` : expression);
    for (const { name, path, word } of flows) {
      const line = callOf("remember", literal(name), pickOf(variable, path), word !== undefined && `word=${word}`);
      this.lines.push(line);
      this.remembered.set(line, name);
    }
  }

  /** A poll that tells of no progress is replaced by its time. So is one that waited in vain. */
  private pauseFor(step: Step): void {
    const [first] = step.rounds;
    const isDecisive = this.signsOn(step.action).length > 0;
    if (first || isDecisive)
      this.lines.push(`time.sleep(${secondsOf(step.action.ms - (first ?? step).action.ms + 500)})`);
  }

  private request(step: Step, action: Extract<Entry, { kind: "request" }>): void {
    const { args, steps, entries } = this.material;
    const isSilenceASign = this.signsOn(action).some(({ source }) => source.value.status === null);
    const reply = isSilenceASign ? undefined : replyOf(step);
    const progress = progressIn(step);
    const waitedMs = action.ms - (step.rounds[0] ?? step).action.ms;
    const waitedInVain =
      waitedMs > 2 * SILENCE_MS && step.rounds.every((round) => progressIn(round)?.[1] === progress?.[1]);
    if (progress && !waitedInVain && !isRefused(step)) {
      this.give(
        step,
        callOf("server.poll", args.of(action.path), ...progress.map(literal), args.headers(action.headers)),
      );
      return;
    }
    if (isLook(step)) this.pauseFor(step);
    const overlaps = ({ action: { seq } }: Step): boolean => seq > action.seq && seq < (reply?.seq ?? 0);
    if (reply && !isLook(step) && !action.heldFor && steps.some(overlaps)) {
      this.pending.set(reply.seq, step);
      this.lines.push(`${variableOf(action)} = ${callOf("server.begin", ...args.request(action))}`);
      return;
    }
    const next = entries.find((entry) => "step" in entry && entry.step > action.step);
    const patience =
      !reply && `seconds=${isSilenceASign ? SILENCE_SECONDS : secondsOf((next ?? action).ms - action.ms + 1)}`;
    this.give(step, callOf("server.call", ...args.request(action), this.tolerance(step), patience));
  }

  private close(label: string): void {
    const connection = this.connections.get(label);
    if (!connection) return;
    const source = [...this.unread].find(({ action }) => action === connection);
    if (source) this.lines.push("time.sleep(1)");
    if (source) this.look(source);
    else this.lines.push(this.awaiting(connection));
    this.lines.push(`${variableOf(connection)}.close()`);
  }

  private take(step: Step): void {
    const { action } = step;
    const { args } = this.material;
    const connection = this.connections.get(action.label);
    switch (action.kind) {
      case "request":
        this.request(step, action);
        break;
      case "read": {
        const isThere = step.answers.some((answer) => answer.kind === "done" && Boolean(answer.found?.text));
        if (!isThere || this.signsOn(action).length > 0) this.pauseFor(step);
        this.give(step, callOf("read", args.of(action.path), isThere && "wait=True"));
        break;
      }
      case "open": {
        const protocols = action.protocols && `protocols=${args.of(action.protocols)}`;
        const opening = callOf(
          "Socket",
          args.of(action.path),
          args.headers(action.headers),
          protocols,
          this.tolerance(step),
        );
        this.lines.push(`${variableOf(action)} = ${opening}`);
        this.connections.set(action.label, action);
        break;
      }
      case "stream":
        this.lines.push(`${variableOf(action)} = ${callOf("Stream", ...args.request(action), this.tolerance(step))}`);
        this.connections.set(action.label, action);
        break;
      case "send":
        if (connection) this.lines.push(callOf(`${variableOf(connection)}.send`, args.of(action.text)));
        break;
      case "stall":
        if (connection) this.lines.push(`${variableOf(connection)}.stall()`);
        break;
      case "close":
        this.close(action.label);
        break;
      case "script":
        this.cues.add(action.cue);
        this.lines.push(
          callOf(
            "model.script",
            literal(action.cue),
            args.of(action.replies),
            action.otherwise && args.of(action.otherwise),
          ),
        );
        break;
      case "peer":
      case "site":
        this.cues.add(action.cue);
        this.lines.push(
          callOf(
            "peers.serve",
            literal(action.cue),
            args.of(action.kind === "peer" ? action.peer : { kind: "site", ...action.site }),
          ),
        );
        break;
      case "release": {
        const opener = this.material.steps.find(
          (each) => "cue" in each.action && each.action.cue === action.cue,
        )?.action;
        if (opener !== action)
          this.lines.push(callOf(opener?.kind === "script" ? "model.release" : "peers.release", literal(action.cue)));
        break;
      }
      case "restart":
        this.lines.push(
          "server.kill()",
          ...(action.whileDown ?? []).map((edit) => args.fileEdit(edit)),
          "server.start()",
        );
        break;
    }
  }
}
