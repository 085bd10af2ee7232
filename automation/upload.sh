#!/bin/sh
# Puts the folder repository/ on GitHub, and gives each environment its secrets. It needs the gh command, signed in.
# Run it again after `assay setup` has changed anything:
#   sh upload.sh HOST OWNER/NAME
set -eu
cd "$(dirname "$0")"
export GH_HOST="$1"
repository="$2"

gh repo view "$repository" >/dev/null 2>&1 || gh repo create "$repository" --private
gh auth setup-git
url=$(gh repo view "$repository" --json url --jq .url)
git -C repository push "$url" main
# From then on, these two branches belong to the workflow.
for branch in records evidence; do
  git ls-remote --exit-code "$url" "refs/heads/$branch" >/dev/null || git -C repository push "$url" "$branch"
done

# Only the workflow on main can use an environment.
for environment in planner controller publisher; do
  route="repos/$repository/environments/$environment"
  gh api --silent --method PUT "$route" \
    --field 'deployment_branch_policy[protected_branches]=false' --field 'deployment_branch_policy[custom_branch_policies]=true'
  gh api --silent --method POST "$route/deployment-branch-policies" --raw-field name=main
done

# ENVIRONMENT SECRET FILE. A secret whose file is not here stays as it is.
secret() {
  if [ -e "$1/keys/$3" ]; then gh secret set "$2" --repo "$repository" --env "$1" <"$1/keys/$3"; fi
}
secret planner READ_TOKEN github.token
secret controller CONTROLLER_KEY controller.pem
secret controller PROVIDER_KEY provider.pem
secret controller JUDGE_KEY judge.pem
secret publisher APP_KEY app.pem
secret publisher WEBHOOK webhook

echo "The workflow runs every five minutes. To start it now: gh workflow run gate.yml --repo $GH_HOST/$repository"
