/** Takes a real run apart, and puts it together again as an approved run of a commit, with keys that a test holds. */
import { createPublicKey } from "node:crypto";
import { canonicalJson, sha256 } from "../../dist/evidence-schema/digest.js";
import { newSigningKey, publicPem } from "../../dist/evidence-schema/keys.js";
import { signStatement } from "../../dist/evidence-schema/statements.js";
import { judge } from "../../dist/judge/judge.js";
import { findBundle } from "../../dist/platform/bundle-store.js";
import { predicateOf } from "./cli.ts";

export const KEYS = Object.fromEntries(
  ["owner", "controller", "provider", "judge", "stranger"].map((role) => [role, newSigningKey()]),
);
export const SIGNERS = {
  approval: "owner",
  provenance: "controller",
  binding: "controller",
  witness: "provider",
  seal: "controller",
};

export function partsOf(evidence) {
  const [approval, binding] = ["approval", "binding"].map((kind) => predicateOf(evidence.get(`${kind}.dsse.json`)));
  const [entries, calls] = ["record", "witness"].map((name) =>
    String(evidence.get(`${name}.jsonl`))
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line)),
  );
  const keys = Object.fromEntries(Object.keys(approval.keys).map((role) => [role, publicPem(KEYS[role])]));
  const source = {
    kind: "git",
    location: "/srv/repository",
    ref: "main",
    commit: "c".repeat(40),
    tree: "7".repeat(40),
  };
  const { artifact } = binding.candidate;
  return {
    run: binding.run,
    approval: { ...approval, selfApproved: false, repository: source.location, keys },
    provenance: { source, artifact, builtAt: binding.startedAt, python: "3.12.1", sandboxed: true },
    binding: { ...binding, sandboxed: true, candidate: { kind: "git", revision: source.commit, artifact } },
    witness: {},
    seal: { sealedAt: binding.startedAt, aborted: null },
    settings: structuredClone(approval.settings),
    claim: {},
    sites: {},
    entries,
    calls,
    signers: { ...SIGNERS, sites: "provider" },
  };
}

const jsonLines = (values) => Buffer.from(values.map((value) => `${JSON.stringify(value)}\n`).join(""));

/** `change` edits the parts before they are signed, as only the holders of the keys could. */
export async function assemble(original, change = () => {}) {
  const parts = structuredClone(original);
  change(parts);
  const evidence = new Map([["configuration.json", Buffer.from(canonicalJson(parts.settings))]]);
  const sign = async (kind, predicate) => {
    const signed = await signStatement(kind, predicate, {}, KEYS[parts.signers[kind]]);
    evidence.set(`${kind}.dsse.json`, Buffer.from(signed.envelope));
    return signed.digest;
  };
  const ref = { run: parts.run, approval: await sign("approval", parts.approval) };
  if (parts.provenance) await sign("provenance", { ...parts.provenance, ...ref });
  const binding = await sign("binding", { ...parts.binding, ...ref });
  const entries = parts.entries.map((entry) =>
    entry.kind === "claim" ? { ...entry, binding, ...parts.claim } : entry,
  );
  evidence.set("record.jsonl", jsonLines(entries)).set("witness.jsonl", jsonLines(parts.calls));
  const witnessed = { calls: parts.calls.length, sha256: sha256(evidence.get("witness.jsonl")) };
  if (parts.witness) await sign("witness", { ...ref, ...witnessed, ...parts.witness });
  if (parts.sites.visits !== undefined) evidence.set("sites.jsonl", Buffer.from(parts.sites.visits));
  if (parts.sites.signed) await sign("sites", { ...ref, calls: 0, ...parts.sites.signed });
  evidence.set("server.log", Buffer.from("started\n"));
  const files = Object.fromEntries([...evidence].map(([name, bytes]) => [name, sha256(bytes)]));
  await sign("seal", { ...ref, entries: entries.length, files, ...parts.seal });
  return evidence;
}

/** Numbers the entries afresh, as a gateway would have. */
export function renumber(parts) {
  parts.entries = parts.entries.map((entry, seq) => ({ ...entry, seq }));
}

export const verdictOn = (evidence, terms = {}) =>
  judge(evidence, { owners: [createPublicKey(KEYS.owner)], bundle: findBundle, ...terms });
