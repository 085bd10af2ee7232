/** A tiny contract, and records of it that are written out by hand. Nothing is started and nothing is signed. */
import { all, contract, equal, rule, scenario, schema } from "../../contracts/kit/index.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { Lanes } from "../../evidence-schema/lanes.ts";
import { Entry } from "../../evidence-schema/record.ts";
import { evaluate } from "../../judge/evaluate.ts";
import { scenarioVerdict, tally } from "../../judge/tally.ts";

const Word = schema("word", { type: "string" });
const GET = (path) => ({ method: "GET", path });
const says = (label, word) =>
  rule({ name: label, promise: "", check: (record) => equal("the word", record.body(label, Word), word) });

/** Asks for two words in turn. */
const twoWords = (id) =>
  scenario({
    id,
    title: "",
    scope: "",
    async drive(stage) {
      await stage.request("first", GET("/first"));
      await stage.request("second", GET("/second"));
    },
    rules: [says("first", "good"), says("second", "good")],
  });

export const program = contract({
  name: "tiny",
  version: "1",
  launch: { environment: {}, readyPath: "/" },
  scenarios: [
    twoWords("A-1"),
    twoWords("B-1"),
    scenario({
      id: "POLL-1",
      title: "",
      scope: "",
      drive: (stage) => stage.poll("status", GET("/status"), Word, undefined, (word) => word !== "busy"),
      rules: [says("status", "good")],
    }),
    scenario({
      id: "KILL-1",
      title: "",
      scope: "",
      async drive(stage) {
        await stage.restartAfter({ write: GET("/write") });
        await stage.request("after", GET("/after"));
      },
      rules: [says("after", "good")],
    }),
    scenario({
      id: "COUNT-1",
      title: "",
      scope: "",
      drive: (stage) => stage.request("first", GET("/first")),
      rules: [
        rule({
          name: "at-the-end",
          promise: "",
          check(record) {
            const ended = record.labelled("end", "end").length > 0;
            const waiting = { result: "blocked", code: "not-observed", reason: "No end." };
            return all(ended ? { result: "pass" } : waiting, says("first", "good").check(record));
          },
        }),
      ],
    }),
  ],
});

const DIGEST = "0".repeat(64);
const text = (value) => ({ text: JSON.stringify(value) });

export const begin = (scenario, more) => ({ kind: "begin", scenario, ...more });
export const ask = (scenario, step, label, more) => ({
  ...{ kind: "request", scenario, label, step },
  ...{ headers: {}, ...GET(`/${label}`), ...more },
});
export const answer = (scenario, step, label, word) => ({
  ...{ kind: "reply", scenario, label, step },
  ...{ status: 200, headers: text({}), body: text(word) },
});
export const exchange = (scenario, step, label, word) => [
  ask(scenario, step, label),
  answer(scenario, step, label, word),
];
export const hangUp = (scenario, step, label) => ({ kind: "broken", scenario, label, step, detail: "socket hang up" });
export const end = (scenario, step, label = "end") => ({ kind: "end", scenario, label, step });
export const server = (event, more) => ({
  kind: "server",
  event,
  detail: event === "exited" ? "exit status 1" : "",
  ...more,
});
export const restarted = (more) => [server("killed", more), server("started"), server("ready")];
export const probe = (more) => ({ kind: "probe", healthy: true, detail: "", ...more });
/** So many seconds pass, with a probe at the end of each. */
export const seconds = (count, more) => Array.from({ length: count }, () => probe({ after: 1000, ...more }));

/** A whole play of A-1 or B-1. */
export const play = (scenario, first = "good", second = "good", more = {}) => [
  begin(scenario, more),
  ...exchange(scenario, 0, "first", first),
  ...exchange(scenario, 1, "second", second),
  end(scenario, 2),
];

/** Each fact comes 10 ms after the last, or as many as its `after` says. */
export function stamp(...facts) {
  const lanes = new Lanes();
  const claim = { kind: "claim", binding: DIGEST, bundle: DIGEST, configuration: DIGEST };
  let ms = 0;
  return [server("started"), server("ready"), claim, ...facts.flat(2)].map(({ after = 10, ...fact }, seq) => {
    ms += after;
    return Entry.parse({ ...fact, seq, ms, incarnation: lanes.note(fact) });
  });
}

/** `abort` is the code in the seal, and how long after the last entry the controller noticed. */
export async function judgeRecord(entries, { abort, proposed = [], calls = [], ids, probes = "inside" } = {}) {
  const played = ids ?? entries.flatMap(({ kind, scenario }) => (kind === "begin" ? [scenario] : []));
  const scenarios = program.manifest.scenarios.filter(({ id }) => played.includes(id));
  const statuses = Object.fromEntries(
    scenarios.flatMap(({ id, rules }) =>
      rules.map((each) => [each.id, proposed.includes(id) ? "proposed" : "required"]),
    ),
  );
  const aborted = abort ? { code: abort.code, reason: "So it went." } : null;
  const abortedMs = abort && (abort.atMs ?? entries.at(-1).ms + (abort.after ?? 1));
  const { findings, flaws } = await evaluate({
    ...{ program, calls, visits: [], scenarios, statuses, record: [entries] },
    binding: {
      digest: DIGEST,
      predicate: { bundle: DIGEST, configuration: DIGEST, seed: "", scenarios: played, probes },
    },
    seal: { entries: entries.length, aborted, abortedMs },
    configuration: Configuration.parse({}),
  });
  const causes = [...(aborted ? [aborted] : []), ...flaws];
  const verdicts = scenarios.map((each) => scenarioVerdict(each, statuses, findings, causes));
  const { result, blockers } = tally(verdicts, causes);
  const failed = [...findings].filter(([id, { result }]) => result === "fail" && statuses[id] === "required");
  return { result, codes: blockers.map(({ code }) => code), failed: failed.map(([id]) => id), findings };
}
