/**
 * Refuses settings under which a good server would fail. Only new runs and new approvals are held to this:
 * evidence that was made under such settings still opens.
 */
import { UsageError } from "./blocked.ts";
import type { Configuration } from "./configuration.ts";
import type { Launch } from "./launch.ts";
import type { Manifest, ScenarioSpec } from "./manifest.ts";

const MIB = 2 ** 20;

/** In seconds. A shorter `wait` is less than the controller needs to tell its own stall from the server's silence. */
const LEAST_DEADLINES = { wait: 3, start: 10 } as const;

/** In bytes. Any scenario may need this much. One that needs more says so in its `needs`. */
const LEAST_LIMITS = { message: MIB, scenario: 2 * MIB, witness: 16 * MIB, storage: 64 * MIB } as const;

function shortDeadlines({ deadlines }: Configuration): string[] {
  return (["wait", "start"] as const)
    .filter((name) => deadlines[name] < LEAST_DEADLINES[name])
    .map((name) => `deadlines.${name} is ${deadlines[name]} s, and must be at least ${LEAST_DEADLINES[name]}s.`);
}

function lowLimits({ limits }: Configuration, scenarios: readonly ScenarioSpec[]): string[] {
  return (["message", "scenario", "witness", "storage"] as const).flatMap((name) => {
    const needs = [
      { who: "any scenario", bytes: LEAST_LIMITS[name] },
      ...scenarios.map(({ id, needs }) => ({ who: id, bytes: needs?.[name] ?? 0 })),
    ];
    const most = needs.reduce((a, b) => (b.bytes > a.bytes ? b : a));
    if (limits[name] >= most.bytes) return [];
    return `limits.${name} is ${limits[name]} bytes, and must be at least ${Math.ceil(most.bytes / MIB)}M for ${most.who}.`;
  });
}

/** Why the scenarios rely on the contract's own value of this variable, if they do. */
function reliance({ environment, profiles = {}, fixed = [] }: Launch, name: string): string | undefined {
  for (const [profile, variables] of Object.entries(profiles)) {
    // A profile that takes away one of the recipe's own variables only goes back to the server's default.
    const restoresDefault = variables[name] === null && Object.hasOwn(environment, name);
    if (Object.hasOwn(variables, name) && !restoresDefault) return `the contract's profile "${profile}" sets it`;
  }
  if (name === "PORT" || environment[name]?.includes("{{")) return "assay fills it in for each run";
  return fixed.includes(name) ? "the contract's scenarios rely on its own value" : undefined;
}

function clashes({ environment }: Configuration, launch: Launch): string[] {
  return Object.keys(environment).flatMap((name) => {
    const reason = reliance(launch, name);
    return reason ? `environment.${name} cannot be set, since ${reason}.` : [];
  });
}

/** `selected` are the ids of the scenarios that will be played. An approval is for all of them. */
export function checkSettings(configuration: Configuration, manifest: Manifest, selected?: readonly string[]): void {
  const scenarios = manifest.scenarios.filter(({ id }) => selected?.includes(id) ?? true);
  const problems = [
    ...shortDeadlines(configuration),
    ...lowLimits(configuration, scenarios),
    ...clashes(configuration, manifest.launch),
  ];
  if (problems.length > 0)
    throw new UsageError(["A good server could fail under this configuration:", ...problems].join("\n  "));
}
