/** Plays a sequence. After each step, waits until the conversation has no run under way, or its model call is held. */
import type { HttpRequest, Seen, Socket, Stage } from "../../kit/index.ts";
import { Launched, SHARED } from "../agent/child-steps.ts";
import { type Answer, held } from "../answers.ts";
import { Chat, closingSnapshot, eventIn, get, model, post } from "../client.ts";
import { Conversation, type Event, type Frame } from "../schemas.ts";
import { marker, staticSecret } from "../secret/markers.ts";
import { answersFor, isAnswerInText, messageFor, policyOf, REASON } from "./script.ts";
import { hasCommands, type Played, playedSteps, type Sequence } from "./sequence.ts";

/** So that a longer history has several pages. */
const PAGES = "limit=20";

interface OpenSocket {
  readonly socket: Socket<Frame | Event>;
  /** The `seq` of the first event that the socket must deliver. */
  readonly from: number;
  stalled?: boolean;
}

/** A conversation, with just enough state to know what to wait for. The audit decides what is right. */
interface DrivenChat {
  readonly chat: Chat;
  readonly sockets: OpenSocket[];
  status: string;
  deleted?: boolean;
  /** Whether a run has made no model call, which is a finding. Calls of later runs are then not waited for. */
  skippedModelCall?: boolean | undefined;
  hasMessage?: boolean | undefined;
  /** The cue of the model call that the provider holds. */
  heldCue?: string | undefined;
  /** The kinds of step that have been taken since the held call arrived. */
  stepsDuringCall: Set<string>;
}

class Driver {
  private readonly chats: DrivenChat[] = [];
  /** For each cue, whether its first reply is held. */
  private readonly cues = new Map<string, boolean>();

  constructor(
    private readonly stage: Stage,
    private readonly sequence: Sequence,
  ) {}

  async play(step: Played): Promise<void> {
    const { label } = step;
    if (step.do === "create") return this.create(label);
    if (step.do === "restart") return this.restart(label);
    const driven = this.chats[step.chat] as DrivenChat;
    const { chat, heldCue, status, sockets } = driven;
    const act = (route: string, body?: object): Promise<unknown> =>
      this.stage.request(label, post(`${chat.path}/${route}`, body));
    const answer = (accept: boolean): Promise<unknown> =>
      act("events/respond_to_confirmation", { accept, reason: REASON });
    const withoutRun = (work: () => Promise<unknown>): Promise<void> => this.settle(driven, label, work, false);
    const withRun = (work: () => Promise<unknown>): Promise<void> => this.settle(driven, label, work, !heldCue);
    if (heldCue) driven.stepsDuringCall.add(step.do);

    switch (step.do) {
      case "ask":
        return withRun(() => this.send(driven, step, answersFor(step.answer, step.number), step.held));
      case "note":
        return withoutRun(() => this.send(driven, step, answersFor("text", step.number)));
      case "run": {
        if (!driven.hasMessage) return;
        if (heldCue) return withoutRun(() => act("run"));
        if (status === "finished") return withoutRun(() => this.untilRunEnds(chat, label, () => chat.resume(label)));
        return withRun(() => chat.resume(label));
      }
      case "release":
        if (!heldCue) return;
        return this.release(driven, label, heldCue);
      case "interrupt":
        driven.heldCue = undefined;
        return withoutRun(async () => {
          await act("interrupt");
          if (heldCue) await this.stage.allowModel("model-left", heldCue);
        });
      case "pause":
        return withoutRun(() => act("pause"));
      case "accept":
        if (status !== "waiting_for_confirmation") return;
        return withRun(() => answer(true));
      case "reject":
        return withoutRun(() => answer(false));
      case "policy":
        return withoutRun(() => act("confirmation_policy", { policy: policyOf(step.confirm) }));
      case "secret":
        return withoutRun(() => act("secrets", { secrets: { TOKEN: marker(this.stage, label.replace(/\W/g, "")) } }));
      case "title":
        return withoutRun(() => this.stage.request(label, post(chat.path, { title: label }, "PATCH")));
      case "switch":
        return withoutRun(async () =>
          act("switch_llm", { llm: await model(this.stage, label, { stream: this.sequence.stream ?? false }) }),
        );
      case "connect":
        return withoutRun(() => this.connect(driven, step));
      case "stall": {
        const newest = sockets.at(-1);
        if (!newest) return;
        newest.stalled = true;
        return withoutRun(() => newest.socket.stall());
      }
      case "leave":
        if (sockets.length === 0) return;
        return withoutRun(() => this.disconnect(driven, `${label}:history`, sockets.splice(-1)));
      case "fork":
        return this.fork(driven, label);
      case "child":
        return this.launchChild(driven, step);
      case "rewind":
        if (heldCue) return;
        return this.rewind(driven, label);
      case "count":
        if (heldCue) return;
        return withoutRun(async () => {});
      case "delete":
        return this.delete(driven, label);
      case "end":
        return withoutRun(() => this.disconnect(driven, `${label}:history`, sockets.splice(0)));
    }
  }

  private async create(label: string): Promise<void> {
    const { confirm, secret, stream = false } = this.sequence;
    const secrets = secret ? { TOKEN: staticSecret(marker(this.stage, label.replace(/\W/g, ""))) } : {};
    const tools = hasCommands(this.sequence) ? ["terminal"] : [];
    const chat = await Chat.start(this.stage, {
      name: label,
      tools,
      llm: { stream },
      settings: { confirmation_policy: policyOf(confirm), secrets },
    });
    this.chats.push({ chat, sockets: [], status: "idle", stepsDuringCall: new Set() });
  }

  private async send(
    driven: DrivenChat,
    { label, number, do: verb }: Played,
    answers: Answer[],
    holds = false,
  ): Promise<void> {
    const cue = await driven.chat.script(
      label,
      ...answers.map((answer, index) => (holds && index === 0 ? held(answer) : answer)),
    );
    this.cues.set(cue, holds);
    driven.hasMessage = true;
    await this.stage.request(label, driven.chat.messageRequest(messageFor(cue, number), verb === "ask"));
  }

  private release(driven: DrivenChat, label: string, cue: string): Promise<void> {
    const { stepsDuringCall, chat } = driven;
    const release = (): Promise<void> => this.stage.release(cue);
    driven.heldCue = undefined;
    if (stepsDuringCall.has("pause"))
      return this.settle(driven, label, () => this.untilRunEnds(chat, label, release), false);
    return this.settle(driven, label, release, stepsDuringCall.has("ask"));
  }

  /**
   * For a run whose end shows neither in the status nor by a model call, but only by a snapshot on the legacy socket.
   */
  private async untilRunEnds(chat: Chat, label: string, work: () => Promise<unknown>): Promise<void> {
    const socket = await chat.legacy(`${label}:watch`, "");
    await work();
    await socket.allow(closingSnapshot());
    await socket.close();
  }

  /**
   * Does the work, and waits for the conversation to come to rest.
   * With `callsModel`, also waits for a model call, since a status from before the call may be stale.
   */
  private async settle(
    driven: DrivenChat,
    label: string,
    work: () => Promise<unknown>,
    callsModel: boolean,
  ): Promise<void> {
    const before = new Map([...this.cues.keys()].map((cue) => [cue, this.stage.modelCalls(cue).length]));
    const statusBefore = driven.status;
    const calledBefore = (at: number): string[] =>
      [...this.cues.keys()].filter((cue) => (this.stage.modelCalls(cue)[before.get(cue) ?? 0] ?? Infinity) < at);
    await work();
    const atRest = ({ execution_status: status }: Conversation, askedAt: number): boolean => {
      const called = calledBefore(askedAt);
      const newlyHeld = called.find((cue) => this.cues.get(cue) && !before.get(cue));
      if (newlyHeld) {
        driven.heldCue = newlyHeld;
        driven.stepsDuringCall = new Set();
        return status === "running";
      }
      if (driven.heldCue) return true;
      if (status === "running") return false;
      if (called.length > 0) return status !== "idle";
      if (!callsModel || driven.skippedModelCall) return true;
      // The run has stopped before it called the model.
      return status !== statusBefore && !["idle", "finished"].includes(status);
    };
    const look = (): Promise<Seen<Conversation>> =>
      this.stage.poll(`${label}:status`, get(driven.chat.path), Conversation, undefined, atRest);
    let seen = await look();
    // One short wait is enough for a run that never begins. A run that is under way on a busy machine gets two more.
    for (let more = 2; more > 0 && seen.value.execution_status === "running" && !driven.heldCue; more -= 1)
      seen = await look();
    driven.status = seen.value.execution_status;
    // A model call can be recorded later than the status that it led to, but not later than the provider's answer to
    // this empty script.
    await this.stage.script(`${label}:heard`, `unused-${this.stage.nonce("unused")}`, []);
    if (callsModel && statusBefore !== "running" && calledBefore(Infinity).length === 0) driven.skippedModelCall = true;
    if (hasCommands(this.sequence)) await driven.chat.file("ledger", `${label}:ledger`);
  }

  private async connect(
    { chat, sockets }: DrivenChat,
    { label, socket: kind, after }: Played & { do: "connect" },
  ): Promise<void> {
    const count = async (): Promise<number> => (await chat.history(`${label}:history`, PAGES)).length;
    let cursor = after;
    if (after !== undefined && after >= 0) cursor = kind === "legacy" ? -1 : Math.min(after, (await count()) - 1);
    const legacyQuery = cursor === undefined ? "" : "?resend_mode=all";
    const socket = kind === "session" ? await chat.session(label, cursor) : await chat.legacy(label, legacyQuery);
    sockets.push({ socket, from: cursor === undefined ? await count() : cursor + 1 });
  }

  /** Reads the history, and gives each socket time to deliver the events of that history that it owes. */
  private async catchUp({ chat }: DrivenChat, label: string, sockets: readonly OpenSocket[]): Promise<void> {
    const events = await chat.history(label, PAGES);
    for (const { socket, from, stalled } of sockets) {
      const owed = new Set(events.slice(from).map(({ id }) => id));
      if (owed.size === 0 || stalled) continue;
      const completesDelivery = (frame: Frame | Event): boolean => {
        owed.delete(eventIn(frame)?.id ?? "");
        return owed.size === 0;
      };
      await socket.allow(completesDelivery, this.stage.patienceMs);
    }
  }

  private async disconnect(driven: DrivenChat, label: string, sockets: readonly OpenSocket[]): Promise<void> {
    await this.catchUp(driven, label, sockets);
    for (const { socket } of sockets) await socket.close();
  }

  private async fork(source: DrivenChat, label: string): Promise<void> {
    await source.chat.history(`${label}:history`, PAGES);
    const fork = {
      chat: await source.chat.fork(label),
      sockets: [],
      status: "idle",
      hasMessage: source.hasMessage,
      skippedModelCall: source.skippedModelCall,
      stepsDuringCall: new Set<string>(),
    };
    this.chats.push(fork);
    await this.settle(fork, label, () => fork.chat.history(`${label}:copy`, PAGES), false);
  }

  private async launchChild({ chat: parent }: DrivenChat, { label, number }: Played): Promise<void> {
    const cue = await parent.script(label, ...answersFor("command", number));
    const request = post(`${parent.path}/children`, { task: messageFor(cue, number), ...SHARED });
    const { value } = await this.stage.json(label, request, 201, Launched);
    const chat = new Chat(this.stage, value.conversation_id, parent.workspace);
    const child = { chat, sockets: [], status: "idle", hasMessage: true, stepsDuringCall: new Set<string>() };
    this.chats.push(child);
    // The child is running already. A cue that is added within the work has all its calls counted as new.
    await this.settle(child, label, async () => this.cues.set(cue, false), true);
  }

  private async rewind(driven: DrivenChat, label: string): Promise<void> {
    const events = await driven.chat.history(`${label}:history`, PAGES);
    const answer = events.find(isAnswerInText);
    if (!answer) return;
    const request = post(`${driven.chat.path}/navigate`, { event_id: answer.id });
    await this.settle(driven, label, () => this.stage.request(label, request), false);
  }

  private async delete(driven: DrivenChat, label: string): Promise<void> {
    const { chat, sockets } = driven;
    const request: HttpRequest = { ...get(chat.path), method: "DELETE" };
    await this.catchUp(driven, `${label}:history`, sockets);
    await this.stage.request(label, request);
    driven.deleted = true;
    driven.heldCue = undefined;
    for (const { socket, stalled } of sockets.splice(0)) {
      if (!stalled) await socket.allow(() => false, this.stage.patienceMs / 3);
      await socket.close();
    }
    await this.stage.request(`${label}:status`, get(chat.path));
  }

  private async restart(label: string): Promise<void> {
    for (const [index, driven] of this.chats.entries())
      if (!driven.deleted) await this.disconnect(driven, `${label}.${index}:history`, driven.sockets.splice(0));
    await this.stage.restart();
    for (const [index, driven] of this.chats.entries()) {
      driven.heldCue = undefined;
      if (driven.deleted) await this.stage.request(`${label}.${index}:status`, get(driven.chat.path));
      else await this.settle(driven, `${label}.${index}`, async () => {}, false);
    }
  }
}

async function playBoth(stage: Stage, sequence: Sequence): Promise<void> {
  const first = new Driver(stage, sequence);
  for (const step of playedSteps(sequence, false)) await first.play(step);
  if (!sequence.twin) return;

  const stream = sequence.twin === "other streaming" ? !sequence.stream : sequence.stream;
  const twin = new Driver(stage, { ...sequence, stream });
  const neighbour = sequence.twin === "busy neighbour" ? await Chat.start(stage, { name: "neighbour" }) : undefined;
  await neighbour?.hold("neighbour");
  for (const step of playedSteps(sequence, true)) {
    // A scenario may take no other step during a restart.
    const noting = step.do === "restart" ? undefined : neighbour?.note(`neighbour ${step.label}`);
    await Promise.all([noting, twin.play(step)]);
  }
}

export async function play(stage: Stage, sequence: Sequence): Promise<void> {
  await playBoth(stage, sequence);
  // Marks the end of the sequence.
  // A sequence that was stopped lacks the mark: it fails `completes`, and is not audited.
  await stage.script("over", `unused-${stage.nonce("unused")}`, []);
}
