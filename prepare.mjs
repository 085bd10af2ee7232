// npm's `prepare`: builds, also in the clone that `npm install --global GIT_URL` makes.
import { execSync } from "node:child_process";
import { cpSync, existsSync, lstatSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";

const { npm_config_global: global, npm_config_global_prefix: prefix = "", _PACOTE_NO_PREPARE_: cloned } = process.env;

/**
 * In that clone, npm lets --global leak into its own install. So it installs none of the build's tools there, and puts
 * a link to the clone over the dependencies that it is still unpacking. This builds apart, and replaces the link.
 */
function mendGlobalInstall(place) {
  const cwd = mkdtempSync(join(prefix, "lib", ".assay-"));
  const env = { ...process.env, npm_config_global: "false", npm_config_prefix: cwd, npm_config_include: "" };
  const npm = (args) => execSync(`npm ${args} --ignore-scripts --no-audit --no-fund`, { cwd, env, stdio: "inherit" });
  try {
    cpSync(".", cwd, { recursive: true, filter: (path) => !["node_modules", ".git"].includes(path) });
    for (const args of ["ci --include=dev", "run build", "ci --omit=dev"]) npm(args);
    cpSync(join(cwd, "dist"), "dist", { recursive: true });
    rmSync(place);
    mkdirSync(place);
    for (const name of ["package.json", "dist", "node_modules"]) renameSync(join(cwd, name), join(place, name));
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

const place = join(prefix, "lib/node_modules/assay");
const linked = lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink() && existsSync(place);
if (global === "true" && cloned && linked && realpathSync(place) === process.cwd()) mendGlobalInstall(place);
// npm prepares that clone a second time, as it packs it.
else if (existsSync("node_modules/.bin/tsc") || !existsSync("dist"))
  execSync("npm run --silent build", { stdio: "inherit" });
