/** Finds the operation that a request is for. An operation has a name such as `GET /notes/{id}`. */

function patternOf(name: string): RegExp {
  const literals = name.split(/\{[^}]*\}/).map((part) => part.replace(/[^\w]/g, "\\$&"));
  return new RegExp(`^${literals.join("[^/]+")}$`);
}

/** Sorts `/notes/count` before `/notes/{id}`: a fixed part of a path outranks a parameter in the same place. */
function rankOf(name: string): string {
  return name
    .split("/")
    .map((part) => (part.includes("{") ? "1" : "0"))
    .join("");
}

export class Routes {
  private readonly routes: { name: string; pattern: RegExp }[];

  constructor(names: readonly string[]) {
    const ranked = names.toSorted((a, b) => (rankOf(a) < rankOf(b) ? -1 : 1));
    this.routes = ranked.map((name) => ({ name, pattern: patternOf(name) }));
  }

  /** Undefined if the request is for none of the operations. */
  nameOf(method: string, path: string): string | undefined {
    const request = `${method} ${path.replace(/\?.*/, "")}`;
    return this.routes.find(({ pattern }) => pattern.test(request))?.name;
  }
}
