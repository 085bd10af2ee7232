/** A scenario's extensions: their packages, and the steps that install and run them. */
import {
  either,
  type HttpRequest,
  type Observed,
  type Scenario,
  type Stage,
  shape,
  unobserved,
} from "../../kit/index.ts";
import { get, post, remove, shellIn, workspaceOf } from "../client.ts";
import { writeFiles } from "../files.ts";
import { routeScenario } from "../real-scenario.ts";
import { BACKEND, PACKER } from "./programs.ts";

export const INSTALLED = "/api/canvas-extensions/installed";
export const MANIFEST = "canvas-extension.json";
export const BUNDLE = "export const greeting = 'naïve 東京';\n";
export const ICON = '<svg xmlns="http://www.w3.org/2000/svg"/>';
/** In an edit, this stands for what `Apps.name` puts after a role. */
export const SUFFIX = "{{nonce:workspace/apps}}";

export const Installed = shape("extension", { name: "string", install_path: "string" });
export const Listing = shape("list of extensions", { canvas_extensions: [Installed] });
export const Status = shape("status of a backend", {
  state: "string",
  "revision?": either("string", "null"),
  "detail?": either("string", "null"),
  "pid?": either("integer", "null"),
  "port?": either("integer", "null"),
});
const Output = shape("output of a command", { "stdout?": either("string", "null") });

/** A name that ends in `/` is a folder. */
type ArchiveEntry = { name: string; text?: string; mode?: number; link?: string };

export interface Package {
  readonly files: Readonly<Record<string, string>>;
  /** The target of each symbolic link. */
  readonly links?: Readonly<Record<string, string>>;
  /** What `backend.tar.gz` holds, or else its whole text. */
  readonly archive?: readonly ArchiveEntry[] | string;
}

/**
 * The server keeps its extensions in one file, which overlapping requests can wipe, and refuses a forced install while
 * any backend runs. So no two of these scenarios may overlap: all but one are `alone`.
 */
export function extensionScenario(definition: Parameters<typeof routeScenario>[0]): Scenario {
  return routeScenario({ profile: "own-settings", alone: true, ...definition });
}

export function manifest(name: string, more: object = {}): object {
  return { schema_version: 1, name, display_name: "An app", version: "1.0.0", entrypoint: "main.js", ...more };
}

export function packageOf(described: object, files: Record<string, string> = {}): Package {
  return { files: { [MANIFEST]: JSON.stringify(described), "main.js": BUNDLE, "icon.svg": ICON, ...files } };
}

export function onBothPlatforms(artifact: object): object {
  return { "linux-amd64": artifact, "linux-arm64": artifact };
}

export const ARTIFACT = { path: "backend.tar.gz", sha256: "CHECKSUM" };

export function programArchive(edition = "first"): ArchiveEntry[] {
  return [
    { name: "./" },
    { name: "bin/" },
    { name: "bin/serve", text: BACKEND },
    { name: "bin/edition", text: edition },
  ];
}

/** The folder in which the scenario's first step laid out its packages. */
export function folderOf(record: Observed): string {
  const command = record.labelled("request", "shell")[0]?.body ?? "";
  return /\{\{storage\}\}\/workspace\/\w+/.exec(command)?.[0] ?? unobserved("the folder of the packages");
}

/** What `Apps.name` gave for this role. */
export function nameOf(record: Observed, role: string): string {
  return `${role}-${folderOf(record).split("/").at(-1)}`;
}

/** What the command of `Apps.look` printed. */
export function outputOf(record: Observed, label: string): { value: string; at: number } {
  const { value, at } = record.body(label, Output);
  return { value: value.stdout?.trim() ?? "", at };
}

/** A scenario knows each extension by its role, which is also the name of its package's folder. */
export class Apps {
  readonly folder: string;
  private readonly revisions = new Map<string, string>();

  constructor(private readonly stage: Stage) {
    this.folder = workspaceOf(stage, "apps");
  }

  name(role: string): string {
    return `${role}-${this.stage.nonce("workspace/apps")}`;
  }

  path(role: string, route = ""): string {
    return `${INSTALLED}/${this.name(role)}${route}`;
  }

  plainPackage(role: string, more: object = {}): Package {
    return packageOf(manifest(this.name(role), { icon: "icon.svg", ...more }));
  }

  /** A package whose backend is the test program, in this mode. `more` has other fields for the backend. */
  backendPackage(role: string, mode = "plain", more: object = {}): Package {
    const options = [`--app=${this.name(role)}`, `--mode=${mode}`, `--source=${this.folder}/${role}`];
    const backend = {
      schema_version: 1,
      artifacts: onBothPlatforms(ARTIFACT),
      argv: ["{artifact_dir}/bin/serve", "--port={port}", "--data={data_dir}", ...options],
      health: { path: "/is-up", interval_seconds: 0.03 },
      ...more,
    };
    return { ...this.plainPackage(role, { backend }), archive: programArchive() };
  }

  async layOut(packages: Readonly<Record<string, Package>>): Promise<void> {
    await writeFiles(this.stage, this.folder, { "pack.py": PACKER, "packages.json": JSON.stringify(packages) });
    await shellIn(this.stage, this.folder, '"$(readlink /proc/$PPID/exe)" -IS pack.py');
  }

  /** Runs a command in the folder of the packages. A rule reads what it printed with `outputOf`. */
  async look(label: string, command: string): Promise<void> {
    await this.stage.json(label, post("/api/bash/execute_bash_command", { command, cwd: this.folder }), 200, Output);
  }

  /** Prints how many processes the backend has. The brackets keep the search from finding itself. */
  countProcesses(label: string, role: string): Promise<void> {
    return this.look(label, `grep -lse '--ap[p]=${this.name(role)}' /proc/[0-9]*/cmdline | wc -l`);
  }

  installation(role: string, more: object = {}): HttpRequest {
    return post("/api/canvas-extensions/install", { source: `${this.folder}/${role}`, ...more });
  }

  /** Gives the folder into which the extension was installed. */
  async install(role: string, label = `install ${role}`, more: object = {}): Promise<string> {
    return (await this.stage.json(label, this.installation(role, more), 200, Installed)).value.install_path;
  }

  async read(label: string, role: string, route = ""): Promise<void> {
    await this.stage.request(label, get(this.path(role, route)));
  }

  async enable(label: string, role: string, enabled = true): Promise<void> {
    await this.stage.request(label, post(this.path(role), { enabled }, "PATCH"));
  }

  /** Reads the backend's status, and keeps its revision for later requests. */
  async status(label: string, role: string): Promise<string> {
    const { value } = await this.stage.json(label, get(this.path(role, "/backend")), 200, Status);
    const revision = value.revision ?? "none";
    this.revisions.set(role, revision);
    return revision;
  }

  /** Reads the status until the backend is in this state, and leaves it to a rule if it never is. */
  async awaitState(label: string, role: string, wanted: string): Promise<void> {
    await this.stage.poll(label, get(this.path(role, "/backend")), Status, undefined, ({ state }) => state === wanted);
  }

  /** `action` is `prepare`, `start` or `stop`. */
  async act(label: string, role: string, action: string, revision = this.revisions.get(role)): Promise<void> {
    await this.stage.request(label, post(this.path(role, `/backend/${action}`), { revision }));
  }

  /** Installs and enables the extension, and asks for its backend to be prepared. */
  async setUp(role: string): Promise<void> {
    await this.install(role);
    await this.enable(`enable ${role}`, role);
    await this.status(`${role} at first`, role);
    await this.act(`prepare ${role}`, role, "prepare");
  }

  async uninstall(...roles: string[]): Promise<void> {
    for (const role of roles) await this.stage.request(`uninstall ${role}`, remove(this.path(role)));
  }
}
