import {
  all,
  each,
  edit,
  equal,
  type Observed,
  proof,
  type Rule,
  rule,
  type Scenario,
  type Severity,
} from "../../kit/index.ts";
import { httpStatusIs, wasServed } from "../checks.ts";
import { get } from "../client.ts";
import { type Query, type Scope, SERVER } from "../file/scope.ts";
import { runLines } from "../file/shell.ts";
import { same } from "../file/table.ts";
import { Anything } from "../schemas.ts";
import {
  awaitOutput,
  BashEvent,
  BashPage,
  Cleared,
  clearing,
  contentOf,
  execute,
  executing,
  OWN_HISTORY,
  readPages,
  searching,
  start,
  UNKNOWN_ID,
} from "./commands.ts";

/** Three commands, each followed by its one output. */
const EVERY_EVENT = [0, 1, 2, 3, 4, 5];

interface Search {
  readonly parameters: (secondCommand: BashEvent) => Query;
  /** The events of each page, by their places in the whole history. */
  readonly pages: readonly (readonly number[])[];
}
type Searches = Readonly<Record<string, Search>>;

const FILTERS: Searches = {
  commands: { parameters: () => ({ kind__eq: "BashCommand" }), pages: [[0, 2, 4]] },
  outputs: { parameters: () => ({ kind__eq: "BashOutput" }), pages: [[1, 3, 5]] },
  "one command": { parameters: ({ id }) => ({ command_id__eq: id }), pages: [[3]] },
  "unknown command": { parameters: () => ({ command_id__eq: UNKNOWN_ID }), pages: [[]] },
  since: { parameters: ({ timestamp }) => ({ timestamp__gte: timestamp }), pages: [[2, 3, 4, 5]] },
  before: { parameters: ({ timestamp }) => ({ timestamp__lt: timestamp }), pages: [[0, 1]] },
  "any order": { parameters: () => ({ kind__eq: "BashOutput", order__gt: -1 }), pages: [[1, 3, 5]] },
  "later order": { parameters: () => ({ kind__eq: "BashOutput", order__gt: 0 }), pages: [[]] },
};

const PAGES: Searches = {
  "by four": { parameters: () => ({ limit: 4 }), pages: [EVERY_EVENT.slice(0, 4), [4, 5]] },
  "by six": { parameters: () => ({ limit: 6 }), pages: [EVERY_EVENT] },
  "newest first": { parameters: () => ({ limit: 5, sort_order: "TIMESTAMP_DESC" }), pages: [[5, 4, 3, 2, 1], [0]] },
};

const FILTERED_PAGES: Searches = {
  "filtered page": { parameters: () => ({ kind__eq: "BashOutput", order__gt: 0, limit: 1 }), pages: [[]] },
};

/** The same digits in a zone that is ahead of UTC name a time before every event. */
const ZONES: Searches = {
  "other zone": {
    parameters: ({ timestamp }) => ({ timestamp__gte: timestamp.replace(/Z$|\+00:00$/, "+02:00") }),
    pages: [EVERY_EVENT],
  },
};

const BAD_SEARCHES: Readonly<Record<string, Query>> = {
  "limit 0": { limit: 0 },
  "limit 101": { limit: 101 },
  "bad kind": { kind__eq: "Other" },
  "bad command id": { command_id__eq: "x" },
};

function wholeHistory(record: Observed): BashEvent[] {
  return record.body("all", BashPage).value.items;
}

function searchRule(
  name: string,
  promise: string,
  symptom: string,
  severity: Severity,
  searches: Searches,
  wrongCases: Rule["wrongCases"],
): Rule {
  return rule({
    name,
    promise,
    symptom,
    severity,
    basis: "docs",
    wrongCases,
    check(record) {
      const events = wholeHistory(record);
      if (events.length !== EVERY_EVENT.length) return proof("a history of three commands", false);
      return each(Object.entries(searches), ([label, { pages }]) => {
        const found = record.bodies(label, BashPage).map(({ value }) => value.items);
        const expected = pages.map((page) => page.map((index) => events[index]));
        return same(`the pages "${label}"`, { value: found, at: record.reply(label).seq }, expected);
      });
    },
  });
}

const RULES: readonly Rule[] = [
  rule({
    name: "keeps-each-event",
    promise:
      "The bash history has each command with its folder and time-out, and then its output, as the replies gave them",
    symptom: "The bash history lacked a command or its output, or differed from the replies",
    severity: "medium",
    basis: "docs",
    wrongCases: [edit.field("first", "timeout", 30), edit.field("second", "id", UNKNOWN_ID)],
    check(record) {
      const { value: first, at: startedAt } = record.body("first", BashEvent);
      const { value: page, at } = record.body("all", BashPage);
      const [, , second, , third] = page.items;
      const { cwd } = JSON.parse(record.labelled("request", "first")[0]?.body ?? "{}");
      const expected = [
        { kind: "BashCommand", command: "printf one", cwd, timeout: 300 },
        { kind: "BashOutput", command_id: first.id, order: 0, exit_code: 0, stdout: "one" },
        { kind: "BashCommand", command: "printf two >&2", cwd, timeout: 300 },
        { kind: "BashOutput", command_id: second?.id, order: 0, exit_code: 0, stderr: "two" },
        { kind: "BashCommand", command: "exit 3", cwd, timeout: 77 },
        { kind: "BashOutput", command_id: third?.id, order: 0, exit_code: 3 },
      ];
      return all(
        same("the history", { value: page.items.map(contentOf), at }, expected),
        same("the started command", { value: first, at: startedAt }, page.items[0]),
        same("the result", record.body("second", BashEvent), page.items[3]),
      );
    },
  }),
  searchRule(
    "filters",
    "A search of bash events by kind, command, time or order gives exactly the events that fit",
    "A filtered search of bash events did not give exactly the events that fit",
    "medium",
    FILTERS,
    [edit.remove("since", "items.0")],
  ),
  searchRule(
    "pages",
    "The pages of a search of bash events are full, and have each event once, in the asked order",
    "Paging through bash events gave a short page, or lost, repeated or reordered an event",
    "medium",
    PAGES,
    [edit.remove("by four", "items.0", { index: 1 })],
  ),
  searchRule(
    "no-empty-pages",
    "A search of bash events that nothing fits has one page, whatever its limit",
    "A search of bash events that nothing fits did not give a single empty page",
    "low",
    FILTERED_PAGES,
    [edit.field("filtered page", "items", [{ kind: "BashOutput", id: UNKNOWN_ID, timestamp: "" }])],
  ),
  searchRule(
    "time-zone",
    "A search of bash events by time takes the time zone of its bound into account",
    "A search of bash events by time did not take the time zone of its bound into account",
    "medium",
    ZONES,
    [edit.remove("other zone", "items.0")],
  ),
  rule({
    name: "refuses-bad-search",
    promise: "A search of bash events with a bad limit, kind or command id gets 422",
    symptom: "A search of bash events with a bad limit, kind or command id did not get 422",
    severity: "low",
    wrongCases: [edit.status("limit 101", 500)],
    check: (record) =>
      all(
        each(Object.keys(BAD_SEARCHES), (label) => httpStatusIs(record, label, 422)),
        proof("a search that is served", wasServed(record, "all", "printf one")),
      ),
  }),
  rule({
    name: "by-id",
    promise: "A bash event can be read by its id, alone or in a batch, and an unknown id gives 404 or null",
    symptom: "A read of bash events by id gave the wrong event, or the wrong answer for an unknown id",
    severity: "medium",
    basis: "docs",
    wrongCases: [edit.remove("batch", "1"), edit.field("one event", "stderr", null), edit.status("no event", 200)],
    check(record) {
      const events = wholeHistory(record);
      return all(
        same("the event", record.body("one event", BashEvent), events[3]),
        same("the batch", record.body("batch", Anything), [events[3], null, events[2]]),
        httpStatusIs(record, "no event", 404),
      );
    },
  }),
  rule({
    name: "clears",
    promise: "Clearing the bash history removes every event, and says how many there were",
    symptom: "Clearing the bash history left events behind, or reported the wrong number",
    severity: "medium",
    basis: "docs",
    wrongCases: [edit.field("clear", "cleared_count", 0), edit.status("cleared event", 200)],
    check: (record) =>
      all(
        equal("the reply", record.body("clear", Cleared), { cleared_count: EVERY_EVENT.length }),
        equal("the history", record.body("cleared", BashPage), { items: [], next_page_id: null }),
        httpStatusIs(record, "cleared event", 404),
      ),
  }),
];

export function commandHistory(scope: Scope): Scenario {
  return scope.scenario({
    id: `BASH-HISTORY-${scope.number}`,
    title: `The history of commands can be searched, read and cleared through ${scope.routes}`,
    scope: "One command that is started, and two that are executed.",
    ...(scope === SERVER ? OWN_HISTORY : {}),

    async drive(stage) {
      const place = await scope.open(stage);
      const events = `${place.api}/bash/bash_events/`;
      await runLines(stage, "set-up", place.folder, []);
      await stage.json("empty", clearing(place), 200, Cleared);
      await awaitOutput(stage, "first output", place, await start(stage, "first", place, "printf one"));
      const output = await execute(stage, "second", place, "printf two >&2");
      await stage.request("third", executing("exit 3", { timeout: 77 })(place));

      const { value } = await stage.json("all", searching(place), 200, BashPage);
      const command = value.items[2] ?? output;
      for (const [label, { parameters }] of Object.entries({ ...FILTERS, ...PAGES, ...FILTERED_PAGES, ...ZONES })) {
        await readPages(stage, label, place, parameters(command));
      }
      for (const [label, parameters] of Object.entries(BAD_SEARCHES)) {
        await stage.request(label, searching(place, parameters));
      }
      const { id } = value.items[3] ?? output;
      await stage.request("one event", get(events + id));
      await stage.request("no event", get(events + UNKNOWN_ID));
      await stage.request("batch", { ...get(events), json: [id, UNKNOWN_ID, command.id] });

      await stage.request("clear", clearing(place));
      await stage.request("cleared", searching(place));
      await stage.request("cleared event", get(events + id));
    },

    rules: RULES,
  });
}
