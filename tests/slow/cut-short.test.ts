/** A record can end at any entry. No rule of the contract may then fail a good server. */
import { expect, test } from "vitest";
import { loadBundle } from "../../dist/contracts/kit/host.js";
import { Configuration } from "../../dist/evidence-schema/configuration.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { isFailure, outcomesOf } from "../../dist/judge/findings.js";
import { Plays } from "../../dist/judge/plays.js";
import { Replay } from "../../dist/judge/replay.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { readLines } from "../support/cli.ts";
import { runHere } from "../support/runs.ts";

test("no rule fails the good server, wherever its scenario's record is cut", { timeout: 300_000 }, async () => {
  const { verdict, out, evidence } = await runHere({ only: [] });
  expect(verdict.result).toBe("pass");
  const { manifest, program } = loadBundle(builtInBundle(), sha256(builtInBundle()));
  const { seed } = JSON.parse(Buffer.from(JSON.parse(evidence.get("binding.dsse.json")).payload, "base64")).predicate;
  const rules = { program, calls: readLines(`${out}/witness.jsonl`), visits: [] };

  const replay = new Replay(program, seed, Configuration.parse({}));
  const whole = [];
  const plays = new Plays(
    rules.calls,
    (begin) => replay.progressOf(begin),
    (play) => whole.push(play),
  );
  for (const entry of readLines(`${out}/record.jsonl`)) {
    expect(replay.admits(entry)).toBe(true);
    plays.add(entry);
    await replay.feed(entry);
  }
  plays.closeAll();
  expect(new Set(whole.map(({ begin }) => begin.scenario)).size).toBe(verdict.scenarios.length);

  const blamed = new Map();
  for (const play of whole) {
    const scenario = manifest.scenarios.find(({ id }) => id === play.begin.scenario);
    for (let length = 0; length < play.entries.length; length += 1) {
      const cut = { ...play, entries: play.entries.slice(0, length) };
      for (const [id, outcome] of outcomesOf(scenario, cut, rules))
        if (isFailure(outcome) || outcome.finding.code === "contract-error") blamed.set(id, outcome.finding);
    }
  }
  expect(Object.fromEntries(blamed)).toEqual({});
});
