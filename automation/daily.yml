# The daily check alone, with its one run shared among three machines. It belongs in .github/workflows/ of a repository that only the owner can
# write to, and never in the candidate's. docs/workflow.md says what that repository needs.
name: assay

on:
  schedule:
    # GitHub drops the most schedules at minute 0.
    - cron: "7 9 * * *"
      timezone: Europe/Stockholm
  workflow_dispatch:
    inputs:
      commit:
        description: A commit, branch or tag. Leave it empty to retry the day.

permissions: {}

# Each run adds to the one attempt log.
concurrency: assay

env:
  ASSAY_HOME: ${{ github.workspace }}/records
  ASSAY_CACHE: ${{ github.workspace }}/cache

jobs:
  # It runs the candidate's build, and has no key at all. If it fails, each shard tries for itself and says why.
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    outputs:
      commit: ${{ steps.build.outputs.commit }}
    permissions:
      contents: read
    steps:
      - &checkout
        uses: actions/checkout@v6
        with:
          persist-credentials: false
      - &node
        uses: actions/setup-node@v6
        with:
          node-version: 22
      - &install
        name: Install
        run: |
          sudo apt-get update && sudo apt-get install --yes bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          pipx install uv==0.14.0
          npm install --global --ignore-scripts ./assay.tgz
      - name: Build
        id: build
        env:
          REPOSITORY: ${{ vars.CANDIDATE_URL }}
          COMMIT: ${{ inputs.commit || 'refs/heads/main' }}
        run: |
          assay build --git "$REPOSITORY" --commit "$COMMIT" --terms approval.json --bundle bundle.json --json > built.json ||
            { node --print 'require("./built.json").blockers[0].code'; exit 1; }
          echo "commit=$(node --print 'require("./built.json").source.commit')" >> "$GITHUB_OUTPUT"
          tar --create --file build.tar --directory "$ASSAY_CACHE" artifacts builds
      - uses: actions/upload-artifact@v6
        with:
          name: build
          path: build.tar
          compression-level: 1
          retention-days: 1
          overwrite: true

  # They run the candidate, so they have neither the publisher's key nor a token that can write.
  verify:
    needs: build
    if: always()
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment: controller
    permissions:
      contents: read
    steps:
      - *checkout
      - *node
      - *install
      - uses: actions/download-artifact@v7
        continue-on-error: true
        with:
          name: build
      - name: Verify
        env:
          CONTROLLER_KEY: ${{ secrets.CONTROLLER_KEY }}
          PROVIDER_KEY: ${{ secrets.PROVIDER_KEY }}
          REPOSITORY: ${{ vars.CANDIDATE_URL }}
          COMMIT: ${{ needs.build.outputs.commit || inputs.commit || 'refs/heads/main' }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          mkdir -p "$ASSAY_CACHE"
          if [ -e build.tar ]; then tar --extract --file build.tar --directory "$ASSAY_CACHE"; fi
          mkdir -m 700 keys
          printenv CONTROLLER_KEY > keys/controller.pem
          printenv PROVIDER_KEY > keys/provider.pem
          unset CONTROLLER_KEY PROVIDER_KEY
          # The candidate's text is in the output, and must not be read as commands to the runner.
          pause=$(openssl rand -hex 16)
          echo "::stop-commands::$pause"
          status=0
          assay run --git "$REPOSITORY" --commit "$COMMIT" --shard "$SHARD" \
            --approval approval.json --bundle bundle.json --trust owner.pub.pem --keys keys || status=$?
          echo "::$pause::"
          cp "$ASSAY_HOME"/runs/*/evidence.tar.gz "shard-${SHARD%/*}.tar.gz"
          # A fail or a blocked run is for the publisher to report.
          test "$status" -le 2
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.tar.gz
          overwrite: true

  # It enters the shards in the attempt log as one run. If one is missing, that run is blocked.
  join:
    needs: verify
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    environment: controller
    permissions:
      contents: read
    steps:
      - *checkout
      - uses: actions/checkout@v6
        with:
          ref: records
          path: records
          persist-credentials: false
      - *node
      - &install-alone
        name: Install
        run: npm install --global --ignore-scripts ./assay.tgz
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          merge-multiple: true
          path: ${{ runner.temp }}/shards
      - name: Join
        env:
          CONTROLLER_KEY: ${{ secrets.CONTROLLER_KEY }}
          COMMIT: ${{ inputs.commit }}
        run: |
          mkdir -m 700 keys
          printenv CONTROLLER_KEY > keys/controller.pem
          if [ -n "$COMMIT" ]; then day=(); else day=(--daily); fi
          # No text of the candidate's goes to the runner.
          assay join "$RUNNER_TEMP"/shards/shard-*.tar.gz "${day[@]}" --json \
            --approval approval.json --bundle bundle.json --trust owner.pub.pem --keys keys > verdict.json || test $? -le 2
      - name: Pack the records
        if: always()
        run: |
          git -C records ls-files -z --others -- attempts bundles ':(glob)runs/*/evidence.tar.gz' |
            tar --create --file records.tar --directory records --null --files-from -
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: records
          path: records.tar
          overwrite: true

  publish:
    needs: join
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    environment: publisher
    permissions:
      contents: write
    steps:
      - *checkout
      - uses: actions/checkout@v6
        with:
          ref: records
          path: records
      - *node
      - *install-alone
      # With no records, the day is still posted: as blocked.
      - uses: actions/download-artifact@v7
        continue-on-error: true
        with:
          name: records
          path: ${{ runner.temp }}/incoming
      # They hold what came from the machines that ran the candidate. Only new files with these names are taken, and only as bytes.
      - name: Take the records
        run: |
          archive="$RUNNER_TEMP/incoming/records.tar"
          [ -e "$archive" ] || exit 0
          names='attempts/[0-9]{8}\.dsse\.json|bundles/[0-9a-f]{64}\.json|runs/[0-9a-f-]+/evidence\.tar\.gz'
          for name in $(tar --list --file "$archive" | grep -Ex "$names"); do
            [ -e "records/$name" ] && continue
            mkdir -p "$(dirname "records/$name")"
            tar --extract --to-stdout --file "$archive" "$name" > "records/$name"
          done
      # First, so that no attempt is posted that a later run could forget.
      - name: Keep the records
        working-directory: records
        run: &keep |
          git add --all -- . ':!index' ':!locks'
          git diff --cached --quiet || git -c user.name=assay -c user.email=assay@example.invalid commit --message "Run $GITHUB_RUN_ID"
          git push origin HEAD:records
      - name: Publish
        env:
          APP_ID: ${{ vars.APP_ID }}
          APP_KEY: ${{ secrets.APP_KEY }}
          WEBHOOK: ${{ secrets.WEBHOOK }}
        run: |
          umask 077
          printenv APP_KEY > "$RUNNER_TEMP/app.pem"
          printenv WEBHOOK > "$RUNNER_TEMP/webhook"
          more=()
          if [ -n "$WEBHOOK" ]; then more=(--webhook "$RUNNER_TEMP/webhook"); fi
          pause=$(openssl rand -hex 16)
          echo "::stop-commands::$pause"
          trap 'echo "::$pause::"' EXIT
          assay publish --approval approval.json --trust owner.pub.pem --grace 1s "${more[@]}" \
            --app-id "$APP_ID" --app-key "$RUNNER_TEMP/app.pem" --github-api "$GITHUB_API_URL" \
            --evidence-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/tree/records/runs"
      - name: Keep what was posted
        if: always()
        working-directory: records
        run: *keep
