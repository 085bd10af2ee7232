/** A run can play scenarios on several servers at once. A lane is one line of servers, each started after the last is gone. */
import { type Fact, scenarioOf } from "./record.ts";

export class Lanes {
  private readonly ofScenario = new Map<string, number>();
  private readonly serving = new Map<number, number>();
  private starts = 0;

  /** Takes each fact of a record in turn. Gives its incarnation: the number of the start that made its lane's server. */
  note(fact: Fact): number {
    if (fact.kind === "begin") this.ofScenario.set(fact.scenario, fact.lane ?? 1);
    const lane = this.of(fact);
    if (lane === undefined) return this.starts;
    const startsFirstServer = fact.kind === "server" && fact.event === "started" && !fact.second;
    if (startsFirstServer) this.serving.set(lane, ++this.starts);
    return this.serving.get(lane) ?? 0;
  }

  /** Whether a fact is part of what this scenario sees. What becomes of another lane's server is not. */
  concerns(fact: Fact, scenario: string): boolean {
    if (fact.kind === "server") return this.isBeside(fact, scenario);
    return (scenarioOf(fact) ?? scenario) === scenario;
  }

  isBeside(fact: Fact, scenario: string): boolean {
    return this.of(fact) === this.ofScenario.get(scenario);
  }

  /** Undefined for a fact that concerns all lanes. */
  private of(fact: Fact): number | undefined {
    return fact.kind === "server" ? (fact.lane ?? 1) : this.ofScenario.get(scenarioOf(fact) ?? "");
  }
}
