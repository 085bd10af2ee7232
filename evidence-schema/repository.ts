/** A place from which git fetches, without the user and password that a URL may carry. */
export function withoutCredentials(text: string): string {
  return text.replace(/\b(https?:\/\/)[^/\s]*@/gi, "$1");
}

/** One spelling for the many of a repository. `OWNER/NAME` is on GitHub. */
export function repositoryKey(location: string): string {
  const bare = location.replace(/^file:\/\//, "").replace(/(\/?\.git)?\/*$/, "");
  if (bare.startsWith("/")) return bare;
  const place = bare.replace(/^\w+:\/\/([^/]*@)?/, "").replace(/^[^/@]+@([^/:]+):/, "$1/");
  return place.toLowerCase().replace(/^github\.com\//, "");
}

/** Whether any of these places is the repository. */
export function namesRepository(places: readonly string[], repository: string): boolean {
  return places.some((place) => repositoryKey(place) === repositoryKey(repository));
}
