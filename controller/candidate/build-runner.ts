/** Runs the programs of one build. They run the candidate's code, so they get nothing of the caller's environment. */
import { existsSync, mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type Program, SYSTEM_PATH } from "../hosting/launcher.ts";
import type { Tail } from "../hosting/tail.ts";
import type { Run } from "../run.ts";
import { serveIndex } from "../sandbox/index-proxy.ts";
import { INSIDE, type Mount } from "../sandbox/policy.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { runTool } from "./tool.ts";

export interface BuildSetUp {
  /** The folder that the build fills. */
  readonly artifact: string;
  /** The build's other writable folder, which is not kept. It gets the folders `home` and `tmp`. */
  readonly work: string;
  readonly log: Tail;
  /** The tools, which are shown read-only. */
  readonly mounts: readonly Mount[];
  /** The build may connect to the hosts and ports of these URLs. */
  readonly registries: readonly URL[];
}

export interface BuildRunner {
  /** Gives the program's status. By default the program runs in the artifact's folder. */
  run(program: Program): Promise<number>;
  /** The first few addresses, as `host:port`, that the build asked for and was refused. */
  readonly refused: ReadonlySet<string>;
  /** After this, nothing runs in the build's sandbox. */
  close(): Promise<void>;
}

const MAX_REFUSED_KEPT = 5;
const CERTIFICATE_STORES = ["/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust"];

/** The variables that name a file of certificate authorities, which a private registry may need. */
const CERTIFICATE_FILES = [
  { variable: "SSL_CERT_FILE", inside: "/opt/certificates.pem" },
  { variable: "NODE_EXTRA_CA_CERTS", inside: "/opt/node-certificates.pem" },
];

function certificateFiles(): { variable: string; from: string; to: string }[] {
  return CERTIFICATE_FILES.flatMap(({ variable, inside }) => {
    const from = process.env[variable];
    return from && existsSync(from) ? [{ variable, from, to: inside }] : [];
  });
}

function makeWorkFolders(work: string): void {
  for (const name of ["home", "tmp"]) mkdirSync(join(work, name), { recursive: true });
}

export async function openBuildSandbox(run: Run, setUp: BuildSetUp): Promise<BuildRunner> {
  const { artifact, work, log, mounts, registries } = setUp;
  makeWorkFolders(work);
  const stores = CERTIFICATE_STORES.filter((from) => existsSync(from)).map((from) => ({ from }));
  const certificates = certificateFiles();
  const refused = new Set<string>();
  const noteRefusal = (target: string): void => {
    if (refused.size < MAX_REFUSED_KEPT) refused.add(target);
    log.add(Buffer.from(`assay: the build may not connect to ${target}\n`));
  };
  const noteFailure = (reason: string): void =>
    log.add(Buffer.from(`assay: a registry cannot be reached: ${reason}\n`));
  const sandbox = await Sandbox.open(run, {
    name: `build-${basename(dirname(work))}`,
    storage: work,
    mounts: [...mounts, ...stores, ...certificates, { from: artifact, to: INSIDE.artifact, writable: true }],
    seconds: run.plan.configuration.deadlines.build,
    serve: (path) => serveIndex(path, registries, { onRefused: noteRefusal, onFailed: noteFailure }),
  });
  sandbox.output = log.add;
  const proxy = `http://127.0.0.1:${INSIDE.outPort}`;
  const variables = {
    PATH: SYSTEM_PATH,
    HOME: `${INSIDE.storage}/home`,
    LANG: "C.UTF-8",
    HTTP_PROXY: proxy,
    HTTPS_PROXY: proxy,
    // Cargo and curl read the proxy for plain HTTP only from this spelling.
    http_proxy: proxy,
    ...Object.fromEntries(certificates.map(({ variable, to }) => [variable, to])),
  };
  return {
    refused,
    run: ({ argv, env, cwd = INSIDE.artifact }) => run.until(sandbox.run({ argv, env: { ...variables, ...env }, cwd })),
    async close() {
      await sandbox.close();
      sandbox.checkMemoryNow();
    },
  };
}

/** For `--no-sandbox`. Nothing limits the files or the hosts that the build reaches. */
export function bareBuildRunner(run: Run, { artifact, work, log }: BuildSetUp): BuildRunner {
  makeWorkFolders(work);
  const variables = {
    PATH: SYSTEM_PATH,
    HOME: join(work, "home"),
    TMPDIR: join(work, "tmp"),
    LANG: "C.UTF-8",
    ...Object.fromEntries(certificateFiles().map(({ variable, from }) => [variable, from])),
  };
  return {
    refused: new Set(),
    async run({ argv, env, cwd = artifact }) {
      const { status, stdout, stderr } = await runTool(run, argv, {
        cwd,
        env: { ...variables, ...env },
        onlyEnv: true,
      });
      log.add(Buffer.from(`${stdout}\n${stderr}`));
      return status;
    },
    close: async () => {},
  };
}
