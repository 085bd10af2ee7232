import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { Argument, type Command } from "commander";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { keyId, newAccessKey, newSigningKey, privatePem, publicPem } from "../../evidence-schema/keys.ts";
import { keyFiles, tokenFile } from "../../platform/inputs.ts";
import { KEYS_FOLDER } from "../../platform/places.ts";
import { TOKEN_KINDS } from "../../service/api/formats.ts";
import { nonEmpty } from "../flags/values.ts";
import { print } from "../output.ts";

const ROLES = ["owner", "controller", "provider", "judge"];

export function define(command: Command): void {
  command
    .addArgument(
      new Argument("[ROLE...]", "whose keys to make (default: all), or the tokens of `assay serve`").choices([
        ...ROLES,
        "tokens",
      ]),
    )
    .option("--out <DIR>", "where ROLE.pem and ROLE.pub.pem go", nonEmpty, KEYS_FOLDER)
    .action(async (named: string[], { out }: { out: string }) => {
      const roles = ROLES.filter((role) => named.length === 0 || named.includes(role));
      const tokens = named.includes("tokens") ? TOKEN_KINDS.map((kind) => tokenFile(out, kind)) : [];
      const taken = [...roles.flatMap((role) => Object.values(keyFiles(out, role))), ...tokens].find((path) =>
        existsSync(path),
      );
      if (taken)
        throw new UsageError(`${taken} exists, and a key is never written over. Move it, or give another --out.`);
      mkdirSync(out, { recursive: true, mode: 0o700 });
      for (const role of roles) {
        const [key, files] = [newSigningKey(), keyFiles(out, role)];
        writeFileSync(files.secret, privatePem(key), { flag: "wx", mode: 0o600 });
        writeFileSync(files.public, publicPem(key), { flag: "wx" });
        print(`${role.padEnd(10)}  ${await keyId(key)}  ${files.secret}, ${files.public}`);
      }
      for (const path of tokens) {
        writeFileSync(path, `${newAccessKey()}\n`, { flag: "wx", mode: 0o600 });
        print(`${"token".padEnd(10)}  ${path}`);
      }
      if (roles.includes("owner"))
        print("Keep owner.pem away from the machine that runs candidates. It needs only owner.pub.pem.");
    });
}
