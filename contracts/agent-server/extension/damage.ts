import { all, broken, edit, rule, type Scenario } from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { get } from "../client.ts";
import { eachGot, replyHas, textIs } from "../server/replies.ts";
import { Apps, BUNDLE, extensionScenario, ICON, INSTALLED, MANIFEST, manifest, packageOf } from "./apps.ts";
import { listIs } from "./listing.ts";

const OUTSIDE = "a file outside the package";
const DAMAGED = ["bad-manifest", "moved-entry", "moved-icon", "deleted"];
const DANGLING = { "notes.txt": "missing.txt" };

export const damagedExtensions: Scenario = extensionScenario({
  id: "PLUGIN-EXTENSION-003",
  title: "A damaged extension harms no other, and gives no way out of its package",
  scope: "Installed files that are changed or copied in by hand, and packages with symbolic links.",

  async drive(stage) {
    const apps = new Apps(stage);
    const outside = `${apps.folder}/outside/private.txt`;
    const plain = [...DAMAGED, "sound", "copied", "unnoticed"];
    await apps.layOut({
      ...Object.fromEntries(plain.map((role) => [role, apps.plainPackage(role)])),
      outside: { files: { "private.txt": OUTSIDE } },
      linked: { ...apps.plainPackage("linked", { icon: "link.svg" }), links: { "link.svg": outside } },
      dangling: { ...apps.plainPackage("dangling"), links: DANGLING },
      update: { ...packageOf(manifest(apps.name("sound")), { "main.js": "update" }), links: DANGLING },
    });
    const sound = await apps.install("sound");
    const placeOf = (role: string): string => sound.replace(apps.name("sound"), apps.name(role));
    for (const role of DAMAGED) await apps.install(role);
    const damage = [
      `printf '{' > ${placeOf("bad-manifest")}/${MANIFEST}`,
      `ln -sf ${outside} ${placeOf("moved-entry")}/main.js`,
      `ln -sf ${outside} ${placeOf("moved-icon")}/icon.svg`,
      `rm -r ${placeOf("deleted")}`,
      `cp -r copied ${placeOf("copied")}`,
    ];
    await apps.look("damage", damage.join(" && "));
    for (const role of [...DAMAGED, "sound"]) {
      await apps.read(`bundle of ${role}`, role, "/bundle");
      await apps.read(`icon of ${role}`, role, "/icon");
    }
    await stage.request("list", get(INSTALLED));
    await apps.read("copied", "copied");

    await apps.look("copy", `cp -r unnoticed ${placeOf("unnoticed")}`);
    await apps.enable("enable another", "sound");
    await stage.request("list again", get(INSTALLED));
    await apps.read("unnoticed", "unnoticed");

    await stage.request("install linked", apps.installation("linked"));
    await apps.read("linked icon", "linked", "/icon");
    await stage.request("update", apps.installation("update", { force: true }));
    await apps.read("bundle after update", "sound", "/bundle");
    await stage.request("install dangling", apps.installation("dangling"));
    await stage.request("last list", get(INSTALLED));
    await apps.read("dangling", "dangling");
    await apps.uninstall(...plain, "linked", "dangling");
  },

  rules: [
    rule({
      name: "lists-damaged",
      promise:
        "An extension with a damaged manifest is listed without it and can be uninstalled, and a deleted one is not listed",
      symptom: "A damaged extension could not be listed or uninstalled, or a deleted one was still listed",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.status("list", 500), edit.status("uninstall bad-manifest", 404)],
      check(record) {
        const whole = { manifest: { entrypoint: "main.js" } };
        const damaged = { version: "1.0.0", manifest: null };
        return all(
          listIs(record, "list", {
            sound: whole,
            "moved-icon": whole,
            "bad-manifest": damaged,
            "moved-entry": damaged,
            copied: whole,
          }),
          () => httpStatusIs(record, "uninstall bad-manifest", 200),
        );
      },
    }),
    rule({
      name: "serves-only-own-files",
      promise:
        "A bundle or an icon that is gone, or has become a link out of its extension, gets 404, and the other files are served",
      symptom: "An extension's missing or outward-linked bundle or icon did not get 404, or its other files failed",
      severity: "critical",
      basis: "docs",
      wrongCases: [
        edit.status("bundle of moved-entry", 200),
        edit.status("icon of moved-icon", 200),
        edit.status("bundle of moved-icon", 404),
      ],
      check: (record) =>
        all(
          eachGot(record, 404, ["bundle of bad-manifest", "bundle of moved-entry", "bundle of deleted"]),
          () =>
            eachGot(
              record,
              404,
              DAMAGED.map((role) => `icon of ${role}`),
            ),
          () => textIs(record, "bundle of moved-icon", BUNDLE),
          () => textIs(record, "icon of sound", ICON),
        ),
    }),
    rule({
      name: "copy-lands-disabled",
      promise: "An extension that was copied in by hand is disabled once the list has shown it",
      symptom: "An extension that was copied in by hand was enabled though nobody had enabled it",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("copied", "enabled", true)],
      check: (record) => replyHas(record, "copied", { enabled: false, source: "local" }),
    }),
    rule({
      name: "copy-stays-disabled",
      promise: "Enabling one extension does not enable another that was copied in by hand",
      symptom: "Enabling one extension also enabled another that had been copied in by hand",
      severity: "high",
      basis: "docs",
      status: "proposed",
      goodCase: edit.field("unnoticed", "enabled", false),
      wrongCases: [edit.field("unnoticed", "enabled", true)],
      check: (record) => replyHas(record, "unnoticed", { enabled: false }),
    }),
    rule({
      name: "follows-no-link",
      promise: "An icon that is a link out of its package does not make the server send the link's target",
      symptom: "The server sent a file from outside an extension's package, to which the extension's icon linked",
      severity: "critical",
      basis: "docs",
      status: "proposed",
      goodCase: [edit.status("linked icon", 404), edit.text("linked icon", "{}")],
      wrongCases: [edit.text("linked icon", OUTSIDE)],
      check(record) {
        const { body, seq } = record.reply("linked icon");
        if (body.text.includes(OUTSIDE)) return broken("no file from outside the package as the icon", body.text, seq);
        return textIs(record, "icon of sound", ICON);
      },
    }),
    rule({
      name: "refused-update-keeps-old",
      promise: "If a forced install of an extension is refused, the earlier version is still the one that is served",
      symptom: "After a forced install of an extension was refused, the earlier version was no longer served",
      severity: "high",
      status: "proposed",
      goodCase: edit.text("bundle after update", BUNDLE),
      wrongCases: [edit.status("bundle after update", 404)],
      check(record) {
        const wasTaken = record.status("update").value === 200;
        return textIs(record, "bundle after update", wasTaken ? "update" : BUNDLE);
      },
    }),
    rule({
      name: "refused-install-leaves-nothing",
      promise: "An extension whose install was refused is not installed",
      symptom: "An extension was installed though its install had been refused",
      severity: "medium",
      status: "proposed",
      goodCase: edit.status("dangling", 404),
      wrongCases: [edit.status("dangling", 200)],
      check(record) {
        const wasTaken = record.status("install dangling").value === 200;
        return all(httpStatusIs(record, "dangling", wasTaken ? 200 : 404), () =>
          replyHas(record, "copied", { version: "1.0.0" }),
        );
      },
    }),
  ],
});
