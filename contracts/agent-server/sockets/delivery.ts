/** Delivery on either socket: to many clients, during writes, in long histories and in any script. */

import {
  all,
  broken,
  each,
  type Finding,
  HOLDS,
  type Observed,
  type Rule,
  rule,
  type Scenario,
  type Socket,
} from "../../kit/index.ts";
import { byFinishing } from "../answers.ts";
import { chatScenario } from "../chat-scenario.ts";
import { httpStatusIs, isRefusedWith4xx, noteOf, showsText } from "../checks.ts";
import { Chat, carrying, get } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { history } from "../history.ts";
import type { Event, Frame } from "../schemas.ts";
import { type Channel, delivers, exactlyOnce, neverTwice, SESSION } from "./channel.ts";

/** Each of these clients connects while so many messages are being posted. */
const WRITES_BESIDE = { "late-1": 1, "late-2": 6, "late-3": 8, "late-4": 12 };
const LATE = Object.keys(WRITES_BESIDE);

function notesBeside(label: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${label}:${index}`);
}

/** The proof that there were writes for a client to miss, or to get twice. */
function wroteMeanwhile(record: Observed): Finding {
  const notes = Object.entries(WRITES_BESIDE).flatMap(([label, count]) => notesBeside(label, count));
  return each(notes, (note) =>
    all(httpStatusIs(record, note, 200), () => showsText(record, "saved", noteOf(record, note))),
  );
}

export function liveDelivery(channel: Channel): Scenario {
  const noRepeat = rule({
    name: "no-repeat-when-joining",
    promise: "A client that connects while messages are being posted gets no event twice",
    symptom: `A client that joined the ${channel.name} while messages were being posted got an event twice`,
    severity: "medium",
    status: "proposed",
    basis: "protocol",
    race: true,
    wrongCases: ["joiner-gets-twice"],
    check: (record) =>
      all(
        each(LATE, (label) => neverTwice(record, channel, label)),
        () => wroteMeanwhile(record),
      ),
  });
  return chatScenario({
    id: `${channel.family}-LIVE-001`,
    title: `Every client of the ${channel.name} gets every event`,
    scope:
      "Three clients are connected from the start. Four more connect while up to twelve messages are being posted. On the legacy socket, a client that connects late may see an event twice.",
    // A server that is busy with other scenarios takes the posts and the connection in turn, and the race does not
    // occur.
    alone: channel === SESSION,
    async drive(stage) {
      const chat = await Chat.start(stage);
      const sockets = [
        await channel.open(chat, "first", true),
        await channel.open(chat, "second", true),
        await channel.open(chat, "new-only", false),
      ];
      await chat.turn("turn", byFinishing);
      for (const [label, count] of Object.entries(WRITES_BESIDE)) {
        const notes = Object.fromEntries(notesBeside(label, count).map((note) => [note, chat.noteRequest(note)]));
        sockets.push(await stage.amid(notes, () => channel.open(chat, label, true)));
      }
      const last = await chat.note("last");
      for (const socket of sockets) await socket.allow(carrying(last), stage.patienceMs);
      await chat.fence("fence", sockets);
      await chat.history("saved");
    },
    rules: [
      rule({
        name: "each-client-each-event",
        promise: "Each connected client gets each saved event once and unchanged",
        symptom: `A client of the ${channel.name} did not get each saved event once and unchanged`,
        severity: "high",
        basis: "protocol",
        wrongCases: ["live-drops-event", "live-repeats-event", "live-alters-event"],
        check: (record) => each(["first", "second", "new-only"], (label) => exactlyOnce(record, channel, label)),
      }),
      rule({
        name: "no-gap-when-joining",
        promise: "A client that connects while messages are being posted misses no event",
        symptom: `A client that joined the ${channel.name} while messages were being posted missed an event`,
        severity: "high",
        basis: "protocol",
        wrongCases: ["joiner-misses-event"],
        check: (record) =>
          all(
            each(LATE, (label) => delivers(record, channel, label)),
            () => wroteMeanwhile(record),
          ),
      }),
      ...(channel === SESSION ? [noRepeat] : []),
    ],
  });
}

/** The server reads a history in pages of 100. */
const CURSORS = [98, 99, 100];

export function longReplay(channel: Channel): Scenario {
  const cursors = channel === SESSION ? CURSORS : [];
  return chatScenario({
    id: `${channel.family}-LONG-001`,
    title: `The ${channel.name} replays a long history`,
    scope:
      "A history of just over 100 events, with no run under way. The session socket also resumes from cursors around the hundredth event.",
    runs: 0,
    async drive(stage) {
      const chat = await Chat.start(stage);
      for (let round = 0; round < 13; round += 1)
        await Promise.all([0, 1, 2, 3].map((each) => chat.note(`note ${round}.${each}`)));
      const last = await chat.note("last");
      const sockets: Socket<Frame | Event>[] = [await channel.open(chat, "replay", true)];
      for (const cursor of cursors) sockets.push(await chat.session(`after ${cursor}`, cursor));
      await sockets[0]?.allow(carrying(last), stage.patienceMs);
      // The legacy socket may resend what was stored while it read its last page, and send it live as well.
      await chat.history("before");
      await chat.fence("fence", sockets);
      await chat.history("saved");
    },
    rules: [
      rule({
        name: "replays-all",
        promise: "The replay of a history of over 100 events loses no event and repeats no event",
        symptom: `The ${channel.name} lost or repeated an event in the replay of a history of over 100 events`,
        severity: "high",
        basis: "protocol",
        wrongCases: ["replay-stops-at-page"],
        check: (record) =>
          all(
            exactlyOnce(record, channel, "replay"),
            ...cursors.map((cursor) => exactlyOnce(record, channel, `after ${cursor}`, cursor + 1)),
          ),
      }),
    ],
  });
}

const SCRIPTS = [
  "العربية עברית \u202eright to left",
  "हिन्दी ไทย e\u0301 é Å Å ﬁ",
  "👩‍👩‍👧 𝒳 \u{10ffff} \ufeff \ufffd",
  "\u0000 \u001b[2J \u007f \u0085 \u2028 \u2029 \r\n\t ",
  '{"type":"sync"} </script> %s $HOME \\u0041 \\',
  "long ".repeat(14_000),
];

export function anyText(channel: Channel): Scenario {
  return chatScenario({
    id: `${channel.family}-TEXT-001`,
    title: `The ${channel.name} carries any text unchanged`,
    scope: "Messages with right-to-left, combining, astral and control characters, markup, and a message of 70 KB.",
    runs: 0,
    async drive(stage) {
      const chat = await Chat.start(stage);
      const socket = await channel.open(chat, "live", false);
      let last = "";
      for (const [index, script] of SCRIPTS.entries()) last = await chat.note(`script ${index}`, script);
      const replay = await channel.open(chat, "replay", true);
      await replay.allow(carrying(last), stage.patienceMs);
      await chat.fence("fence", [socket, replay]);
      await chat.history("saved");
    },
    rules: [
      rule({
        name: "stored-as-sent",
        promise: "A message is stored exactly as it was sent",
        symptom: "A message was not stored exactly as it was sent",
        severity: "high",
        basis: "safety",
        wrongCases: ["text-normalised"],
        check(record) {
          const { events, end } = history(record, "saved");
          const texts = events.flatMap(({ event }) => event.llm_message?.content.map((part) => part.text ?? "") ?? []);
          return each(SCRIPTS, (script, index) =>
            texts.some((text) => text.endsWith(` ${script}`))
              ? HOLDS
              : broken(`the text "script ${index}" unchanged`, "no such message", end),
          );
        },
      }),
      rule({
        name: "delivered-as-stored",
        promise: "Live and replayed frames have a message's text exactly as it was stored",
        symptom: `A frame on the ${channel.name} did not have a message's text as it was stored`,
        severity: "high",
        basis: "protocol",
        wrongCases: ["live-alters-event"],
        check: (record) => each(["live", "replay"], (label) => delivers(record, channel, label)),
      }),
    ],
  });
}

const noCrash = rule({
  name: "taken-or-refused",
  promise: "A message with half a surrogate pair is either accepted, or refused with 4xx",
  symptom: "A message with half a surrogate pair was neither accepted nor refused with 4xx",
  severity: "low",
  status: "proposed",
  basis: "docs",
  wrongCases: ["surrogate-crashes"],
  check: (record) => (record.status("poison").value === 200 ? HOLDS : isRefusedWith4xx(record, "poison")),
});

interface Poison {
  readonly id: string;
  /** Completes "A message …", as in "of over 4 MiB". */
  readonly description: string;
  readonly text: string;
  /** The status and the wrong case of the rule `later-events-reachable`. */
  readonly status: Rule["status"];
  readonly wrongCase: string;
  readonly moreRules?: readonly Rule[];
}

/** A message that the server may refuse, but that must not cut clients off from later events. */
function poison({ id, description, text, status, wrongCase, moreRules = [] }: Poison): Scenario {
  const channel = SESSION;
  return chatScenario({
    id,
    title: `A message ${description} does not cut clients off from later events`,
    scope: `One message ${description}, and then a small message. A new client of the ${channel.name} asks for the whole history.`,
    runs: 0,
    // The message may come back in a page and in a frame, each a little larger.
    needs: { message: 2 * text.length, scenario: 4 * text.length },
    async drive(stage) {
      const chat = await Chat.start(stage);
      await chat.note("first");
      await stage.attempt("poison", chat.messageRequest(text, false), 3 * stage.patienceMs);
      const next = `note-${stage.nonce("next")}`;
      await stage.attempt("next", chat.messageRequest(next, false));
      await stage.attempt(
        "search",
        get(`${chat.path}/events/search?sort_order=TIMESTAMP_DESC&limit=${text.length > 1000 ? 1 : 100}`),
      );
      const socket = await channel.open(chat, "replay", true);
      await socket.allow(carrying(next), stage.patienceMs);
      await socket.close();
    },
    rules: [
      rule({
        name: "later-events-reachable",
        promise: `After a message ${description}, stored or refused, later events can still be posted, searched and replayed`,
        symptom: `After a message ${description}, later events could not be posted, searched or replayed on the ${channel.name}`,
        severity: "high",
        status,
        basis: "protocol",
        wrongCases: [wrongCase],
        check(record) {
          const next = /note-\w+/.exec(record.labelled("request", "next")[0]?.body ?? "")?.[0] ?? "note-";
          const reached = record.frames("replay", channel.schema).some(({ value }) => carrying(next)(value));
          const [closed] = record.labelled("closed", "replay");
          const found = closed ? `close ${closed.code} before it` : "no such frame";
          const replayed = reached
            ? HOLDS
            : broken("the later message in the replay", found, record.status("poison").at, closed?.seq);
          return all(httpStatusIs(record, "next", 200), httpStatusIs(record, "search", 200), replayed);
        },
      }),
      ...moreRules,
    ],
  });
}

export const oversize: Scenario = poison({
  id: "WS-SIZE-001",
  description: "of over 4 MiB",
  text: "x".repeat(2 ** 22 + 100),
  status: "proposed",
  wrongCase: "oversize-accepted",
});

export const surrogate: Scenario = poison({
  id: "WS-TEXT-002",
  description: "with half a surrogate pair",
  text: "cut short \ud83e",
  status: "required",
  wrongCase: "surrogate-breaks-history",
  moreRules: [noCrash, noServerError("poison")],
});
