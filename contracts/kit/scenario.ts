import type { RuleSpec, RuleStatus, ScenarioSpec, Severity } from "../../evidence-schema/manifest.ts";
import type { Finding } from "../../evidence-schema/verdict.ts";
import type { Edit } from "../../evidence-schema/wrong-cases.ts";
import type { Observed } from "./observed.ts";
import type { Stage } from "./stage.ts";

/**
 * What must fail a rule: a fault of the reference server by its name, a real server that has the fault,
 * or one or more edits of a good record.
 */
export type WrongCase = string | { readonly release: string } | { readonly command: string } | Edit | readonly Edit[];

export interface Rule {
  readonly name: string;
  /** One sentence that can be read by itself, since a report shows the promise without its scenario. */
  readonly promise: string;
  /** What has happened if the rule fails, in the terms of the server's user: "A command ran without consent". */
  readonly symptom?: string | undefined;
  /** How grave a failure is. Reports show the worst failure first. */
  readonly severity?: Severity | undefined;
  /** The status that the contract suggests. The owner's approval decides. */
  readonly status: RuleStatus;
  /** Why the server owes this: its documentation, its protocol notes, or plain safety. */
  readonly basis: NonNullable<RuleSpec["basis"]>;
  /** Each must fail this rule. */
  readonly wrongCases: readonly WrongCase[];
  /** For a rule that the real server breaks: what turns the real record into a good one. */
  readonly goodCase?: Edit | readonly Edit[];
  /** Marks a variant of one of the contract's common rules. A wrong case needs to fail those in only one scenario. */
  readonly common?: true | undefined;
  /** Marks a rule that a server with the fault breaks only in some runs. Such a rule tells nothing about a change. */
  readonly race?: true | undefined;
  /** The parts of the contract's `surface` whose effect the rule judges, where it does not read their reply. */
  readonly judges?: readonly string[] | undefined;
  /** A pure function of what the scenario recorded. */
  check(record: Observed): Finding;
}

export function rule(definition: Omit<Rule, "status" | "basis" | "wrongCases"> & Partial<Rule>): Rule {
  return { status: "required", basis: "safety", ...definition, wrongCases: definition.wrongCases ?? [] };
}

export interface Scenario {
  readonly id: string;
  readonly title: string;
  /** What the scenario claims, and what it does not. */
  readonly scope: string;
  /** How many of the server's runs the scenario holds open at once. The launch recipe's `maxRuns` limits their sum. */
  readonly runs: number;
  /** Whether the scenario needs the server to itself. */
  readonly alone: boolean;
  /** One of the launch recipe's profiles. Scenarios with the same profile share a server. */
  readonly profile?: string;
  /** One of the launch recipe's released clients. A scenario with a client needs the sandbox. */
  readonly client?: string;
  /** Whether the scenario can be played only in the sandbox. */
  readonly sandbox?: boolean;
  /** For a scenario that moves much data: the least `limits`, in bytes, under which a good server passes. */
  readonly needs?: ScenarioSpec["needs"];
  /** Balances lanes and shards: the scenario's CPU time, where one start of the server is 1. The default is 0.1. */
  readonly cost?: number;
  /** Whether `drive` restarts the server. Scenarios that restart share one restart, so they are best kept together. */
  readonly restarts?: boolean;
  /** Whether the contract's reference server lacks what the scenario uses. A run of that server leaves the scenario out. */
  readonly realOnly?: boolean;
  /** The names of those of the contract's common rules that this scenario does not get. */
  readonly without?: readonly string[];
  /** What stops the scenario: the wrong cases of its rule `completes`. */
  readonly stoppedBy: readonly WrongCase[];
  /** Acts and labels, and never asserts. The same answers must lead to the same actions: the judge replays `drive`. */
  drive(stage: Stage): Promise<void>;
  readonly rules: readonly Rule[];
}

export function scenario(definition: Omit<Scenario, "runs" | "alone" | "stoppedBy"> & Partial<Scenario>): Scenario {
  return { runs: 1, alone: false, ...definition, stoppedBy: definition.stoppedBy ?? [] };
}
