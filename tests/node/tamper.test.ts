import { createPublicKey } from "node:crypto";
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { canonicalJson, sha256 } from "../../dist/evidence-schema/digest.js";
import { signStatement } from "../../dist/evidence-schema/statements.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { codes, failed, rules } from "../support/cli.ts";
import { assemble, KEYS, partsOf, renumber, SIGNERS, verdictOn } from "../support/forge.ts";
import { runHere } from "../support/runs.ts";

let [good, bad] = [];
const OTHER = "0".repeat(64);

beforeAll(async () => {
  const runs = await Promise.all([runHere(), runHere({ faults: ["replay-drops-event"] })]);
  [good, bad] = runs.map(({ evidence }) => partsOf(evidence));
});

/** Made with no key: by whoever carries or stores the evidence. */
const edited = (edit) => async () => {
  const evidence = await assemble(good);
  await edit(evidence);
  return evidence;
};
const editLines = (name, edit) =>
  edited((evidence) => evidence.set(name, Buffer.from(edit(String(evidence.get(name)).split(/(?<=\n)/)).join(""))));
const takenFrom = (name, change) =>
  edited(async (evidence) => evidence.set(name, (await assemble(good, change)).get(name)));
const altered = (name) =>
  edited((evidence) => {
    const envelope = JSON.parse(evidence.get(name));
    const payload = Buffer.from(` ${Buffer.from(envelope.payload, "base64")}`).toString("base64");
    evidence.set(name, Buffer.from(JSON.stringify({ ...envelope, payload })));
  });

/** Signed as it is: by the wrong role, or by an honest controller that recorded a dishonest verifier. */
const signed = (change) => () => assemble(good, change);
const set = (part, fields) => signed((parts) => Object.assign(parts[part], fields));
const recorded = (change) =>
  signed((parts) => {
    change(parts.entries, (wanted) =>
      parts.entries.findIndex((entry) => Object.entries(wanted).every(([key, value]) => entry[key] === value)),
    );
    renumber(parts);
  });
const REPLAY = { scenario: "WS-REPLAY-001" };

const statements = Object.entries(SIGNERS).flatMap(([kind, role]) => {
  const name = `${kind}.dsse.json`;
  // An approval is for many runs, so its stranger is another approval.
  const elsewhere = (parts) =>
    kind === "approval" ? Object.assign(parts.approval, { version: 9 }) : Object.assign(parts, { run: "another" });
  return [
    [`the ${kind} is missing`, edited((evidence) => evidence.delete(name)), "proof-missing"],
    [`the ${kind} is altered`, altered(name), "proof-invalid"],
    [`the ${kind} is from another run`, takenFrom(name, elsewhere), "proof-foreign"],
    ...Object.keys(KEYS)
      .filter((other) => other !== role)
      .map((other) => [`the ${kind} is signed by the ${other}`, set("signers", { [kind]: other }), "proof-invalid"]),
  ];
});

const files = ["record.jsonl", "witness.jsonl", "configuration.json", "server.log"].flatMap((name) => [
  [`${name} is missing`, edited((evidence) => evidence.delete(name)), "proof-missing"],
  [`${name} is altered`, editLines(name, (lines) => [" ", ...lines]), "digest-mismatch"],
]);

const TABLE = [
  ...statements,
  ...files,
  [
    "the binding stands in for the seal",
    edited((all) => all.set("seal.dsse.json", all.get("binding.dsse.json"))),
    "proof-invalid",
  ],
  ["a file is added after the seal", edited((all) => all.set("build.log", Buffer.from("fine"))), "proof-missing"],
  ["a commit is sealed with no provenance", signed((parts) => delete parts.provenance), "proof-missing"],
  ["a run is sealed with no witness", signed((parts) => delete parts.witness), "proof-missing"],
  ["the provenance is of another artifact", set("provenance", { artifact: OTHER }), "digest-mismatch"],
  [
    "the provenance is of another commit",
    signed((parts) => Object.assign(parts.provenance.source, { commit: "d".repeat(40) })),
    "digest-mismatch",
  ],
  ["the controller rewrote the model calls", set("witness", { sha256: OTHER }), "digest-mismatch"],
  ["the sites' visits are sealed with no witness", set("sites", { visits: "{}\n", signed: false }), "proof-missing"],
  [
    "the controller rewrote the sites' visits",
    set("sites", { visits: "", signed: { sha256: OTHER } }),
    "digest-mismatch",
  ],
  [
    "a scenario is played again without cause",
    recorded((entries, at) =>
      entries.push({ ...entries[at({ kind: "begin" })], ms: 1e4, incarnation: 2, retake: true }),
    ),
    "record-invalid",
  ],
  ["the approval had expired", set("approval", { notAfter: "2020-01-01T00:00:00Z" }), "approval-expired"],
  ["the approval was not valid yet", set("approval", { notBefore: "2999-01-01T00:00:00Z" }), "approval-expired"],
  ["the run had another bundle", set("binding", { bundle: OTHER }), "not-approved"],
  ["the run was bound to another configuration", set("binding", { configuration: OTHER }), "not-approved"],
  [
    "the run had another configuration",
    signed((parts) => Object.assign(parts.settings.deadlines, { wait: 999 })),
    "not-approved",
  ],
  [
    "the roster lacks a rule",
    signed((parts) => delete parts.approval.rules["WS-REPLAY-001/completes"]),
    "not-approved",
  ],
  ["an approved run had no sandbox", set("binding", { sandboxed: false }), "unsandboxed"],
  ["an approved build had no sandbox", set("provenance", { sandboxed: false }), "unsandboxed"],

  ["the record is cut", editLines("record.jsonl", (lines) => lines.slice(0, -5)), "digest-mismatch"],
  [
    "the record is reordered",
    editLines("record.jsonl", (lines) => lines.toSpliced(20, 2, lines[21], lines[20])),
    "digest-mismatch",
  ],
  [
    "the record is spliced",
    editLines("record.jsonl", (lines) => lines.with(30, `${JSON.stringify(bad.entries[30])}\n`)),
    "digest-mismatch",
  ],
  ["a sealed record has a gap", signed((parts) => parts.entries.splice(30, 1)), "record-invalid"],
  ["a sealed record is shorter than its seal says", set("seal", { entries: 9999 }), "record-invalid"],
  ["a sealed record goes back in time", recorded((entries) => Object.assign(entries[30], { ms: 0 })), "record-invalid"],
  [
    "a sealed record lacks a model call",
    recorded((entries, at) => entries.splice(at({ kind: "model-call" }), 1)),
    "record-invalid",
  ],
  [
    "a sealed record stops before its scenarios do",
    recorded((entries) => entries.splice(entries.findLastIndex(({ kind }) => kind === "end"))),
    "not-observed",
  ],
  [
    "the server was not killed at the restart",
    recorded((entries, at) => entries.splice(at({ event: "killed" }), 1)),
    "record-invalid",
  ],
  [
    "the restart did not happen",
    recorded((entries, at) => {
      const kept = entries.splice(at({ kind: "restart" })).filter(({ kind }) => kind !== "server");
      entries.push(...kept.map((entry) => ({ ...entry, incarnation: 1 })));
    }),
    "record-invalid",
  ],

  ["the verifier loaded another bundle", set("claim", { bundle: OTHER }), "verifier-deviated"],
  [
    "the verifier skips a step",
    recorded((entries, at) => entries.splice(at({ ...REPLAY, kind: "send" }), 1)),
    "verifier-deviated",
  ],
  [
    "the verifier skips the restart",
    recorded((entries, at) => entries.splice(at({ kind: "restart" }), 1)),
    "verifier-deviated",
  ],
  [
    "the verifier softens a step",
    recorded((entries, at) => Object.assign(entries[at({ ...REPLAY, kind: "send" })], { text: "{}" })),
    "verifier-deviated",
  ],
  [
    "the verifier invents a step",
    recorded((entries, at) =>
      entries.splice(at({ ...REPLAY, kind: "end" }), 0, { ...entries[at({ ...REPLAY, kind: "end" })], kind: "close" }),
    ),
    "verifier-deviated",
  ],
  [
    "the verifier claims a time-out that did not elapse",
    recorded((entries, at) => {
      const index = at({ ...REPLAY, kind: "request" });
      const { ms, incarnation, step } = entries[index];
      entries.splice(index + 1, 0, { ...REPLAY, kind: "end", label: "end", step: step + 1, ms, incarnation });
    }),
    "verifier-deviated",
  ],
  [
    "the controller slept",
    recorded((entries) => {
      for (const entry of entries.slice(40)) entry.ms += 60_000;
    }),
    "controller-stalled",
  ],
];

describe("evidence that is put together again", () => {
  test("passes and fails as before, so each block below is the forgery's doing", async () => {
    expect((await verdictOn(await assemble(good))).result).toBe("pass");
    expect((await verdictOn(await assemble(bad))).result).toBe("fail");
  });

  test.for(TABLE.map(([name, forge, code]) => [name, code, forge]))("%s: %s", async ([, code, forge]) => {
    const verdict = await verdictOn(await forge());
    expect([verdict.result, codes(verdict)[0]]).toEqual(["blocked", code]);
  });

  test("a caller can demand the current approval", async () => {
    const evidence = await assemble(good);
    const [same, next] = await Promise.all(
      [1, 2].map((version) => signStatement("approval", { ...good.approval, version }, {}, KEYS.owner)),
    );
    expect((await verdictOn(evidence, { current: same })).result).toBe("pass");
    expect(codes(await verdictOn(evidence, { current: next }))).toEqual(["approval-superseded"]);
  });

  test("expiry is held against the run's signed time, and any trusted key of the owner will do", async () => {
    const evidence = await assemble(good, ({ approval, binding }) => {
      Object.assign(approval, { notBefore: "2020-01-01T00:00:00Z", notAfter: "2020-02-01T00:00:00Z" });
      binding.startedAt = "2020-01-15T00:00:00Z";
    });
    expect(
      (await verdictOn(evidence, { owners: [KEYS.stranger, KEYS.owner].map((key) => createPublicKey(key)) })).result,
    ).toBe("pass");
  });

  test.for([
    ["its URL", "https://github.com/Acme/server.git", [], "pass", "acme/server"],
    ["a clone of it", ".", ["/src/server", "git@github.com:acme/server.git"], "pass", "acme/server"],
    ["another URL", "https://github.com/other/server", [], "not-approved", undefined],
    ["another URL, by version 0.1.0", "https://github.com/other/server", undefined, "not-approved", undefined],
    ["a clone of another", ".", ["/src/server", "https://github.com/other/server"], "not-approved", undefined],
    ["a folder, by version 0.1.0", "/src/server", undefined, "pass", undefined],
  ])("the approved repository is named only if it is the source: %s", async ([, location, aliases, outcome, named]) => {
    const verdict = await verdictOn(
      await assemble(good, ({ approval, provenance }) => {
        approval.repository = "acme/server";
        provenance.source.location = location;
        provenance.aliases = aliases;
      }),
    );
    expect([codes(verdict)[0] ?? verdict.result, verdict.repository]).toEqual([outcome, named]);
  });

  test("no code runs but the approved bundle's", async () => {
    const bundle = Buffer.from(JSON.stringify({ ...JSON.parse(builtInBundle()), code: "globalThis.ran = true" }));
    for (const given of [bundle, undefined]) {
      expect(codes(await verdictOn(await assemble(good), { bundle: () => given }))).toEqual(["bundle-unavailable"]);
    }
    expect(globalThis.ran).toBeUndefined();
  });

  test("the owner's roster decides what counts, and a caller cannot add to it", async () => {
    const demoted = await assemble(bad, ({ approval }) => {
      for (const id of Object.keys(approval.rules)) if (!id.endsWith("/completes")) approval.rules[id] = "proposed";
    });
    expect((await verdictOn(demoted)).result).toBe("pass");
    await expect(verdictOn(demoted, { require: ["WS-REPLAY-001/live-order"] })).rejects.toThrow("self-approved");
  });

  test("a broken proof outranks a failure, which is still shown", async () => {
    const evidence = await assemble(bad);
    evidence.delete("witness.dsse.json");
    const verdict = await verdictOn(evidence);
    expect(verdict.result).toBe("blocked");
    expect(failed(verdict)).toContain("WS-REPLAY-001/replay-equals-history");
  });

  test.for([
    ["verifier-lost", "fail", true],
    ["cleanup-failed", "fail", true],
    ["interrupted", "blocked", true],
    ["memory-cap", "blocked", false],
    ["candidate-killed", "blocked", false],
  ])("after %s a failing run is %s, and a passing one blocked", async ([code, result, stands]) => {
    const abort = (parts) => Object.assign(parts.seal, { aborted: { code, reason: "so it went" } });
    const verdict = await verdictOn(await assemble(bad, abort));
    expect([verdict.result, failed(verdict).length > 0]).toEqual([result, stands]);
    expect(codes(await verdictOn(await assemble(good, abort)))).toEqual([code]);
  });

  test("a kill long after a failure does not excuse it, but a stall that used up a short deadline does", async () => {
    const late = { aborted: { code: "candidate-killed", reason: "later" }, abortedMs: bad.entries.at(-1).ms + 5000 };
    expect(failed(await verdictOn(await assemble(bad, ({ seal }) => Object.assign(seal, late))))).not.toEqual([]);
    const stalled = await assemble(bad, (parts) => {
      for (const settings of [parts.settings, parts.approval.settings]) settings.deadlines.wait = 9;
      const configuration = sha256(canonicalJson(parts.settings));
      for (const part of [parts.approval, parts.binding, parts.claim]) part.configuration = configuration;
      for (const entry of parts.entries.slice(30)) entry.ms += 4000;
    });
    expect(codes(await verdictOn(stalled))).toEqual(["controller-stalled"]);
  });

  test("a failure beside a failed probe is not the candidate's", async () => {
    const verdict = await verdictOn(
      await assemble(bad, ({ entries }) => {
        for (const entry of entries) if (entry.kind === "probe") entry.healthy = false;
      }),
    );
    expect([codes(verdict), failed(verdict)]).toEqual([["provider-unreachable"], []]);
  });
});

describe("random changes", () => {
  const change = fc.record({
    file: fc.nat(),
    at: fc.nat(),
    how: fc.constantFrom("flip", "cut", "insert", "drop-line", "remove", "swap"),
    bytes: fc.uint8Array({ minLength: 1, maxLength: 8 }),
  });

  function apply(evidence, donor, { file, at, how, bytes }) {
    const name = [...evidence.keys()][file % evidence.size];
    const old = evidence.get(name);
    const index = at % (old.length || 1);
    const lines = String(old).split(/(?<=\n)/);
    const changed = {
      flip: () => Buffer.from(old.map((byte, place) => (place === index ? byte ^ (bytes[0] || 1) : byte))),
      cut: () => old.subarray(0, index),
      insert: () => Buffer.concat([old.subarray(0, index), bytes, old.subarray(index)]),
      "drop-line": () => Buffer.from(lines.toSpliced(at % lines.length, 1).join("")),
      swap: () => donor.get(name),
    }[how];
    if (changed) evidence.set(name, changed());
    else evidence.delete(name);
  }

  test("never improve a verdict or crash the judge", async () => {
    const [passing, failing] = await Promise.all([assemble(good), assemble(bad)]);
    const holds = fc.asyncProperty(
      fc.boolean(),
      fc.array(change, { minLength: 1, maxLength: 3 }),
      async (passes, changes) => {
        const [original, donor] = passes ? [passing, failing] : [failing, passing];
        const evidence = new Map(original);
        for (const each of changes) apply(evidence, donor, each);
        const verdict = await verdictOn(evidence);
        // The seal's own envelope may change where no signature covers it, as in its last line break.
        const intact = [...original].every(
          ([name, bytes]) => name === "seal.dsse.json" || evidence.get(name)?.equals(bytes),
        );
        expect(["blocked", ...(intact ? [passes ? "pass" : "fail"] : [])]).toContain(verdict.result);
        expect(codes(verdict)).not.toContain("internal-error");
      },
    );
    await fc.assert(holds, { seed: 3, numRuns: 120 });
  });

  test("to what the candidate sent never crash the judge or a rule", async () => {
    const holds = fc.asyncProperty(fc.nat(), fc.nat(), fc.jsonValue({ maxDepth: 2 }), async (which, member, value) => {
      const evidence = await assemble(good, ({ entries }) => {
        const sent = entries.flatMap((entry) =>
          entry.kind === "frame" ? [entry.data] : entry.kind === "reply" ? [entry.body] : [],
        );
        const content = sent[which % sent.length];
        const places = [];
        const body = JSON.parse(content.text, function (key, inner) {
          if (key) places.push([this, key]);
          return inner;
        });
        const [holder, key] = places[member % places.length];
        holder[key] = value;
        content.text = JSON.stringify(body);
      });
      const verdict = await verdictOn(evidence);
      expect(rules(verdict)).toHaveLength(36);
      expect(rules(verdict).filter(({ code }) => code === "contract-error")).toEqual([]);
    });
    await fc.assert(holds, { seed: 4, numRuns: 60 });
  });
});
