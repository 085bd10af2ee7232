/** What a reader does with the report of a whole run of 1.58.2. Each function takes a page that shows that report. */
import { expect, vi } from "vitest";

const CONSENT = "CONFIRM-RESTART-001/later-policy-survives";

const heading = (page) => page.locator(".about h2").textContent();
/** `expect.poll` cannot be used: it finds no current test once a concurrent test has ended. */
const soon = (check) => vi.waitFor(check, { timeout: 10_000 });

async function goTo(page, hash) {
  await page.evaluate((to) => {
    location.hash = to;
  }, hash);
  await page.locator(".rows:focus").waitFor();
  await soon(async () => expect(await heading(page)).toContain(hash.split("/")[0]));
}
const chosenRule = (page) => page.locator('.about li[aria-current="true"] > a').getAttribute("href");
const hashOf = (page) => new URL(page.url()).hash;

export const READINGS = {
  async "the failures are grouped by severity, in the user's terms, and `proposed` is explained"(page) {
    expect(await page.locator(".known summary").allTextContents()).toEqual(
      ["critical", "high", "medium", "low"].map((severity) => expect.stringContaining(`of ${severity} severity`)),
    );
    expect(await page.locator(".known > p").textContent()).toMatch(/^A proposed rule is/);
    expect(await page.locator(".known details[open] li", { hasText: CONSENT }).textContent()).toMatch(
      /without consent/,
    );
    expect(await page.locator(".proofs li").first().textContent()).not.toContain("The owner signed");
  },

  async "a failure has numbered steps that name each conversation, and the timeline has no polls"(page) {
    await goTo(page, CONSENT);
    const steps = await page.locator(".steps li").allTextContents();
    expect(steps.length).toBeLessThan(40);
    expect(steps).toEqual(
      expect.arrayContaining([
        expect.stringContaining("‹chat›/confirmation_policy"),
        "Kill the server, and start it again",
      ]),
    );
    expect(steps.at(-1)).toMatch(/^Read the file .*\/next → "x?"$/);
    const height = () => page.locator(".sheet").evaluate((sheet) => sheet.offsetHeight);
    const withoutPolls = await height();
    await page.getByRole("checkbox").check();
    expect(await height()).toBeGreaterThan(withoutPolls);
  },

  async "a 500 has its lines of the log, which a search finds too"(page) {
    await goTo(page, "WS-TEXT-002/taken-or-refused");
    expect(await page.locator(".detail h3").first().textContent()).toMatch(/← 500, at \d\d:\d\d:\d\d\.\d\d UTC$/);
    expect(await page.locator(".logged pre").textContent()).toContain("surrogates");
    await page.getByRole("searchbox").fill("Uvicorn running");
    expect(await page.locator(".log summary").textContent()).toMatch(/\d+ of its lines match/);
  },

  async "a model call reads as a conversation, and a visit shows what was sent"(page) {
    await goTo(page, "CONFIRM-NOTE-001/result-follows-call");
    expect((await page.locator(".turn h3").allTextContents()).slice(1, 4)).toEqual(["User", "Model", "User"]);
    expect(await page.locator(".detail details pre").textContent()).toMatch(/^<SOUL>\n[^…]{9000}/);
    expect((await page.locator(".detail").boundingBox()).width).toBeGreaterThan(400);
    await goTo(page, "GRANT-GIT-001/git-refused");
    expect(await page.locator(".detail").textContent()).toMatch(/\/info\/refs.*had the site's token": true/s);
  },

  async "a search finds a rule by its id, its finding or its scope, and gives way to Back, a link and an entry"(page) {
    const search = page.getByRole("searchbox");
    await goTo(page, "WS-SIZE-001");
    await search.fill("CONFIRM-RESTART-001/waiting-call-survives");
    expect([await chosenRule(page), hashOf(page)]).toEqual([
      "#CONFIRM-RESTART-001/waiting-call-survives",
      expect.stringMatching(/^#CONFIRM-RESTART-001\?q=/),
    ]);
    await search.fill("`printf x >> next`, which had no consent");
    expect(await chosenRule(page)).toBe(`#${CONSENT}`);
    await search.fill("is the last write before a second kill");
    expect(await heading(page)).toContain("CONFIRM-RESTART-001");
    await page.goBack();
    await soon(async () => expect(await search.inputValue()).toBe(""));
    expect(await heading(page)).toContain("WS-SIZE-001");

    await goTo(page, CONSENT);
    await search.fill("confirmation_policy");
    await page.locator(".comparison > div > button").first().click();
    expect([await search.inputValue(), hashOf(page)]).toEqual(["", `#${CONSENT}`]);
    expect(await page.locator('.row.cited[aria-selected="true"]').count()).toBe(1);
  },

  async "a link to an unknown rule says so, and one key leads to the next scenario"(page) {
    await page.evaluate(() => {
      location.hash = "WS-SIZE-001/no-such-rule";
    });
    await soon(async () =>
      expect(await heading(page)).toBe("This run has no scenario or rule WS-SIZE-001/no-such-rule."),
    );
    const [first, second] = await page.locator("nav a").evaluateAll((links) => links.map(({ hash }) => hash.slice(1)));
    await goTo(page, first);
    await page.keyboard.press("j");
    expect(hashOf(page)).toBe(`#${second}`);
  },

  async "the text of a row shows beside many sockets and on a phone, and the result stays in view"(page) {
    for (const [width, least] of [
      [1280, 180],
      [390, 250],
    ]) {
      await page.setViewportSize({ width, height: 800 });
      await goTo(page, width > 400 ? "WS-NEIGHBOUR-001" : "WS-REPLAY-001");
      const { x, width: textWidth } = await page.locator(".said").first().boundingBox();
      expect([textWidth > least, x + textWidth <= width]).toEqual([true, true]);
      expect((await page.locator(".banner").boundingBox()).y).toBe(0);
    }
  },
};
