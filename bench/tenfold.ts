/** The scenarios of the reference server ten times over, for evidence of ten times the size. The clients add little to it, and run once. */
import { contract } from "assay/kit";
import { definition } from "../contracts/agent-server/index.ts";

const copies = [..."ABCDEFGHIJ"].flatMap((letter) =>
  definition.scenarios
    .filter(({ client, realOnly }) => !realOnly && (!client || letter === "A"))
    .map((each) => ({
      ...each,
      id: `${each.id}-${letter}`,
      profile: each.profile && each.profile + letter,
    })),
);
const profiles = copies.flatMap(({ profile }) =>
  profile ? [[profile, definition.launch.profiles?.[profile.slice(0, -1)]]] : [],
);

export default contract({
  ...definition,
  launch: { ...definition.launch, profiles: Object.fromEntries(profiles) },
  scenarios: copies,
});
