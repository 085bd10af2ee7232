import { expect, test } from "vitest";
import { sizeUpTo, timeUpTo } from "../../evidence-schema/amounts.ts";
import { selectScenarios } from "../../evidence-schema/selection.ts";

const IDS = ["WS-REPLAY-001", "WS-REPLAY-002", "WS-KEY-001", "WSX-001", "A-1", "A-1-B"];

test.for([
  [["WS-KEY-001,A-1"], ["WS-KEY-001", "A-1"]],
  [["A-1, wsx-001,"], ["WSX-001", "A-1"]],
  [["WS-REPLAY-001/live-order"], ["WS-REPLAY-001"]],
  [["WS"], ["WS-REPLAY-001", "WS-REPLAY-002", "WS-KEY-001"]],
  [
    ["ws-replay", "*-B"],
    ["WS-REPLAY-001", "WS-REPLAY-002", "A-1-B"],
  ],
])("--only %j selects %j", ([only, selected]) => {
  expect(selectScenarios(IDS, only)).toEqual(selected);
});

test.for(["W", ",", "A-1,NONE", "/completes"])("--only %j is refused", (value) => {
  expect(() => selectScenarios(IDS, [value])).toThrow("matches no scenario");
});

test.for(["4G", "4g", "4Gi", "4GB", "4 GiB", "4096m", "4294967296"])("%s is four gibibytes", (text) => {
  expect(sizeUpTo("1T").parse(text)).toBe(2 ** 32);
});

test.for(["90", "90s", "1m30s", "1m 30s", "1.5m", "1min 30sec", "90000ms"])("%s is ninety seconds", (text) => {
  expect(timeUpTo("1d").parse(text)).toBe(90);
});

test.for(["1m30", "5M", "m", "0s", "1d1s", "-1s"])("%s is no time of at most a day", (text) => {
  expect(timeUpTo("1d").safeParse(text).success).toBe(false);
});
