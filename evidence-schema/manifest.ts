/** The part of a bundle that is data. The owner and the controller read it, and run none of the bundle's code. */
import * as z from "zod";
import { orBlock } from "./blocked.ts";
import { Launch } from "./launch.ts";
import { Noise } from "./noise.ts";
import { partsOfSurface, Surface } from "./surface.ts";
import { Edits, ReleaseVersion, WrongCase } from "./wrong-cases.ts";

export const ScenarioId = z.string().regex(/^[A-Z][A-Z0-9]*(-[A-Z0-9]+)+$/, "not a scenario id such as WS-REPLAY-001");
export const RuleId = z.string().regex(/^[A-Z0-9-]+\/[a-z0-9-]+$/, "not a rule id such as WS-REPLAY-001/live-order");
export const RuleStatus = z.enum(["required", "proposed"]);
export type RuleStatus = z.infer<typeof RuleStatus>;

/** How grave it is if a rule fails, the worst first. It orders what people are shown, and has no part in a result. */
export const Severity = z.enum(["critical", "high", "medium", "low"]);
export type Severity = z.infer<typeof Severity>;

export const RuleSpec = z.object({
  id: RuleId,
  promise: z.string(),
  /** What has happened if the rule fails, in the terms of the server's user. */
  symptom: z.string().optional(),
  severity: Severity.optional(),
  status: RuleStatus,
  /** Why the server owes this: its documentation, its protocol notes, or plain safety. */
  basis: z.enum(["docs", "protocol", "safety"]).optional(),
  /** Negative controls: faults of the reference server, each of which must fail this rule. */
  wrongCases: z.array(z.string()),
  /** Negative controls that need no reference server. Each of them must fail this rule too. */
  otherWrongCases: z.array(WrongCase).optional(),
  /** For a rule that the real server breaks: the edits that turn its record into a good one. */
  goodCase: Edits.optional(),
  /** Whether many scenarios have this rule under one name. A wrong case then needs to fail it in only one of them. */
  common: z.literal(true).optional(),
  /** Whether a server that has the fault breaks the rule only in some runs. */
  race: z.literal(true).optional(),
  /** The parts of the surface whose effect it judges. */
  judges: z.array(z.string()).optional(),
});
export type RuleSpec = z.infer<typeof RuleSpec>;

export const ScenarioSpec = z.object({
  id: ScenarioId,
  title: z.string(),
  /** What the scenario claims, and what it does not. */
  scope: z.string(),
  /** How many runs it holds open at once. */
  runs: z.int().nonnegative(),
  /** Whether it needs the server to itself. */
  alone: z.boolean(),
  profile: z.string().optional(),
  /** Which of the recipe's `clients` it runs. */
  client: z.string().optional(),
  /** Whether it can be played only in the sandbox. */
  sandbox: z.boolean().optional(),
  /** Whether the contract's reference server lacks what the scenario uses. */
  realOnly: z.boolean().optional(),
  /** The least `limits`, in bytes, under which a good server gets through it, if it moves much data. */
  needs: z.partialRecord(z.enum(["message", "scenario", "witness", "storage"]), z.int().positive()).optional(),
  /** These two only balance lanes and shards. The cost is its time on a core, in starts of the server. */
  cost: z.number().nonnegative().optional(),
  restarts: z.boolean().optional(),
  rules: z.array(RuleSpec).min(1),
});
export type ScenarioSpec = z.infer<typeof ScenarioSpec>;

export const Manifest = z
  .object({
    name: z.string(),
    version: z.string(),
    launch: Launch,
    /** The release from which `assay qualify` takes the good records that no reference server can give. */
    goodRelease: ReleaseVersion.optional(),
    surface: Surface.optional(),
    noise: Noise.optional(),
    scenarios: z.array(ScenarioSpec).min(1),
  })
  .superRefine(({ scenarios, launch, surface }, context) => {
    const report = (id: string, problem: string): void =>
      context.addIssue({ code: "custom", message: `${id} ${problem}`, params: { id } });
    if (launch.ready === undefined && launch.readyPath === undefined) {
      context.addIssue({ code: "custom", path: ["launch"], message: "needs `ready` or `readyPath`" });
    }
    for (const { id, profile, client, sandbox } of scenarios) {
      if (client && !(launch.clients?.[client] && sandbox)) report(id, "needs a known client, and the sandbox");
      if (profile && !launch.profiles?.[profile]) report(id, `asks for the unknown profile ${profile}`);
    }
    const rules = scenarios.flatMap((scenario) => scenario.rules);
    const ids = new Set<string>();
    for (const { id } of [...scenarios, ...rules]) {
      if (ids.has(id)) report(id, "is defined twice");
      ids.add(id);
    }
    const parts = new Set(surface ? partsOfSurface(surface) : []);
    const unknownAmong = (names: readonly string[]): string[] => names.filter((name) => !parts.has(name));
    for (const rule of rules) {
      for (const name of unknownAmong(rule.judges ?? [])) report(rule.id, `judges "${name}", which the surface lacks`);
    }
    for (const name of unknownAmong(Object.keys(surface?.leftOut ?? {}))) {
      context.addIssue({ code: "custom", path: ["surface"], message: `leaves out "${name}", which it does not have` });
    }
  });
export type Manifest = z.infer<typeof Manifest>;

export const Bundle = z.object({
  format: z.literal("assay.bundle/1"),
  /** The version of the kit that the contract was written for. Version 2 only adds to version 1. */
  kit: z.literal([1, 2]),
  manifest: Manifest,
  /** One script with no imports: the scenarios, the rules, the schemas and the kit code that they use. */
  code: z.string(),
});
export type Bundle = z.infer<typeof Bundle>;

/** A command asks for the same bundle several times, and a large one is slow to parse. */
let lastParsed: { readonly bytes: Buffer; readonly bundle: Bundle } | undefined;

export function parseBundle(bytes: Buffer): Bundle {
  if (lastParsed?.bytes.equals(bytes)) return lastParsed.bundle;
  const bundle = orBlock("bundle-unavailable", "This is no bundle", () => Bundle.parse(JSON.parse(bytes.toString())));
  lastParsed = { bytes: Buffer.from(bytes), bundle };
  return bundle;
}

export function rulesOf(manifest: Manifest): RuleSpec[] {
  return manifest.scenarios.flatMap((scenario) => scenario.rules);
}

/** Common rules of one name are one check, and have the same key. Any other rule's key is its id. */
export function proofKeyOf({ id, common }: RuleSpec): string {
  return common ? id.replace(/^[^/]*/, "*") : id;
}
