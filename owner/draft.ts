/** The next approval, before it is signed. Only the bundle's manifest is read: none of its code runs. */
import { UsageError } from "../evidence-schema/blocked.ts";
import { Configuration } from "../evidence-schema/configuration.ts";
import { parseBundle, type RuleStatus } from "../evidence-schema/manifest.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import { didYouMean } from "../evidence-schema/suggestions.ts";
import { pin, suggestedStatuses } from "./approval.ts";

/** What is left out carries over from the previous approval. */
export interface DraftRequest {
  readonly bundle: Buffer;
  readonly previous: Signed<Approval> | undefined;
  readonly configuration: Configuration | undefined;
  readonly repository: string | undefined;
  readonly keys: Approval["keys"] | undefined;
  readonly require: readonly string[];
  readonly propose: readonly string[];
  readonly seconds: number | undefined;
  readonly noRegressions?: boolean | undefined;
  readonly releases?: boolean | undefined;
  readonly images?: readonly string[] | undefined;
  /** The pull request's number is the only field that never carries over. */
  readonly pull?: number | undefined;
}

/** Clocks differ a little, and an approval should work at once on another machine. */
const SKEW_MS = 300_000;
const FIRST_PERIOD_MS = 90 * 86_400_000;

/** The contract suggests a status only for a new rule. It cannot change a status that the owner has decided. */
function ruleStatuses({ bundle, previous, require, propose }: DraftRequest): Record<string, RuleStatus> {
  const suggested = suggestedStatuses(parseBundle(bundle).manifest);
  const unknown = [...require, ...propose].find((id) => !Object.hasOwn(suggested, id));
  if (unknown !== undefined)
    throw new UsageError(`The bundle has no rule ${unknown}. ${didYouMean(unknown, Object.keys(suggested))}`);
  const both = require.find((id) => propose.includes(id));
  if (both) throw new UsageError(`${both} cannot be both required and proposed.`);
  const decide = (id: string, suggestion: RuleStatus): RuleStatus => {
    if (require.includes(id)) return "required";
    if (propose.includes(id)) return "proposed";
    return previous?.predicate.rules[id] ?? suggestion;
  };
  return Object.fromEntries(Object.entries(suggested).map(([id, status]) => [id, decide(id, status)]));
}

export function draft(request: DraftRequest): Approval {
  const before = request.previous?.predicate;
  const repository = request.repository ?? before?.repository;
  const keys = request.keys ?? before?.keys;
  if (!repository || !keys) throw new UsageError("A first approval needs --repository and --keys.");
  const rolesShareKey = new Set(Object.values(keys)).size < Object.keys(keys).length;
  if (rolesShareKey) throw new UsageError("Each role needs a key of its own.");
  const now = Date.now();
  const lastPeriod = before ? Date.parse(before.notAfter) - Date.parse(before.notBefore) - SKEW_MS : FIRST_PERIOD_MS;
  return {
    version: (before?.version ?? 0) + 1,
    previous: request.previous?.digest ?? null,
    pull: request.pull,
    selfApproved: false,
    repository,
    notBefore: new Date(now - SKEW_MS).toISOString(),
    notAfter: new Date(now + (request.seconds ? request.seconds * 1000 : lastPeriod)).toISOString(),
    ...pin(request.bundle, request.configuration ?? Configuration.parse(before?.settings ?? {})),
    rules: ruleStatuses(request),
    noRegressions: (request.noRegressions ?? before?.noRegressions) ? true : undefined,
    releases: (request.releases ?? before?.releases) ? true : undefined,
    images: request.images ? [...request.images] : before?.images,
    keys,
  };
}
