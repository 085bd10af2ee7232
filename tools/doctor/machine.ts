/** Checks this machine and these files as a run would, and gives the fix for each fault. */
import { existsSync, statSync } from "node:fs";
import { requireGit } from "../../controller/candidate/git.ts";
import { findBuildToolchain } from "../../controller/candidate/toolchains/find.ts";
import { findToolchain, pythonVersionOf, requireUv } from "../../controller/candidate/uv.ts";
import { checkMemoryCap, checkSandbox, SANDBOX_FIX } from "../../controller/sandbox/availability.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { canonicalJson, sha256 } from "../../evidence-schema/digest.ts";
import type { Launch, ToolchainName } from "../../evidence-schema/launch.ts";
import { parseBundle } from "../../evidence-schema/manifest.ts";
import { checkSettings } from "../../evidence-schema/settings.ts";
import type { Approval } from "../../evidence-schema/statements.ts";
import { approvedBundle, builtInBundle } from "../../platform/bundle-store.ts";
import { readConfiguration } from "../../platform/configuration-file.ts";
import { keyFiles, readApproval, readBundle, readPublicKey } from "../../platform/inputs.ts";
import { cache, EVIDENCE_ROOT, home } from "../../platform/places.ts";
import { checkRoleKeys } from "../roles/keys.ts";
import { approvedConfiguration, checkInForce } from "../run/approval.ts";
import { checkDisk, checkWritable, quickScope } from "../run/preflight.ts";
import { type Diagnosis, diagnose, unchecked } from "./diagnosis.ts";
import { diagnoseMemory } from "./memory.ts";

export interface Machine {
  /** How many runs go on at once. */
  readonly workers?: number | undefined;
  readonly approval?: string | undefined;
  readonly trust?: string | undefined;
  readonly keys?: string | undefined;
  readonly bundle?: string | undefined;
  readonly config?: string | undefined;
}

async function diagnoseKeys(folder: string, approval: Approval | undefined): Promise<Diagnosis> {
  const paths = ["controller", "provider", "judge"].map((role) => keyFiles(folder, role).secret);
  const open = paths.find((path) => existsSync(path) && statSync(path).mode & 0o077);
  const { secret: owner } = keyFiles(folder, "owner");
  const fault = { name: "keys", result: "fault" } as const;
  if (open) return { ...fault, detail: `Other users can read ${open}.`, fix: "Run `chmod 600` on each private key." };
  if (existsSync(owner)) {
    const fix = "Move it to where approvals are made. A run needs only owner.pub.pem.";
    return { ...fault, detail: `The owner's private key lies with the roles' keys, in ${owner}.`, fix };
  }
  return diagnose("keys", async () => {
    const { judge } = await checkRoleKeys(folder, approval);
    return `controller, provider${judge ? ", judge" : ""}${approval ? ", as the approval pins them" : ""}`;
  });
}

async function diagnosePython(launch: Launch): Promise<Diagnosis[]> {
  const hasPythonClient = Object.values(launch.clients ?? {}).some(({ registry }) => registry === "python");
  if (!launch.python && !hasPythonClient) return [];
  const uv = await diagnose("uv", () => requireUv(quickScope()));
  if (uv.result !== "ok") return [uv, unchecked("python", "it is uv that finds one")];
  const python = await diagnose("python", async () => {
    const found = await findToolchain(quickScope(), pythonVersionOf(launch), false);
    return `${found.version} at ${found.python}`;
  });
  return [uv, python];
}

function diagnoseToolchains({ build, npm }: Launch): Promise<Diagnosis[]> {
  const names = new Set(build?.toolchains);
  if (npm) names.add("node");
  const check = async (name: ToolchainName): Promise<string> => (await findBuildToolchain(quickScope(), name)).version;
  return Promise.all([...names].map((name) => diagnose(name, () => check(name))));
}

export async function doctor({
  approval: file,
  trust,
  keys,
  bundle,
  config,
  workers = 1,
}: Machine): Promise<Diagnosis[]> {
  let approval: Approval | undefined;
  let configuration = Configuration.parse({});
  let { manifest } = parseBundle(builtInBundle());

  const checkApproval = async (path: string, key: string): Promise<string> => {
    const owner = await readPublicKey(key);
    const signed = await readApproval(path, [owner]);
    approval = signed.predicate;
    await checkInForce(signed, owner);
    manifest = parseBundle(approvedBundle(approval.bundle, bundle ? await readBundle(bundle) : undefined)).manifest;
    return `version ${approval.version} for ${approval.repository}, valid until ${approval.notAfter}`;
  };
  const checkConfiguration = async (): Promise<string> => {
    const given = config ? await readConfiguration(config) : undefined;
    configuration = approval ? approvedConfiguration(approval, given) : (given ?? configuration);
    if (bundle && !approval) manifest = parseBundle(await readBundle(bundle)).manifest;
    checkSettings(configuration, manifest);
    const digest = approval?.configuration ?? sha256(canonicalJson(configuration));
    return `${config ?? (approval ? "the approved one" : "the defaults")}, sha256 ${digest}`;
  };

  // The approval comes first, since the other checks go by its bundle and its configuration.
  const approved =
    file && trust
      ? await diagnose("approval", () => checkApproval(file, trust))
      : unchecked("approval", "name --approval FILE and --trust KEY to check one; a self-approved run needs none");
  const configured = await diagnose(
    "configuration",
    checkConfiguration,
    "Mend the file, or have the owner approve it.",
  );
  return [
    ...(await diagnosePython(manifest.launch)),
    ...(await diagnoseToolchains(manifest.launch)),
    await diagnose("git", () => requireGit(quickScope())),
    await diagnose("sandbox", checkSandbox, SANDBOX_FIX),
    await diagnose(
      "memory cap",
      checkMemoryCap,
      "Use Linux. Elsewhere, a self-approved run can go on with --no-sandbox.",
    ),
    diagnoseMemory(configuration, workers),
    await diagnose("disk", () => {
      for (const folder of [home(), cache()]) checkWritable(folder);
      return checkDisk(configuration, EVIDENCE_ROOT, true);
    }),
    keys
      ? await diagnoseKeys(keys, approval)
      : unchecked("keys", "name --keys DIR to check them; a self-approved run needs none"),
    approved,
    configured,
  ];
}
