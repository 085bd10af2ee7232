/** The command line and the environment with which a server is started. */
import { dirname } from "node:path";
import { fill, type Values } from "../../evidence-schema/content.ts";
import type { Artifact } from "../candidate/artifact.ts";
import type { Plan } from "../plan.ts";
import { type Program, SYSTEM_PATH } from "./launcher.ts";

/** The paths are as the server sees them. */
export interface StartSettings {
  readonly profile: string | undefined;
  readonly port: number;
  readonly storage: string;
  /** This server's own folder in the storage. */
  readonly data: string;
  readonly values: Values;
}

/** The launch recipe's variables. The profile overrides them, and the configuration overrides both. */
function configuredVariables(plan: Plan, profile: string | undefined, values: Values): Record<string, string> {
  const { environment, profiles } = plan.manifest.launch;
  const wanted = { ...environment, ...profiles?.[profile ?? ""], ...plan.configuration.environment };
  const variables: Record<string, string> = {};
  for (const [name, text] of Object.entries(wanted)) {
    // A profile unsets a variable with null.
    if (text !== null) variables[name] = fill(text, values);
  }
  return variables;
}

/** Nothing here comes from the caller's environment. */
export function serverProgram(plan: Plan, artifact: Artifact, settings: StartSettings): Program {
  const values = { ...settings.values, data: settings.data, port: String(settings.port) };
  const env = {
    PATH: `${SYSTEM_PATH}:${dirname(process.execPath)}`,
    ...artifact.env,
    HOME: settings.data,
    TMPDIR: `${settings.storage}/tmp`,
    LANG: "C.UTF-8",
    PORT: values.port,
    // Python would otherwise write into the files that were measured.
    PYTHONDONTWRITEBYTECODE: "1",
    ...configuredVariables(plan, settings.profile, values),
  };
  return { cwd: artifact.cwd, argv: artifact.argv.map((word) => fill(word, values)), env };
}
