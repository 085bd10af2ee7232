/** The faults that a contract's reference server can be started with. */
import { FAULTS, HOSTILITIES } from "../../contracts/agent-server/reference/faults.ts";
import { UsageError } from "../../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { parseBundle, rulesOf } from "../../evidence-schema/manifest.ts";
import { didYouMean } from "../../evidence-schema/suggestions.ts";
import { type ContractPaths, isOfBuiltInContract, referenceIfAny } from "./named.ts";

function noReference({ contract }: ContractPaths, bundle: Buffer): UsageError {
  const { name, goodRelease = "VERSION" } = parseBundle(bundle).manifest;
  const nameAServer = `name a server, as with --release ${goodRelease} or --command 'YOUR_SERVER --port {port}'`;
  if (contract)
    return new UsageError(`The contract has no reference server, ${contract}/reference/main.ts. So ${nameAServer}.`);
  return new UsageError(
    `A bundle has no reference server. Give the folder of ${name} as --contract, or ${nameAServer}.`,
  );
}

/** Each fault's name, with its effect. Of another contract's faults, only the rules that they fail are known. */
export function faultsOf({ contract }: ContractPaths, bundle: Buffer): Map<string, string> {
  if (!contract && isOfBuiltInContract(bundle)) return new Map(Object.entries({ ...FAULTS, ...HOSTILITIES }));
  const rules = rulesOf(parseBundle(bundle).manifest);
  const failedBy = (fault: string): string[] =>
    rules.filter((rule) => rule.wrongCases.includes(fault)).map(({ id }) => id);
  const names = rules.flatMap(({ wrongCases }) => wrongCases);
  return new Map(names.map((name) => [name, `Fails ${failedBy(name).join(", ")}.`]));
}

/** Which server the reference server is, and which faults it has, is known only with the contract. */
export async function withReference(spec: CandidateSpec, paths: ContractPaths, bundle: Buffer): Promise<CandidateSpec> {
  if (spec.kind !== "reference") return spec;
  const folder = await referenceIfAny(paths, bundle);
  if (!folder) throw noReference(paths, bundle);
  const known = [...faultsOf(paths, bundle).keys()];
  const unknown = spec.faults.find((name) => !known.includes(name));
  if (unknown === undefined) return { ...spec, folder };
  const help = `${didYouMean(unknown, known)} \`assay rules --faults\` lists all.`;
  throw new UsageError(`--fault ${unknown} is no fault of the reference server. ${help}`);
}
