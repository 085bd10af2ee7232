import type { RuleSpec, RuleStatus, ScenarioSpec } from "../../evidence-schema/manifest.ts";
import type { Finding } from "../../evidence-schema/verdict.ts";
import type { Observed } from "./observed.ts";
import type { Stage } from "./stage.ts";

export interface Rule {
  readonly name: string;
  /** One sentence. */
  readonly promise: string;
  /** What the contract suggests. The owner's approval decides. */
  readonly status: RuleStatus;
  readonly basis: NonNullable<RuleSpec["basis"]>;
  /** Faults of the reference server, each of which must fail this rule. */
  readonly wrongCases: readonly string[];
  /** A pure function of what the scenario recorded. */
  check(record: Observed): Finding;
}

export function rule(definition: Omit<Rule, "status" | "basis"> & Partial<Rule>): Rule {
  return { status: "required", basis: "safety", ...definition, wrongCases: definition.wrongCases ?? [] };
}

export interface Scenario {
  readonly id: string;
  readonly title: string;
  /** What the scenario claims, and what it does not. */
  readonly scope: string;
  /** How many runs it holds open at once. */
  readonly runs: number;
  /** Whether it needs the server to itself. */
  readonly alone: boolean;
  /** One of the launch recipe's. Scenarios with the same profile share a server. */
  readonly profile?: string;
  /** One of the launch recipe's released clients. It needs the sandbox. */
  readonly client?: string;
  /** Whether it can be played only in the sandbox. */
  readonly sandbox?: boolean;
  /** The least `limits`, in bytes, under which a good server gets through it, if it moves much data. */
  readonly needs?: ScenarioSpec["needs"];
  /** For the balance of lanes and shards: its time on a core, in starts of the server, if that is far from 0.1. */
  readonly cost?: number;
  /** For that balance too. Scenarios that restart share one restart, so they are best kept together. */
  readonly restarts?: boolean;
  /** Faults of the reference server that stop the scenario: the wrong cases of its rule `completes`. */
  readonly stoppedBy: readonly string[];
  /** Acts and labels, and never asserts. The same answers must lead to the same actions: the judge replays it. */
  drive(stage: Stage): Promise<void>;
  readonly rules: readonly Rule[];
}

export function scenario(definition: Omit<Scenario, "runs" | "alone"> & Partial<Scenario>): Scenario {
  return { runs: 1, alone: false, ...definition, stoppedBy: definition.stoppedBy ?? [] };
}
