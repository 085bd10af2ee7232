import { Argument, type Command } from "@commander-js/extra-typings";
import { ROLES, writeKeys } from "../../owner/keygen.ts";
import { KEYS_FOLDER } from "../../platform/places.ts";
import { TOKEN_KINDS } from "../../service/api/formats.ts";
import { path } from "../flags/values.ts";
import { print } from "../output.ts";

export function define(command: Command): void {
  const whose = new Argument("[ROLE...]", "whose keys to make (default: all four), or the tokens of `assay serve`");
  command
    .addArgument(whose.choices([...ROLES, "tokens"]))
    .option("--out <DIR>", "where ROLE.pem and ROLE.pub.pem go", path, KEYS_FOLDER)
    .action(async (named, { out }) => {
      const roles = ROLES.filter((role) => named.length === 0 || named.includes(role));
      const { keys, tokens } = await writeKeys(out, roles, named.includes("tokens") ? TOKEN_KINDS : []);
      print(
        ...keys.map((key) => `${key.role.padEnd(10)}  ${key.id}  ${key.secret}, ${key.public}`),
        ...tokens.map((file) => `${"token".padEnd(10)}  ${file}`),
      );
      if (roles.includes("owner"))
        print("Keep owner.pem away from the machine that runs candidates. That machine needs only owner.pub.pem.");
    });
}
