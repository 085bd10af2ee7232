/** What an approval changes against the one before it. The longest part comes first, so the decisions stay on screen. */
import { keyId, parsePublicKey } from "../evidence-schema/keys.ts";
import { type Bundle, type RuleSpec, rulesOf } from "../evidence-schema/manifest.ts";
import type { Qualification } from "../evidence-schema/qualification.ts";
import type { Approval } from "../evidence-schema/statements.ts";
import { nameOf } from "../evidence-schema/wrong-cases.ts";
import { flatten } from "../platform/flatten.ts";
import { diffManifests, fullSourceSection, ownSourceSections, type Section, withScenariosOf } from "./source-review.ts";

export interface Version {
  readonly approval: Approval;
  readonly bundle: Bundle;
}

export interface ReviewOptions {
  /** Shows all of the bundle's code and manifest, the kit included. */
  readonly full: boolean;
}

/** A line for each value that was removed, changed or added. */
function valueChanges(before: object, after: object): string[] {
  const oldValues = new Map(flatten(before));
  const newValues = new Map(flatten(after));
  const lines: string[] = [];
  for (const path of new Set([...oldValues.keys(), ...newValues.keys()])) {
    if (oldValues.get(path) === newValues.get(path)) continue;
    if (oldValues.has(path)) lines.push(`- ${path}: ${JSON.stringify(oldValues.get(path))}`);
    if (newValues.has(path)) lines.push(`+ ${path}: ${JSON.stringify(newValues.get(path))}`);
  }
  return lines;
}

function ruleChanges(before: Approval["rules"], after: Approval["rules"]): string[] {
  const ids = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...ids].flatMap((id) => {
    const oldStatus = before[id];
    const newStatus = after[id];
    if (oldStatus === newStatus) return [];
    if (!oldStatus) return [`+ added     ${id} (${newStatus})`];
    if (!newStatus) return [`! removed   ${id} (was ${oldStatus})`];
    return [newStatus === "required" ? `+ promoted  ${id} to required` : `! demoted   ${id} to proposed`];
  });
}

/** A fault that the new bundle no longer names was not tried, so nothing shows that a rule catches it. */
function faultsNoLongerCaught(before: Version, { rules }: Approval, { faults, cases = {} }: Qualification): string[] {
  const isCaught = (fault: string): boolean => {
    const failedRules = Object.hasOwn(faults, fault) ? (faults[fault] ?? []) : [];
    return failedRules.some((id) => rules[id] === "required");
  };
  const requiredBefore = rulesOf(before.bundle.manifest).filter(({ id }) => before.approval.rules[id] === "required");
  return requiredBefore.flatMap((rule) => {
    const { id, wrongCases, otherWrongCases = [] } = rule;
    const triedIn = rule.common ? Object.keys(cases).filter((each) => each.endsWith(id.slice(id.indexOf("/")))) : [id];
    const tries = triedIn.flatMap((each) => cases[each] ?? []);
    // An edit means something only in its own scenario, so the same rule must still catch it.
    const stillCaught = rules[id] === "required" ? tries.filter(({ result }) => result === "fail") : [];
    const others = otherWrongCases.map(nameOf).filter((name) => !stillCaught.some((each) => each.name === name));
    return [...wrongCases.filter((fault) => !isCaught(fault)), ...others].map(
      (name) => `! ${name}, which ${id} caught`,
    );
  });
}

/** What the approval is for, how long it holds, and whose keys it names. */
async function particulars(approval: Approval): Promise<object> {
  const { repository, version, notAfter, bundle, keys, pull, images, noRegressions, releases } = approval;
  const keyIds: Record<string, string> = {};
  for (const [role, pem] of Object.entries(keys)) keyIds[role] = await keyId(parsePublicKey(pem));
  const forPull = pull ? { "for pull request": pull } : {};
  const ofGate = noRegressions ? { "no regressions": true } : {};
  return {
    version,
    repository,
    "valid until": notAfter,
    bundle,
    images: images ?? [],
    ...forPull,
    ...ofGate,
    ...(releases ? { "posts releases": true } : {}),
    keys: keyIds,
  };
}

/** Each once, with the number of scenarios in which it counts. */
function commonPromises({ approval, bundle }: Version): string[] {
  const counts = new Map<string, number>();
  for (const { id, promise, common } of rulesOf(bundle.manifest)) {
    const line = `${id.slice(id.indexOf("/") + 1)}: ${promise}`;
    if (common && approval.rules[id] === "required") counts.set(line, (counts.get(line) ?? 0) + 1);
  }
  const lines = [...counts].map(([line, count]) => `    required in ${count}  ${line}`);
  return lines.length > 0 ? ["  In many scenarios:", ...lines] : [];
}

/** Many scenarios have `completes` and the common rules, so those are listed only where they do not count. */
function promisesByScenario(scenarios: Bundle["manifest"]["scenarios"], approval: Approval): string[] {
  return scenarios.flatMap(({ id, title, rules }) => {
    const isUsual = (rule: RuleSpec): boolean => rule.common === true || rule.id === `${id}/completes`;
    const listed = rules.filter((rule) => !isUsual(rule) || approval.rules[rule.id] !== "required");
    const lines = listed.map((rule) => {
      const name = rule.id.replace(`${id}/`, "");
      return `    ${approval.rules[rule.id]}  ${name}: ${rule.promise}`;
    });
    return [`  ${id}: ${title}`, ...lines];
  });
}

function configurationSection(before: Version | undefined, after: Version): Section {
  return { title: "Configuration", lines: valueChanges(before?.approval.settings ?? {}, after.approval.settings) };
}

/** With no earlier approval to compare with, the manifest is told as a launch recipe and a list of promises. */
function firstContractSections(after: Version): Section[] {
  const { name, version, launch } = after.bundle.manifest;
  return [
    {
      title: "The contract, and how it installs and starts a server",
      lines: valueChanges({}, { name, version, launch }),
    },
    {
      title: "Promises, by scenario (each scenario must also reach its end)",
      lines: [...promisesByScenario(after.bundle.manifest.scenarios, after.approval), ...commonPromises(after)],
    },
    configurationSection(undefined, after),
  ];
}

/** A scenario takes hundreds of lines of the manifest. So a new one is told by its promises, as in a first approval. */
function manifestSections(before: Version | undefined, after: Version, full: boolean): Section[] {
  const title = "The bundle's manifest";
  if (full || !before) return [{ title, lines: diffManifests(before?.bundle, after.bundle) }];
  const kept = withScenariosOf(before.bundle, after.bundle);
  const added = after.bundle.manifest.scenarios.filter((scenario) => !kept.manifest.scenarios.includes(scenario));
  const ofKept = { title, lines: diffManifests(withScenariosOf(after.bundle, before.bundle), kept) };
  if (added.length === 0) return [ofKept];
  return [ofKept, { title: "New scenarios, and their promises", lines: promisesByScenario(added, after.approval) }];
}

function changedContractSections(
  before: Version | undefined,
  after: Version,
  qualification: Qualification | undefined,
  full: boolean,
): Section[] {
  return [
    ...manifestSections(before, after, full),
    configurationSection(before, after),
    { title: "Rules", lines: ruleChanges(before?.approval.rules ?? {}, after.approval.rules) },
    {
      title: "Wrong cases that failed a run before, and would now pass",
      lines: before && qualification ? faultsNoLongerCaught(before, after.approval, qualification) : [],
    },
  ];
}

export async function review(
  before: Version | undefined,
  after: Version,
  qualification: Qualification | undefined,
  { full }: ReviewOptions = { full: false },
): Promise<Section[]> {
  const { approval, bundle } = after;
  const source = full ? [fullSourceSection(before?.bundle, bundle)] : await ownSourceSections(before?.bundle, bundle);
  const contract =
    before || full ? changedContractSections(before, after, qualification, full) : firstContractSections(after);
  const oldParticulars = before ? await particulars(before.approval) : {};
  const proposed = rulesOf(bundle.manifest).filter(({ id }) => approval.rules[id] === "proposed");
  return [
    ...source,
    ...contract,
    { title: "The approval", lines: valueChanges(oldParticulars, await particulars(approval)) },
    {
      title: "Decisions to make: these rules are proposed, and do not count until you add --require RULE_ID",
      lines: proposed.map(({ id, promise }) => `  ${id}: ${promise}`),
    },
  ];
}
