import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { orBlock } from "../evidence-schema/blocked.ts";
import { readFolder } from "../evidence-schema/evidence.ts";
import { parsePublicKey } from "../evidence-schema/keys.ts";
import { judge } from "../judge/judge.ts";
import { plainJson } from "../reports/text.ts";
import { findBundle } from "../runner/bundles.ts";
import { type VerdictOptions, verdictOptions } from "./options.ts";
import { showVerdict } from "./output.ts";

interface Options extends VerdictOptions {
  readonly trust: string;
  readonly bundle?: string;
}

export function judgeCommand(program: Command): void {
  const command = program
    .command("judge")
    .description("check a run's proofs and apply the rules, offline")
    .argument("<EVIDENCE>", "the evidence of one run")
    .requiredOption("--trust <OWNER_KEY>", "the owner's public key; a self-approved run leaves one in owner.pub.pem")
    .option("--bundle <FILE>", "the approved bundle, if it is not in this machine's store");
  verdictOptions(command, "also write the verdict to DIR/verdict.json");
  command.action(async (path: string, { trust, bundle: file, out, json, only, require }: Options) => {
    const evidence = readFolder(path);
    const owner = orBlock("trust-unusable", `${trust} cannot be used`, () =>
      parsePublicKey(readFileSync(trust, "utf8")),
    );
    const given = file && orBlock("bundle-unavailable", `${file} cannot be read`, () => readFileSync(file));
    const verdict = await judge(evidence, { owner, bundle: (digest) => given || findBundle(digest), only, require });
    if (out) {
      mkdirSync(out, { recursive: true });
      writeFileSync(join(out, "verdict.json"), `${plainJson(verdict)}\n`);
    }
    showVerdict(verdict, { json, evidence, out: path });
  });
}
