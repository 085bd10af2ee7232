/**
 * Decides whose doing a failure is. Nothing else in assay decides that.
 *
 * The law: more trouble never improves a result. A failure that the record shows stays, unless a set-up cause
 * that came before it can explain it. Then it is blocked, which is never a pass.
 */
import type { BlockedCode, Cause } from "../evidence-schema/blocked.ts";
import type { Finding } from "../evidence-schema/verdict.ts";

/** The controller looks at the machine several times a second, so it notices a shortage within this time. */
export const NOTICE_MS = 2500;

interface Blame {
  /** Who caused the trouble, or must mend it. Trouble that the candidate causes has no code: it is a failure. */
  readonly by: "machine" | "source" | "controller" | "provider" | "verifier" | "contract" | "operator" | "proof";
  /** Which failures it can be the cause of. Those are blocked, and not held against the candidate. */
  readonly explains:
    | "nothing"
    /** Failures that the record first shows at the cause's time or after it. */
    | "later failures"
    /** Also failures up to `NOTICE_MS` before that time, since the trouble began before it was noticed. */
    | "recent failures"
    /** Later failures, and those that follow a connection that was lost up to `NOTICE_MS` before. */
    | "lost connections"
    | "every failure";
  /** The run's result if a required rule has a failure that nothing explains. The log lists that failure either way. */
  readonly withFailure: "fail" | "blocked";
}

/** Nothing was played, or the evidence cannot be trusted. The run is blocked, whatever failed. */
function noProof(by: Blame["by"]): Blame {
  return { by, explains: "nothing", withFailure: "blocked" };
}

/** Trouble that leaves the proofs whole, so a failure that it cannot explain still fails the run. */
function mishap(by: Blame["by"], explains: Blame["explains"]): Blame {
  return { by, explains, withFailure: "fail" };
}

/** Each row says who caused the trouble, and which failures it can explain. A new code does not compile without a row. */
export const BLAME: Readonly<Record<BlockedCode, Blame>> = {
  // During a run.
  "disk-low": mishap("machine", "recent failures"),
  "out-of-memory": mishap("machine", "recent failures"),
  "process-limit": mishap("machine", "recent failures"),
  "port-taken": mishap("machine", "recent failures"),
  "client-killed": mishap("machine", "recent failures"),
  "candidate-killed": mishap("machine", "lost connections"),
  "candidate-stopped": mishap("machine", "later failures"),
  "machine-busy": mishap("machine", "later failures"),
  "controller-stalled": mishap("machine", "later failures"),
  "kill-late": mishap("machine", "nothing"),
  "memory-cap": mishap("controller", "later failures"),
  "sandbox-unavailable": mishap("controller", "later failures"),
  "record-full": mishap("controller", "nothing"),
  "storage-full": mishap("controller", "nothing"),
  "run-timeout": mishap("controller", "nothing"),
  "cleanup-failed": mishap("controller", "nothing"),
  "control-unavailable": mishap("controller", "nothing"),
  "provider-unreachable": mishap("provider", "later failures"),
  "verifier-lost": mishap("verifier", "nothing"),
  "verifier-slow": mishap("verifier", "later failures"),
  "provider-refused": mishap("contract", "later failures"),
  "contract-error": mishap("contract", "nothing"),
  "not-observed": mishap("contract", "nothing"),
  // A server for later scenarios did not start. That says nothing of the servers before it.
  "start-failed": mishap("source", "nothing"),
  "candidate-absent": mishap("source", "nothing"),
  "key-refused": mishap("operator", "nothing"),
  bailed: mishap("operator", "nothing"),

  // During a run, and the run is blocked whatever failed.
  "artifact-changed": { by: "machine", explains: "every failure", withFailure: "blocked" },
  "provider-lost": { by: "provider", explains: "later failures", withFailure: "blocked" },
  "verifier-deviated": { by: "verifier", explains: "later failures", withFailure: "blocked" },
  // A rewritten verifier can cause this code too, so its effects must be those of `verifier-deviated`.
  "contract-unrepeatable": { by: "contract", explains: "later failures", withFailure: "blocked" },
  "internal-error": { by: "controller", explains: "later failures", withFailure: "blocked" },
  "evidence-lost": noProof("controller"),
  "judge-lost": noProof("machine"),
  interrupted: noProof("operator"),
  superseded: noProof("operator"),

  // Before there was a candidate.
  "folder-unwritable": noProof("machine"),
  "uv-missing": noProof("machine"),
  "git-missing": noProof("machine"),
  "image-tools-missing": noProof("machine"),
  "python-missing": noProof("machine"),
  "toolchain-missing": noProof("machine"),
  "recipe-missing": noProof("contract"),
  "revision-mismatch": noProof("source"),
  "commit-unknown": noProof("source"),
  "merge-conflict": noProof("source"),
  "release-unknown": noProof("source"),
  "fetch-failed": noProof("source"),
  "build-failed": noProof("source"),
  "ticket-refused": noProof("verifier"),

  // A proof does not hold.
  "evidence-unreadable": noProof("proof"),
  "archive-invalid": noProof("proof"),
  "log-invalid": noProof("proof"),
  "key-unusable": noProof("proof"),
  "trust-unusable": noProof("proof"),
  "proof-missing": noProof("proof"),
  "proof-invalid": noProof("proof"),
  "proof-foreign": noProof("proof"),
  "digest-mismatch": noProof("proof"),
  "record-invalid": noProof("proof"),
  "shard-missing": noProof("proof"),
  "shard-doubled": noProof("proof"),
  "shard-mismatch": noProof("proof"),
  "approval-expired": noProof("proof"),
  "approval-superseded": noProof("proof"),
  unsandboxed: noProof("proof"),
  "not-approved": noProof("proof"),
  unqualified: noProof("proof"),
  "bundle-unavailable": noProof("proof"),
  unbound: noProof("proof"),

  // Around a run: the service, the automation and the publisher.
  "controller-unreachable": noProof("operator"),
  "token-refused": noProof("operator"),
  "request-refused": noProof("operator"),
  "not-found": noProof("operator"),
  "queue-full": noProof("operator"),
  "run-missed": noProof("operator"),
  "automation-failed": noProof("operator"),
  "automation-changed": noProof("operator"),
  "github-failed": noProof("operator"),
  "webhook-failed": noProof("operator"),
  unpublishable: noProof("operator"),
  flaky: noProof("source"),
  "history-unproven": noProof("proof"),
  "evidence-pruned": noProof("proof"),
  "publisher-silent": noProof("operator"),
  "state-damaged": noProof("operator"),
  "state-in-use": noProof("operator"),
};

/** Trouble in the set-up, which may be the cause of a failure. Times are by the record's clock. */
export interface SetupCause extends Cause {
  readonly atMs: number;
}

export interface Failure {
  readonly finding: Extract<Finding, { result: "fail" }>;
  /** When the record first showed it. */
  readonly shownMs: number;
  /** When its scenario last lost a connection before that, if it did. */
  readonly lostConnectionMs?: number | undefined;
}

function canExplain({ code, atMs }: SetupCause, { shownMs, lostConnectionMs = -Infinity }: Failure): boolean {
  switch (BLAME[code].explains) {
    case "nothing":
      return false;
    case "later failures":
      return shownMs >= atMs;
    case "recent failures":
      return shownMs >= atMs - NOTICE_MS;
    case "lost connections":
      return shownMs >= atMs || lostConnectionMs >= atMs - NOTICE_MS;
    case "every failure":
      return true;
  }
}

/** Gives the failure itself, unless a set-up cause can explain it. Then it gives the first such cause, as blocked. */
export function blame(failure: Failure, setupCauses: readonly SetupCause[]): Finding {
  const cause = setupCauses.find((each) => canExplain(each, failure));
  return cause ? { result: "blocked", code: cause.code, reason: cause.reason } : failure.finding;
}

/** Whether a run with this cause is blocked even though a required rule has failed. */
export function outranksFailure({ code }: Cause): boolean {
  return BLAME[code].withFailure === "blocked";
}
