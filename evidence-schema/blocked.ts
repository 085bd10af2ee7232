import * as z from "zod";

const RUN_AGAIN = "Run again.";
const USE_THE_ORIGINAL = "Judge the evidence as the controller sealed it, or run again.";

/** Every reason for which assay says neither pass nor fail, and what to do about it. */
export const ADVICE = {
  // The candidate could not be had.
  "uv-missing": "Install uv (`pipx install uv`, or `brew install uv`) and put it on PATH.",
  "git-missing": "Install git and put it on PATH.",
  "image-tools-missing": "Install them: `apt install skopeo umoci busybox-static`.",
  "revision-mismatch": "Name the commit that the image was built from, or leave --commit out.",
  "commit-unknown": "Name a commit, branch or tag that the repository has.",
  "merge-conflict": "Merge the base into the branch, or rebase it, and push again.",
  "python-missing": "Run `uv python install 3.12`, or name an interpreter in UV_PYTHON.",
  "toolchain-missing": "Install that toolchain, and put its programs on the PATH with which assay is started.",
  "recipe-missing":
    "--release needs `npm` or `python` in the recipe, --git needs `build` or `python`, and --venv needs `python`. " +
    "--command and --image need none of them.",
  "release-unknown": "Name a published version, or use `--release latest`.",
  "fetch-failed":
    "Check the source's name, and that this machine reaches it. For an index behind a private CA, set UV_SYSTEM_CERTS=1.",
  "build-failed":
    "Read the build's log, build.log. A build gets none of your variables or credentials, " +
    "and can reach only this machine's package registries.",
  "candidate-absent":
    "Check the path, command or URL. A command gets neither your PATH nor all your files: see --mount.",
  "start-failed": "Read server.log in the evidence. The server must listen on 127.0.0.1, at {port} or $PORT.",
  "key-refused": "The server must accept the session key in its environment. With --url, set ASSAY_SESSION_KEY.",
  // The set-up broke.
  "sandbox-unavailable":
    "Run `assay doctor` for the fix. A self-approved run can go on without a sandbox: add --no-sandbox.",
  "disk-low":
    "Free some space. `assay runs release --all` removes the storage that failed runs keep, and `assay prune` old evidence.",
  "folder-unwritable":
    "Name a folder that you can write to: ASSAY_HOME for the log and the evidence, ASSAY_CACHE for builds.",
  "artifact-changed": "Leave the candidate's files alone while it runs, then run again.",
  "evidence-lost":
    "Leave the evidence folder in place, with room, and run again. `assay runs` has the controller's own copy.",
  "record-full": "Split the run with --shard, or lower limits.scenario so that a flood is stopped sooner.",
  "storage-full": "Raise limits.storage in the configuration, or find out why the candidate writes so much.",
  "memory-cap": "Raise limits.memory in the configuration, or find out why the candidate needs so much.",
  "out-of-memory": "Give the machine more memory, or run less on it, then run again.",
  "ticket-refused": "A ticket opens its run once, while `assay prepare` waits. Prepare again for a new one.",
  "provider-unreachable":
    "Give the candidate a route to the provider. From another host or a container, set --provider-listen and --provider-url.",
  "provider-lost": "Check that the provider's address is free and that nothing kills its process, then run again.",
  "verifier-lost": "Check the verifier's process and its connection to the gateway, then run again.",
  "verifier-slow": "Run the verifier on a machine that is less busy, or closer to the controller.",
  "verifier-deviated": "Do not trust this verifier. Install it afresh, then run again.",
  "contract-unrepeatable":
    "Mend the contract: use stage.nonce, and the stage's waits. Until then, the verifier's steps cannot be checked.",
  "candidate-killed": "Find what killed the server; most often the machine ran out of memory. Then run again.",
  "candidate-stopped": "Find what stopped the server, such as a debugger or SIGSTOP. Then run again.",
  "client-killed": "Find what killed the released client; most often the machine ran out of memory. Then run again.",
  "process-limit": "Raise this user's limit on processes (`ulimit -u`, or the cgroup's pids.max), then run again.",
  "port-taken": "Find the program that took the server's port, or use the sandbox, which has ports of its own.",
  "machine-busy": "Run again on a machine that is less busy, or with fewer --jobs.",
  "kill-late":
    "Run again on a machine that is less busy. If that does not help, the scenario's last writes need a restart each.",
  "provider-refused":
    "Have the contract give the server the base URL {{provider-url}}/v1 for chat completions or the Responses API. An Anthropic client usually takes {{provider-url}}.",
  "judge-lost": "Check that nothing kills the judge's process, and that it has memory. Then judge the evidence again.",
  "controller-stalled": "Run again on a machine that is less busy and does not go to sleep.",
  "control-unavailable":
    "Let assay start the server, in the sandbox. If the server's files have moved, the contract must follow.",
  "cleanup-failed": "Remove what is left by hand, then run again.",
  "run-timeout": "Check that a verifier took the ticket in time, or raise deadlines.run in the configuration.",
  interrupted: RUN_AGAIN,
  bailed:
    "Unless that rule is shown as failed, the judge did not confirm the failure in the sealed record. Run again without --bail.",
  "internal-error": "If the cause is not on this machine, report it as a bug in assay.",
  // A proof does not hold.
  "evidence-unreadable": "Name the evidence of one run, as the controller sealed it.",
  "archive-invalid": "Use the archive that `assay export` wrote, or the evidence folder itself.",
  "log-invalid":
    "`assay restore BACKUP` mends entries that a backup has. The owner accepts any other loss with `assay waive --gap`.",
  "key-unusable": "Name the Ed25519 keys, in PEM, that `assay keygen` wrote and the approval pins.",
  "trust-unusable": "Give --trust the owner's Ed25519 public key, in PEM.",
  "proof-missing": USE_THE_ORIGINAL,
  "proof-invalid": `Check that --trust names the owner of this run. ${USE_THE_ORIGINAL}`,
  "proof-foreign": USE_THE_ORIGINAL,
  "digest-mismatch": USE_THE_ORIGINAL,
  "record-invalid": USE_THE_ORIGINAL,
  "shard-missing": "Name the evidence of every shard. To judge one by itself, give its I/N as --shard.",
  "shard-doubled": "Name the evidence of each shard once.",
  "shard-mismatch": "Run every shard with the same flags, and from one build: `assay build`, then copy the cache.",
  "approval-expired": "Have the owner approve again, then run again.",
  "approval-superseded": "Run again with the current approval.",
  unsandboxed: "Run again on a machine where `assay doctor` finds a sandbox and a memory cap.",
  "not-approved":
    "Run with the repository, bundle, configuration and keys that the owner approved, or have these approved.",
  unqualified: "Run `assay qualify` for this bundle, away from the owner's key, and give its file as --qualification.",
  "bundle-unavailable": "Give --bundle a file from `assay pack`; under an approval, the one with the approved digest.",
  unbound:
    "Nothing proves what a URL serves. For a verdict, let assay start the server: --release, --venv, --image or --command.",
  // Unattended operation.
  "controller-unreachable": "Check that `assay serve` runs, and that its address and its proxy lead to it.",
  "token-refused": "Give the token of the right kind, from the controller's key folder.",
  "request-refused": "Mend what the reason names, then send the request again.",
  "not-found": "`assay runs` lists the attempts, and `assay queue list` the jobs.",
  "queue-full": "Wait for a job to end, or remove one with `assay queue cancel`.",
  "publisher-silent": "Check that `assay publish --follow` runs, and read its log.",
  "state-in-use": "Stop the other process, or give this one a folder of its own in ASSAY_HOME.",
  "state-damaged": "Move that file away. assay then starts it afresh, and loses no result.",
  "evidence-pruned": "Run it again. On a pull request, a comment `/assay retry` asks for that.",
  superseded: "Do nothing. The service starts the run again if its result is still needed.",
  "run-missed":
    "Read `assay status`. Then retry the day with `assay queue`, and with OpenHands Cloud `assay automation dispatch`.",
  "automation-failed": "Check OPENHANDS_API_KEY and --cloud, and read the run in OpenHands Cloud.",
  "automation-changed": "Find out who changed the automation, then run `assay automation deploy` and `enable` again.",
  "github-failed":
    "Check the App's id and key, or the token. The App must write checks and read contents; a gate reads pull requests too.",
  "webhook-failed": "Check the webhook's URL.",
  unpublishable: "Run the whole contract on a commit of the approved repository, under the current approval.",
  flaky: "Find and mend the cause. If it was not the candidate's, the owner can sign `assay waive RUN`.",
  "history-unproven":
    "Restore that attempt's evidence and run `assay publish RUN`, or have the owner sign `assay waive RUN`.",
  // A rule could not be judged.
  "not-observed":
    "Mend what stopped the scenario, then run again. If nothing did, check the labels that the rule reads.",
  "contract-error": "This is a bug in the contract, not in the candidate. Report it to the contract's owner.",
} as const;

export type BlockedCode = keyof typeof ADVICE;
export const BlockedCode = z.enum(Object.keys(ADVICE) as [BlockedCode, ...BlockedCode[]]);

export const Cause = z.object({ code: BlockedCode, reason: z.string() });
export type Cause = z.infer<typeof Cause>;

export class Blocked extends Error {
  constructor(
    readonly code: BlockedCode,
    reason: string,
  ) {
    super(reason);
  }
}

/** The user asked for something that cannot be done. Nothing has been started or written. */
export class UsageError extends Error {}

export function messageOf(error: unknown): string {
  if (error instanceof z.ZodError) {
    return error.issues.map((issue) => [issue.path.join("."), issue.message].filter(Boolean).join(": ")).join("; ");
  }
  if (error instanceof AggregateError) return error.errors.map(messageOf).join("; ");
  return error instanceof Error ? error.message : String(error);
}

/** Such as `ENOENT`, for an error that the operating system gave. */
export function systemCodeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

/** Whatever went wrong without a name of its own is ours, never the candidate's. */
export function causeOf(error: unknown): Cause {
  const reason = messageOf(error);
  if (error instanceof Blocked) return { code: error.code, reason };
  const isDiskFull = ["ENOSPC", "EDQUOT"].includes(systemCodeOf(error) ?? "");
  return { code: isDiskFull ? "disk-low" : "internal-error", reason };
}

/** Runs `work`, and blocks with this code if it throws. */
export function orBlock<T>(code: BlockedCode, context: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof Blocked ? error : new Blocked(code, `${context}: ${messageOf(error)}`);
  }
}
