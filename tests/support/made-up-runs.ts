/** Runs that take no time: real log entries, and an archive that has little more than a signed verdict. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { endOf } from "../../dist/controller/state/attempts.js";
import { packArchive } from "../../dist/evidence-schema/archive.js";
import { bytesOf } from "../../dist/evidence-schema/bulk.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { signStatement } from "../../dist/evidence-schema/statements.js";
import { predicateOf, write } from "./cli.ts";
import { assemble, KEYS, verdictOn } from "./forge.ts";
import { PARTS } from "./ledger.ts";

export const commitFrom = (...words) => sha256(words.join()).slice(0, 40);

const verdicts = {};
for (const result of ["pass", "fail"]) verdicts[result] = await verdictOn(await assemble(PARTS[result]));

export const madeUpJudge = async (evidence) => predicateOf(String(await bytesOf(evidence.get("verdict.dsse.json"))));

/** Gives the run's first two log entries, and its verdict for a result or for the code that blocks it. */
export function madeUpRun({ digest, predicate }, run, { ref, base, pull, daily }) {
  const { repository, version, bundle, configuration } = predicate;
  const commit = base ? commitFrom(ref, base) : ref;
  const source = { ...PARTS.pass.provenance.source, ref, commit, tree: commit, merge: base && { head: ref, base } };
  const candidate = { ...PARTS.pass.binding.candidate, revision: commit };
  const terms = { owner: "", selfApproved: false, repository, version, bundle, configuration };
  const about = { run, approval: digest, seal: sha256(run), source, candidate };
  return {
    events: [
      { kind: "began", asked: `git ${ref}`, ...terms, daily, git: { ref, base }, filtered: false, forPull: pull },
      { kind: "bound", candidate, source, binding: bundle },
    ],
    verdictOf: (result) =>
      verdicts[result]
        ? { ...verdicts[result], ...about }
        : {
            ...verdicts.pass,
            ...about,
            result: "blocked",
            blockers: [{ code: result, reason: "So.", advice: "Wait." }],
          },
  };
}

/** Gives the function that ends the run. */
export async function beginRun({ records, approval }, run, asked) {
  const { events, verdictOf } = madeUpRun(approval, run, asked);
  const append = (event) => records.log.append({ run, approval: approval.digest }, event, KEYS.controller);
  for (const event of events) await append(event);
  return async (result) => {
    const verdict = verdictOf(result);
    const { envelope } = await signStatement("verdict", verdict, {}, KEYS.judge);
    const files = { "approval.dsse.json": approval.envelope, "record.jsonl": "", "verdict.dsse.json": envelope };
    const folder = join(records.address, "runs", run);
    mkdirSync(folder, { recursive: true });
    const evidence = new Map(Object.entries(files).map(([name, text]) => [name, Buffer.from(text)]));
    write(join(folder, "evidence.tar.gz"), await packArchive(evidence));
    await append(endOf(verdict, asked.daily));
    return verdict;
  };
}
