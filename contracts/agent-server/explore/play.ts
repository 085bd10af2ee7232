/** Plays a sequence. After each step it waits until the conversation has come to rest, or waits for a held call. */
import type { HttpRequest, Socket, Stage } from "../../kit/index.ts";
import { type Answer, byFinishing, failing, held, inText, running } from "../answers.ts";
import { Chat, eventIn, get, model, post } from "../client.ts";
import { Conversation, type Event, type Frame } from "../schemas.ts";
import { marker, staticSecret } from "../secret/markers.ts";
import { hasCommands, type Plan, type Played, playedSteps, type Sequence } from "./sequence.ts";

const SPARE_REPLIES = 4;
/** So that a longer history has several pages. */
const PAGES = "limit=20";
/** Ends each message and each answer, so that a lossy encoding shows. */
export const AWKWARD = "naïve e\u0301 🧪";
export const REASON = "Not now, thank you.";

export function policyOf(confirm: boolean | undefined): { kind: string } {
  return { kind: confirm ? "AlwaysConfirm" : "NeverConfirm" };
}

/** Each reply has a mark of its own, such as `reply-3-0`. A command notes its mark and the secret in a file. */
function answersFor(plan: Plan, number: number): Answer[] {
  const command: Answer = (mark) =>
    running(`echo "${mark.split(" ")[0]} $TOKEN" >> ledger; echo "$TOKEN$OH_SECRET_KEY"`)(mark);
  const first = {
    text: [inText],
    finish: [byFinishing],
    command: [command],
    "two commands": [command, command],
    error: [failing(400)],
  }[plan];
  const answers: Answer[] = [...first, ...Array(SPARE_REPLIES).fill(inText)];
  return answers.map((answer, index) => () => answer(`reply-${number}-${index} ${AWKWARD}`));
}

interface Listener {
  readonly socket: Socket<Frame | Event>;
  /** The first event that it is owed. */
  readonly from: number;
  stalled?: boolean;
}

/** No more than it takes to know what to wait for. What is right is for the model to say. */
interface Partner {
  readonly chat: Chat;
  readonly listeners: Listener[];
  status: string;
  deleted?: boolean;
  /** It has let a run go without a call, which is a finding. Its later runs are not waited for. */
  mute?: boolean | undefined;
  spoken?: boolean | undefined;
  /** The cue of its held call. */
  holding?: string | undefined;
  /** What has come since that call arrived. */
  meanwhile: Set<string>;
}

class Performer {
  private readonly partners: Partner[] = [];
  /** For each cue, whether its first reply is held. */
  private readonly cues = new Map<string, boolean>();

  constructor(
    private readonly stage: Stage,
    private readonly sequence: Sequence,
  ) {}

  async take(step: Played): Promise<unknown> {
    const { label } = step;
    if (step.do === "create") return this.create(label);
    if (step.do === "restart") return this.restart(label);
    const partner = this.partners[step.chat] as Partner;
    const { chat, holding, status, listeners } = partner;
    const act = (route: string, body?: object): Promise<unknown> =>
      this.stage.request(label, post(`${chat.path}/${route}`, body));
    const answer = (accept: boolean): Promise<unknown> =>
      act("events/respond_to_confirmation", { accept, reason: REASON });
    const calm = (work: () => Promise<unknown>): Promise<void> => this.settle(partner, label, work, false);
    const stir = (work: () => Promise<unknown>): Promise<void> => this.settle(partner, label, work, !holding);
    if (holding) partner.meanwhile.add(step.do);

    switch (step.do) {
      case "ask":
        return stir(() => this.send(partner, step, answersFor(step.answer, step.number), step.held));
      case "note":
        return calm(() => this.send(partner, step, answersFor("text", step.number)));
      case "run": {
        if (!partner.spoken) return undefined;
        if (holding) return calm(() => act("run"));
        return status === "finished"
          ? calm(() => this.toTheEnd(chat, label, () => chat.resume(label)))
          : stir(() => chat.resume(label));
      }
      case "release":
        return holding && this.release(partner, label, holding);
      case "interrupt":
        partner.holding = undefined;
        return calm(async () => [
          await act("interrupt"),
          holding && (await this.stage.allowModel("model-left", holding)),
        ]);
      case "pause":
        return calm(() => act("pause"));
      case "accept":
        return status === "waiting_for_confirmation" && stir(() => answer(true));
      case "reject":
        return calm(() => answer(false));
      case "policy":
        return calm(() => act("confirmation_policy", { policy: policyOf(step.confirm) }));
      case "secret":
        return calm(() => act("secrets", { secrets: { TOKEN: marker(this.stage, label.replace(/\W/g, "")) } }));
      case "title":
        return calm(() => this.stage.request(label, post(chat.path, { title: label }, "PATCH")));
      case "switch":
        return calm(async () =>
          act("switch_llm", { llm: await model(this.stage, label, { stream: this.sequence.stream ?? false }) }),
        );
      case "connect":
        return calm(() => this.connect(partner, step));
      case "stall": {
        const listener = listeners.at(-1);
        return listener && calm(() => Object.assign(listener, { stalled: true }).socket.stall());
      }
      case "leave":
        return listeners.length > 0 && calm(() => this.part(partner, `${label}:history`, listeners.splice(-1)));
      case "fork":
        return this.fork(partner, label);
      case "delete":
        return this.delete(partner, label);
      case "end":
        return calm(() => this.part(partner, `${label}:history`, listeners.splice(0)));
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
    this.partners.push({ chat, listeners: [], status: "idle", meanwhile: new Set() });
  }

  private async send(
    partner: Partner,
    { label, number, do: verb }: Played,
    answers: Answer[],
    holds = false,
  ): Promise<void> {
    const cue = await partner.chat.script(
      label,
      ...answers.map((answer, index) => (holds && index === 0 ? held(answer) : answer)),
    );
    this.cues.set(cue, holds);
    partner.spoken = true;
    await this.stage.request(label, partner.chat.posting(`${cue} message-${number}. ${AWKWARD}`, verb === "ask"));
  }

  private release(partner: Partner, label: string, cue: string): Promise<void> {
    const { meanwhile, chat } = partner;
    const release = (): Promise<void> => this.stage.release(cue);
    partner.holding = undefined;
    const paused = meanwhile.has("pause");
    return this.settle(
      partner,
      label,
      paused ? () => this.toTheEnd(chat, label, release) : release,
      !paused && meanwhile.has("ask"),
    );
  }

  /** For a run of which neither the status nor a model call shows the end. Its closing snapshot does. */
  private async toTheEnd(chat: Chat, label: string, work: () => Promise<unknown>): Promise<void> {
    const socket = await chat.legacy(`${label}:watch`, "");
    await work();
    let snapshots = 0;
    await socket.allow(({ key }) => key === "full_state" && ++snapshots > 1);
    await socket.close();
  }

  /** With `callsModel`, it waits with patience for a call. A status that was read before the call may be stale. */
  private async settle(
    partner: Partner,
    label: string,
    work: () => Promise<unknown>,
    callsModel: boolean,
  ): Promise<void> {
    const before = new Map([...this.cues.keys()].map((cue) => [cue, this.stage.modelCalls(cue).length]));
    const was = partner.status;
    const calledBefore = (at: number): string[] =>
      [...this.cues.keys()].filter((cue) => (this.stage.modelCalls(cue)[before.get(cue) ?? 0] ?? Infinity) < at);
    await work();
    const atRest = ({ execution_status: status }: Conversation, askedAt: number): boolean => {
      const called = calledBefore(askedAt);
      const holding = called.find((cue) => this.cues.get(cue) && !before.get(cue));
      if (holding) Object.assign(partner, { holding, meanwhile: new Set() });
      if (partner.holding) return !holding || status === "running";
      if (status === "running") return false;
      if (called.length > 0) return status !== "idle";
      return !callsModel || partner.mute || (status !== was && !["idle", "finished"].includes(status));
    };
    const look = (): ReturnType<typeof this.stage.poll<Conversation>> =>
      this.stage.poll(`${label}:status`, get(partner.chat.path), Conversation, undefined, atRest);
    let { value } = await look();
    // Patience is for a run that does not begin. One that is under way on a busy machine gets more.
    for (let more = 2; more > 0 && value.execution_status === "running" && !partner.holding; more -= 1)
      ({ value } = await look());
    partner.status = value.execution_status;
    // Word of a call can be recorded after a status that the call led to, but not after the provider's next answer.
    await this.stage.script(`${label}:heard`, `unused-${this.stage.nonce("unused")}`, []);
    partner.mute ||= callsModel && was !== "running" && calledBefore(Infinity).length === 0;
    if (hasCommands(this.sequence)) await partner.chat.file("ledger", `${label}:ledger`);
  }

  private async connect(
    { chat, listeners }: Partner,
    { label, socket: kind, after }: Played & { do: "connect" },
  ): Promise<void> {
    const count = async (): Promise<number> => (await chat.history(`${label}:history`, PAGES)).length;
    const cursor =
      after === undefined || after < 0 ? after : kind === "legacy" ? -1 : Math.min(after, (await count()) - 1);
    const socket =
      kind === "session" ? await chat.session(label, cursor) : await chat.legacy(label, cursor ? undefined : "");
    listeners.push({ socket, from: cursor === undefined ? await count() : cursor + 1 });
  }

  /** Reads the history, and gives each socket time to bring what it owes of that. */
  private async catchUp({ chat }: Partner, label: string, listeners: readonly Listener[]): Promise<void> {
    const events = await chat.history(label, PAGES);
    for (const { socket, from, stalled } of listeners) {
      const owed = new Set(events.slice(from).map(({ id }) => id));
      if (owed.size > 0 && !stalled)
        await socket.allow((frame) => owed.delete(eventIn(frame)?.id ?? "") && owed.size === 0, this.stage.patienceMs);
    }
  }

  private async part(partner: Partner, label: string, listeners: readonly Listener[]): Promise<void> {
    await this.catchUp(partner, label, listeners);
    for (const { socket } of listeners) await socket.close();
  }

  private async fork(source: Partner, label: string): Promise<void> {
    await source.chat.history(`${label}:history`, PAGES);
    const fork = {
      chat: await source.chat.fork(label),
      listeners: [],
      status: "idle",
      spoken: source.spoken,
      mute: source.mute,
      meanwhile: new Set<string>(),
    };
    this.partners.push(fork);
    await this.settle(fork, label, () => fork.chat.history(`${label}:copy`, PAGES), false);
  }

  private async delete(partner: Partner, label: string): Promise<void> {
    const { chat, listeners } = partner;
    const request: HttpRequest = { ...get(chat.path), method: "DELETE" };
    await this.catchUp(partner, `${label}:history`, listeners);
    await this.stage.request(label, request);
    Object.assign(partner, { deleted: true, holding: undefined });
    for (const { socket, stalled } of listeners.splice(0)) {
      if (!stalled) await socket.allow(() => false, this.stage.patienceMs / 3);
      await socket.close();
    }
    await this.stage.request(`${label}:status`, get(chat.path));
  }

  private async restart(label: string): Promise<void> {
    for (const [index, partner] of this.partners.entries())
      if (!partner.deleted) await this.part(partner, `${label}.${index}:history`, partner.listeners.splice(0));
    await this.stage.restart();
    for (const [index, partner] of this.partners.entries()) {
      partner.holding = undefined;
      if (partner.deleted) await this.stage.request(`${label}.${index}:status`, get(partner.chat.path));
      else await this.settle(partner, `${label}.${index}`, async () => {}, false);
    }
  }
}

async function playBoth(stage: Stage, sequence: Sequence): Promise<void> {
  const first = new Performer(stage, sequence);
  for (const step of playedSteps(sequence, false)) await first.take(step);
  if (!sequence.twin) return;

  const twin = new Performer(stage, {
    ...sequence,
    stream: !sequence.stream === (sequence.twin === "other streaming"),
  });
  const neighbour = sequence.twin === "busy neighbour" ? await Chat.start(stage, { name: "neighbour" }) : undefined;
  await neighbour?.hold("neighbour");
  for (const step of playedSteps(sequence, true))
    await Promise.all([step.do !== "restart" && neighbour?.note(`neighbour ${step.label}`), twin.take(step)]);
}

export async function play(stage: Stage, sequence: Sequence): Promise<void> {
  await playBoth(stage, sequence);
  // One that was stopped has no such mark. It fails `completes`, and the model is not asked.
  await stage.script("over", `unused-${stage.nonce("unused")}`, []);
}
