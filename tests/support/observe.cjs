/** Loaded into a command's own process, and into none that it starts. It says which private keys that process opens, and whether it runs a bundle. */
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const vm = require("node:vm");

function observe(owner, name, describe) {
  const original = owner[name];
  owner[name] = (...given) => {
    const event = describe(...given);
    if (event) process.stderr.write(`observed: ${event}\n`);
    return original(...given);
  };
}

const privateKey = (path) => /\/(\w+\.pem)$/.exec(String(path))?.[1];
for (const name of ["open", "openSync", "readFile", "readFileSync"]) observe(fs, name, privateKey);
for (const name of ["open", "readFile"]) observe(fs.promises, name, privateKey);
observe(vm, "compileFunction", () => "bundle");
syncBuiltinESMExports();
