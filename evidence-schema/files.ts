/** The files of one run's evidence. */
export const FILES = {
  approval: "approval.dsse.json",
  configuration: "configuration.json",
  provenance: "provenance.dsse.json",
  binding: "binding.dsse.json",
  record: "record.jsonl",
  calls: "witness.jsonl",
  witness: "witness.dsse.json",
  visits: "sites.jsonl",
  sites: "sites.dsse.json",
  log: "server.log",
  buildLog: "build.log",
  receipts: "receipts.jsonl",
  abort: "abort.jsonl",
  seal: "seal.dsse.json",
  // These two lie beside the proofs. The judge takes neither from the evidence.
  verdict: "verdict.dsse.json",
  ownerKey: "owner.pub.pem",
} as const;

export const MAX_SHARDS = 16;

/** The evidence of a joined run has one of these for each shard that was given. */
export const SHARD_FOLDERS = Array.from({ length: MAX_SHARDS }, (_, index) => `part-${index + 1}`);
