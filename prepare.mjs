// npm's `prepare`: builds, also in the clone that `npm install --global GIT_URL` makes.
import { execSync } from "node:child_process";
import { cpSync, existsSync, lstatSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";

const run = (command) => execSync(command, { stdio: "inherit" });

// In that clone, npm lets --global leak into its own install. So it installs none of the build's tools there,
// and puts a link to the clone, which it is about to delete, over the dependencies that it has unpacked.
const { npm_config_global: global, npm_config_global_prefix: prefix = "" } = process.env;
const leaked = global === "true" && !existsSync("node_modules");
const here = "--global=false --prefix=. --ignore-scripts --no-audit --no-fund";

if (leaked) run(`npm ci --include=dev ${here}`);
run("npm run --silent --global=false --prefix=. build");

const place = join(prefix, "lib/node_modules/assay");
const linked = lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink() && realpathSync(place) === process.cwd();
if (leaked && linked && process.env._PACOTE_NO_PREPARE_) {
  rmSync(place);
  for (const name of ["package.json", "package-lock.json", "dist"])
    cpSync(name, join(place, name), { recursive: true });
  execSync(`npm ci --omit=dev ${here}`, {
    cwd: place,
    stdio: "inherit",
    env: { ...process.env, npm_config_include: "" },
  });
}
