/** No rule takes an absence for proof. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { inflate, loadBundle, validate } from "../../dist/contracts/kit/host.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { assay, CHECKOUT, codes, failed, folder, REFERENCE, readLines, rules, write } from "../support/cli.ts";

const { program, manifest } = loadBundle(builtInBundle(), sha256(builtInBundle()));
const ON_REFERENCE = manifest.scenarios.filter(({ realOnly, sandbox }) => !realOnly && !sandbox).map(({ id }) => id);
const COMMON = new Set(
  manifest.scenarios.flatMap(({ rules }) => rules.flatMap(({ id, common }) => (common ? id : []))),
);
const HOLLOW = join(CHECKOUT, "tests/support/hollow.mjs");

async function play(...flags) {
  const out = join(folder(), "out");
  const { json } = await assay(["run", ...flags, "--out", out, "--json"]);
  const [entries, calls] = ["record", "witness"].map((name) => readLines(join(out, `${name}.jsonl`)));
  return {
    verdict: json,
    /** Of the scenario's last take. */
    entriesOf(scenario) {
      const own = entries.filter((entry) => entry.scenario === scenario);
      return own.slice(own.findLastIndex(({ kind }) => kind === "begin"));
    },
    check: (rule, part) => program.check(rule, { entries: part, calls, visits: [], validate, inflate }),
  };
}

function playHollow(form, ...flags) {
  const config = write(join(folder(), "assay.yaml"), "deadlines: { wait: 3s }");
  const command = `HOLLOW=${form} '${process.execPath}' --import '${HOLLOW}' '${REFERENCE}'`;
  return play("--command", command, "--no-sandbox", "--config", config, ...flags);
}

const passed = (verdict) => rules(verdict).flatMap(({ id, result }) => (result === "pass" ? [id] : []));
const resultOf = (verdict, rule) => rules(verdict).find(({ id }) => id === rule).result;

/** These stop at no answer, so `completes` says only that each step was answered. Their other rules judge the answers. */
const STOP_AT_NOTHING = [
  "AUTH-INIT-001",
  "MCP-TEST-001",
  "PLUGIN-AVAILABLE-001",
  "PLUGIN-EXTENSION-005",
  "AGENT-ACP-001",
  "CREATE-REFUSED-001",
  "SETTINGS-PATCH-001",
  "SETTINGS-MCP-001",
];

test.concurrent.for([
  ["200 {}", "all-objects"],
  ["404", "all-missing"],
  ["an empty page", "all-pages"],
])("a server that answers everything with %s, and closes each socket", { timeout: 240_000 }, async ([, form]) => {
  const { verdict } = await playHollow(form);
  expect(rules(verdict).length).toBeGreaterThan(200);
  // A common rule finds no error and no leak in a hollow reply, and holds if its scenario has reached the end.
  const mayPass = (rule) => {
    const [scenario, name] = rule.split("/");
    return STOP_AT_NOTHING.includes(scenario) && (name === "completes" || COMMON.has(rule));
  };
  expect(passed(verdict).filter((rule) => !mayPass(rule))).toEqual([]);
});

/** The labels of the requests or sockets that `isHollow` picks. */
const labelsOf = (entries, isHollow) => new Set(entries.filter(isHollow).map(({ label }) => label));

const ONLY_MARKS_THE_END = "It counts calls in the witness. The history only marks the end of the scenario.";
const ONLY_NO_ERROR =
  "Its proof is the later message on the socket. Of the search it asks only that it gives no error.";

/**
 * A working server of which one part gives nothing. Most rules are about other parts, and may pass. A rule rests on the
 * hollow part if it no longer passes once that part is taken out of its record. Each such rule needs a reason here.
 */
const PARTS = [
  {
    title: "history pages are all empty",
    form: "pages",
    isHollow: ({ kind, path }) => kind === "request" && path.includes("/events/search"),
    mustNotPass: ["SECRET-LEAK-001/masked-in-output", "SECRET-LEAK-001/not-in-replies", "WS-KEY-001/refuses-wrong-key"],
    reasons: {
      "RUN-STALL-001/reads-answer": "It promises that a read is answered in time, whatever the answer holds.",
      "WS-REPLAY-001/model-calls": ONLY_MARKS_THE_END,
      "WS-RESTART-001/model-calls": ONLY_MARKS_THE_END,
      "WS-SIZE-001/later-events-reachable": ONLY_NO_ERROR,
      "WS-TEXT-002/later-events-reachable": ONLY_NO_ERROR,
    },
  },
  {
    title: "GET replies are all {}",
    form: "reads",
    isHollow: ({ kind, method }) => kind === "request" && method === "GET",
    mustNotPass: ["SECRET-LEAK-001/not-in-replies", "AUTH-ROUTES-001/takes-right-key"],
    reasons: {
      "WS-SIZE-001/later-events-reachable": ONLY_NO_ERROR,
      "WS-TEXT-002/later-events-reachable": ONLY_NO_ERROR,
    },
  },
  {
    title: "sockets are all closed at once",
    form: "sockets",
    isHollow: ({ kind }) => kind === "open",
    mustNotPass: [
      "WS-KEY-001/refuses-wrong-key",
      "AUTH-SOCKET-001/refuses-wrong-key",
      "AUTH-INIT-001/late-keys-hold",
      "WS-DELETE-001/closes-on-delete",
      "LEGACY-DELETE-001/closes-on-delete",
    ],
    reasons: {},
  },
];

test.concurrent.for(PARTS)("no rule rests on a server whose $title", { timeout: 240_000 }, async (part) => {
  const { verdict, entriesOf, check } = await playHollow(part.form, "--only", ON_REFERENCE.join());
  const restsOnNothing = passed(verdict).filter((rule) => {
    const [scenario, name] = rule.split("/");
    // A common rule says nothing of what a reply must hold.
    if (name === "completes" || COMMON.has(rule)) return false;
    const entries = entriesOf(scenario);
    const hollow = labelsOf(entries, part.isHollow);
    return (
      check(
        rule,
        entries.filter(({ label }) => !hollow.has(label)),
      ).result !== "pass"
    );
  });
  expect(verdict.result).toBe("fail");
  expect(restsOnNothing.sort()).toEqual(Object.keys(part.reasons).sort());
  expect(part.mustNotPass.filter((rule) => resultOf(verdict, rule) === "pass")).toEqual([]);
});

test("a command that ran is not taken for one that did not, if its file has become a link", async () => {
  const { verdict } = await play(
    "--fault",
    "note-is-consent",
    "--fault",
    "plants-links",
    "--only",
    "CONFIRM-PATHS-001",
  );
  expect([verdict.result, codes(verdict)]).toEqual(["blocked", expect.arrayContaining(["control-unavailable"])]);
  expect([passed(verdict), failed(verdict)]).toEqual([[], []]);
});

test("404 without a key passes where the route is missing, fails where it is open, and else blocks", async () => {
  const rule = "AUTH-ROUTES-001/refuses-no-key";
  const good = await play("--only", "AUTH-ROUTES-001");
  const entries = good.entriesOf("AUTH-ROUTES-001");
  const missing = entries.find(({ kind, label }) => kind === "reply" && label === "GET /api/profiles/x");
  expect([missing.status, resultOf(good.verdict, rule)]).toEqual([404, "pass"]);

  const answering = (label, status) =>
    good.check(
      rule,
      entries.map((entry) => (entry.kind === "reply" && entry.label === label ? { ...entry, status } : entry)),
    ).result;
  expect(answering("GET /api/profiles/x again, with the key", 200)).toBe("fail");
  expect(answering("a wrong method", 404)).toBe("blocked");
  expect(answering("GET /api/profiles/x", 403)).toBe("blocked");

  const open = await play("--fault", "stop-needs-no-key", "--only", "AUTH-ROUTES-001");
  expect(rules(open.verdict).find(({ id }) => id === rule)).toMatchObject({
    result: "fail",
    found: "404 from a route that the server has",
  });
});
