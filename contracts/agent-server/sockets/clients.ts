/** What one client of a socket does must not harm other clients. */
import { all, each, edit, proof, rule, type Scenario } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { completesTurn, entryNumberOf, httpStatusIs, noteOf } from "../checks.ts";
import { Chat, carrying, message, NO_SUCH_ID, post } from "../client.ts";
import { keepsAnswering } from "../common/rules.ts";
import { SESSION_HEADER } from "../launch.ts";
import { type Channel, carriedNote, exactlyOnce, gotMessage, gotNoMessage, wasClosed } from "./channel.ts";

/** The server takes 50 subscribers to a conversation. */
const VISITORS = 55;

export function neighbours(channel: Channel): Scenario {
  return chatScenario({
    id: `${channel.family}-NEIGHBOUR-001`,
    title: `One client of the ${channel.name} does no harm to another client`,
    scope:
      "Beside one steady client: a client that sends nonsense, 55 clients that come and go, and a client that watches another conversation.",
    async drive(stage) {
      const chat = await Chat.start(stage);
      const other = await Chat.start(stage, { name: "other" });
      const steady = await channel.open(chat, "steady", true);
      const elsewhere = await channel.open(other, "elsewhere", true);
      const noisy = await channel.open(chat, "noisy", false);
      for (const nonsense of ["", "null", "[]", '{"role":5}', '{"type":"auth"}']) await noisy.send(nonsense);
      const target = { path: `${channel.route}/${chat.id}`, headers: SESSION_HEADER };
      for (let visit = 0; visit < VISITORS; visit += 1) {
        const socket = await stage.socket(`visitor ${visit}`, target, channel.schema);
        await socket.allow(() => true);
        await socket.close();
      }
      const newcomer = await stage.socket("newcomer", target, channel.schema);
      await newcomer.allow(() => true);
      const cue = await chat.script("turn", inText);
      await noisy.send(JSON.stringify(message(cue)));
      await chat.settle("turn", cue, { patient: true });
      await newcomer.allow(carrying(await chat.note("note")), stage.patienceMs);
      await newcomer.close();
      await chat.fence("fence", [steady]);
      await other.fence("other fence", [elsewhere]);
      await chat.history("saved");
    },
    rules: [
      rule({
        name: "steady-client-unharmed",
        promise: "A socket's client gets each event exactly once, while other clients send nonsense or come and go",
        symptom: `A client of the ${channel.name} missed an event or got one twice while other clients misbehaved`,
        severity: "high",
        basis: "safety",
        wrongCases: ["leaver-harms-others"],
        check: (record) => exactlyOnce(record, channel, "steady"),
      }),
      rule({
        name: "leavers-free-their-place",
        promise: "Clients that have closed their sockets do not keep a new client out",
        symptom: `A new client could not use the ${channel.name} after earlier clients had closed theirs`,
        severity: "high",
        basis: "safety",
        wrongCases: ["subscribers-leak"],
        check: (record) => gotMessage(record, channel, "newcomer", noteOf(record, "note")),
      }),
      rule({
        name: "no-crosstalk",
        promise: "A socket's client gets no event of another conversation",
        symptom: `A client of the ${channel.name} got an event of another conversation`,
        severity: "critical",
        basis: "safety",
        wrongCases: ["events-cross-conversations"],
        check: (record) =>
          all(
            gotNoMessage(record, channel, "elsewhere", noteOf(record, "note")),
            () => carriedNote(record, channel, "elsewhere", "other fence"),
            () => carriedNote(record, channel, "steady", "note"),
          ),
      }),
      rule({
        name: "frame-starts-turn",
        promise: "A message that is sent as a socket frame starts a turn, also after malformed frames",
        symptom: `A message that was sent as a frame on the ${channel.name} started no turn`,
        severity: "high",
        basis: "docs",
        wrongCases: ["frame-messages-ignored"],
        check: (record) => completesTurn(record, "turn"),
      }),
    ],
  });
}

export function deletion(channel: Channel): Scenario {
  return chatScenario({
    id: `${channel.family}-DELETE-001`,
    title: `The ${channel.name} closes if its conversation does not exist`,
    scope: "A conversation that is deleted while its socket is open, and a conversation that never existed.",
    runs: 0,
    async drive(stage) {
      const chat = await Chat.start(stage);
      const open = await channel.open(chat, "open", false);
      await open.until("a new message", carrying(await chat.note("note")));
      await chat.delete("delete");
      const late = [chat.id, NO_SUCH_ID].map((id, index) =>
        stage.trySocket(`late ${index}`, { path: `${channel.route}/${id}`, headers: SESSION_HEADER }, channel.schema),
      );
      const sockets = [open, ...(await Promise.all(late))].flatMap((socket) => ("close" in socket ? [socket] : []));
      await Promise.all(
        sockets.map((socket) => socket.allow(() => false, stage.patienceMs).then(() => socket.close())),
      );
    },
    rules: [
      rule({
        name: "unknown-is-refused",
        promise: "A socket to a conversation that does not exist is closed",
        symptom: `The ${channel.name} stayed open for a conversation that does not exist`,
        severity: "low",
        basis: "docs",
        wrongCases: ["unknown-socket-stays-open"],
        check: (record) =>
          all(
            each(["late 0", "late 1"], (label) => wasClosed(record, label)),
            () => carriedNote(record, channel, "open", "note"),
          ),
      }),
      rule({
        name: "closes-on-delete",
        promise: "An open socket closes when its conversation is deleted",
        symptom: `The ${channel.name} stayed open after its conversation was deleted`,
        severity: "medium",
        status: "proposed",
        basis: "safety",
        wrongCases: ["delete-leaves-sockets"],
        check(record) {
          const deleted = entryNumberOf(record, "request", "delete");
          const ends = [...record.labelled("closed", "open"), ...record.labelled("broken", "open")];
          return all(
            wasClosed(record, "open"),
            proof(
              "a socket that was open until the deletion",
              ends.every(({ seq }) => seq > deleted),
            ),
            () => carriedNote(record, channel, "open", "note"),
          );
        },
      }),
    ],
  });
}

/** More than the buffers between the server and a client hold. */
const MEGABYTES = 14;
/** The legacy socket is known to hold a pause up, so that wait runs out in every run. */
const LEGACY_PAUSE_MS = 2000;

export function stalledClient(channel: Channel): Scenario {
  const isLegacy = channel.family === "LEGACY";
  return chatScenario({
    id: `${channel.family}-STALL-001`,
    title: `A client of the ${channel.name} that stops reading delays no other client`,
    scope:
      "One client stops reading while 14 MB of messages are posted. Another client connects before the messages, and a third after them. Then the conversation is paused. So much data is sent only to a server under the sandbox's memory cap.",
    sandbox: true,
    needs: { message: 2 * 2 ** 20, scenario: 96 * 2 ** 20, storage: 128 * 2 ** 20 },
    async drive(stage) {
      const chat = await Chat.start(stage);
      await (await channel.open(chat, "stalled", false)).stall();
      // A server that serves its clients in turn comes to this one after the stalled one.
      const steady = await channel.open(chat, "steady", false);
      // Each message must arrive before the next is posted, so that it does not matter which one fills the buffers.
      for (let index = 0; index < MEGABYTES; index += 1) {
        const bulk = await chat.note("bulk", `part-${index}-${"x".repeat(1_000_000)}`);
        if (!(await steady.allow(carrying(`${bulk} part-${index}-`), stage.patienceMs))) break;
      }
      await steady.close();
      const healthy = await channel.open(chat, "healthy", false);
      const note = `note-${stage.nonce("note")}`;
      await stage.attempt("note", chat.messageRequest(note, false));
      await healthy.allow(carrying(note), stage.patienceMs);
      await healthy.close();
      await stage.attempt("pause", post(`${chat.path}/pause`), isLegacy ? LEGACY_PAUSE_MS : stage.patienceMs);
    },
    rules: [
      keepsAnswering("pause"),
      rule({
        name: "others-go-on",
        promise:
          "While one client has stopped reading its socket, posted messages are acknowledged and other clients get their events",
        symptom: `One client that had stopped reading the ${channel.name} held up messages or other clients' events`,
        severity: "high",
        basis: "protocol",
        wrongCases: ["slow-client-blocks-others"],
        check: (record) =>
          all(httpStatusIs(record, "note", 200), gotMessage(record, channel, "healthy", noteOf(record, "note"))),
      }),
      rule({
        name: "connected-client-goes-on",
        promise: "A client that is already connected gets each message while another client has stopped reading",
        symptom: `A connected client missed a message while another had stopped reading the ${channel.name}`,
        severity: "high",
        basis: "protocol",
        wrongCases: ["slow-client-blocks-others"],
        // The scenario posts no further part once a part has not arrived.
        check(record) {
          const posted = record.labelled("request", "bulk").length;
          return gotMessage(record, channel, "steady", `${noteOf(record, "bulk")} part-${posted - 1}-`);
        },
      }),
      rule({
        name: "pause-is-answered",
        promise: "A pause is answered while a client has stopped reading its socket",
        symptom: `A pause was not answered while a client had stopped reading the ${channel.name}`,
        severity: "high",
        status: isLegacy ? "proposed" : "required",
        wrongCases: [edit.drop("pause")],
        check: (record) => httpStatusIs(record, "pause", 200),
      }),
    ],
  });
}
