# The daily check and the gate, with no host of your own. `assay setup --shape actions` puts this into a repository that
# only the owner can write to. It never belongs in the candidate's. docs/workflow.md explains each job.
name: assay

on:
  schedule:
    # GitHub drops the most schedules at minute 0.
    - cron: "2-59/5 * * * *"
  workflow_dispatch:
    inputs:
      pull:
        description: Run this pull request at its present head, whoever wrote it.
      daily:
        description: Run the day again.
        type: boolean

permissions: {}

# Each workflow adds to the one attempt log.
concurrency: assay

env:
  ASSAY_SETTINGS: settings.yaml
  ASSAY_HOME: ${{ github.workspace }}/records

jobs:
  # Lists the heads that need a result. Its token can only read.
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: planner
    permissions:
      contents: read
    outputs:
      runs: ${{ steps.plan.outputs.runs }}
    steps:
      - &checkout
        uses: actions/checkout@v6
        with:
          persist-credentials: false
      - &records
        uses: actions/checkout@v6
        with:
          ref: records
          path: records
          persist-credentials: false
      - &node
        uses: actions/setup-node@v6
        with:
          node-version: 22
      # The lock file pins each package, since each job holds a secret.
      - &install
        name: Install assay
        run: |
          npm ci --ignore-scripts --no-audit --no-fund
          echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      - name: Plan
        id: plan
        env:
          READ_TOKEN: ${{ secrets.READ_TOKEN }}
          PULL: ${{ inputs.pull }}
          DAILY: ${{ inputs.daily }}
        run: |
          umask 077
          printenv READ_TOKEN > keys/github.token
          # Only the publisher's index of the log is kept between workflows.
          if [ -d records/publisher/index ]; then cp -R records/publisher/index records/index; fi
          more=()
          if [ -n "$PULL" ]; then more+=(--pull "$PULL"); fi
          if [ "$DAILY" = true ]; then more+=(--daily); fi
          runs=$(assay workflow plan --plan plan.json "${more[@]}")
          echo "runs=$runs" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v6
        with:
          name: plan
          path: plan.json
          retention-days: 1
          overwrite: true

  # They run the candidates, so they have neither the publisher's key nor a token that can write.
  verify:
    needs: plan
    if: needs.plan.outputs.runs != '[]'
    strategy:
      fail-fast: false
      matrix:
        run: ${{ fromJSON(needs.plan.outputs.runs) }}
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    environment: controller
    permissions:
      contents: read
    steps:
      - *checkout
      - *node
      - *install
      - name: Install the sandbox and uv
        run: |
          sudo apt-get update && sudo apt-get install --yes bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          pipx install uv==0.14.0
      - &plan
        uses: actions/download-artifact@v7
        with:
          name: plan
      - name: Verify
        env:
          CONTROLLER_KEY: ${{ secrets.CONTROLLER_KEY }}
          PROVIDER_KEY: ${{ secrets.PROVIDER_KEY }}
          JUDGE_KEY: ${{ secrets.JUDGE_KEY }}
          RUN: ${{ matrix.run }}
        run: |
          # A second attempt would replace the first one's result, and so could hide a failure.
          if [ "$GITHUB_RUN_ATTEMPT" != 1 ]; then echo "A run is never made twice. Start a new workflow."; exit 1; fi
          (
            umask 077
            printenv CONTROLLER_KEY > keys/controller.pem
            printenv PROVIDER_KEY > keys/provider.pem
            printenv JUDGE_KEY > keys/judge.pem
          )
          unset CONTROLLER_KEY PROVIDER_KEY JUDGE_KEY
          # The candidate's text is in the output, and must not be read as commands to the runner.
          pause=$(openssl rand -hex 16)
          echo "::stop-commands::$pause"
          trap 'echo "::$pause::"' EXIT
          # A fail or a blocked run is for the publisher to report.
          assay workflow verify "$RUN" --plan plan.json || test $? -le 2
      - name: Pack the run
        if: always() && github.run_attempt == '1'
        env:
          RUN: ${{ matrix.run }}
        run: |
          mkdir -p records/attempts records/runs
          tar --create --file "$RUN.tar" --directory records --exclude storage --exclude work attempts runs
      - uses: actions/upload-artifact@v6
        if: always() && github.run_attempt == '1'
        with:
          name: run-${{ matrix.run }}
          path: ${{ matrix.run }}.tar
          compression-level: 0
          retention-days: 1

  # Enters the runs in the attempt log, also those whose runner was lost. Then it applies the retention.
  log:
    needs: [plan, verify]
    if: always() && needs.plan.result == 'success' && needs.plan.outputs.runs != '[]'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment: controller
    permissions:
      contents: read
    steps:
      - *checkout
      - *records
      - uses: actions/checkout@v6
        with:
          ref: evidence
          path: records/runs
          persist-credentials: false
      - *node
      - *install
      - *plan
      - uses: actions/download-artifact@v7
        with:
          pattern: run-*
          merge-multiple: true
          path: ${{ runner.temp }}/packed
      - name: Log
        env:
          CONTROLLER_KEY: ${{ secrets.CONTROLLER_KEY }}
        run: |
          (umask 077 && printenv CONTROLLER_KEY > keys/controller.pem)
          unset CONTROLLER_KEY
          if [ -d records/publisher/index ]; then cp -R records/publisher/index records/index; fi
          shopt -s nullglob
          for packed in "$RUNNER_TEMP"/packed/*.tar; do
            state="$RUNNER_TEMP/incoming/$(basename "$packed" .tar)"
            mkdir -p "$state"
            tar --extract --file "$packed" --directory "$state" || echo "$packed is damaged."
          done
          assay workflow log "$RUNNER_TEMP/incoming" --plan plan.json
          cp plan.json records/plan.json
          # With git's own copy out of the way, the retention counts each file once.
          mv records/runs/.git "$RUNNER_TEMP/evidence.git"
          assay prune || echo "Nothing more was pruned."
          mv "$RUNNER_TEMP/evidence.git" records/runs/.git
      - name: Pack the records
        run: |
          git -C records/runs ls-files --deleted > records/pruned.txt
          {
            echo pruned.txt
            git -C records ls-files --others -- attempts bundles
            git -C records/runs ls-files --others -- '*/evidence.tar.gz' | sed 's|^|runs/|'
          } | tar --create --file records.tar --directory records --files-from -
      - uses: actions/upload-artifact@v6
        with:
          name: records
          path: records.tar
          compression-level: 0
          retention-days: 1
          overwrite: true

  publish:
    needs: log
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
      - uses: actions/checkout@v6
        with:
          ref: evidence
          path: records/runs
      # If the first job has failed, a stale result is still withdrawn, and a missed day is still posted.
      - uses: actions/download-artifact@v7
        continue-on-error: true
        with:
          name: plan
          path: records
      - uses: actions/download-artifact@v7
        if: needs.log.result == 'success'
        with:
          name: records
          path: ${{ runner.temp }}/incoming
      # They hold what came from the machines that ran the candidates. Only new files with these names are taken, and only as bytes.
      - name: Take the records
        if: needs.log.result == 'success'
        run: |
          archive="$RUNNER_TEMP/incoming/records.tar"
          evidence='[0-9a-f-]+/evidence\.tar\.gz'
          for name in $(tar --list --file "$archive" | grep -Ex "attempts/[0-9]{8}\.dsse\.json|bundles/[0-9a-f]{64}\.json|runs/$evidence"); do
            if [ -e "records/$name" ]; then
              # When this job alone is run again, a later workflow may have given these places in the log to its own runs.
              tar --extract --to-stdout --file "$archive" "$name" | cmp --silent - "records/$name" && continue
              echo "The records have another $name. Run the job log again."
              exit 1
            fi
            mkdir -p "$(dirname "records/$name")"
            tar --extract --to-stdout --file "$archive" "$name" > "records/$name"
          done
          tar --extract --to-stdout --file "$archive" pruned.txt | sed -En "\\|^$evidence$|p" > "$RUNNER_TEMP/pruned.txt"
      # New evidence comes before the entries that name it, and an entry before the removal of pruned evidence.
      # The branch `evidence` has only ever one commit, so that what is pruned leaves the repository.
      - name: Keep the records
        if: needs.log.result == 'success'
        env: &author
          GIT_AUTHOR_NAME: assay
          GIT_AUTHOR_EMAIL: assay@example.invalid
          GIT_COMMITTER_NAME: assay
          GIT_COMMITTER_EMAIL: assay@example.invalid
        working-directory: records
        run: |
          keep_evidence() {
            git -C runs add --all
            commit=$(git -C runs commit-tree -m Evidence "$(git -C runs write-tree)")
            git -C runs push --force origin "$commit:refs/heads/evidence"
            git -C runs reset --soft "$commit"
          }
          keep_evidence
          git add --all
          git diff --cached --quiet || git commit --quiet --message "Log the runs of workflow $GITHUB_RUN_ID"
          # The owner may have pushed a waiver meanwhile.
          git pull --quiet --rebase origin records
          git push origin HEAD:records
          if [ -s "$RUNNER_TEMP/pruned.txt" ]; then
            (cd runs && xargs rm -f < "$RUNNER_TEMP/pruned.txt")
            keep_evidence
          fi
      # These come after the records are kept, so that a fault of the package registry cannot lose a failure.
      - *node
      - *install
      - name: Publish
        env:
          APP_KEY: ${{ secrets.APP_KEY }}
          WEBHOOK: ${{ secrets.WEBHOOK }}
        run: |
          umask 077
          printenv APP_KEY > keys/app.pem
          if [ -n "$WEBHOOK" ]; then printenv WEBHOOK > keys/webhook; fi
          unset APP_KEY WEBHOOK
          pause=$(openssl rand -hex 16)
          echo "::stop-commands::$pause"
          trap 'echo "::$pause::"' EXIT
          assay publish --json --evidence-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/tree/evidence" > round.json || test $? -le 2
          # A red check is no fault of this workflow. What could not be done is one.
          node --eval '
            const { checks = [], blockers } = require("./round.json");
            console.table(checks.map(({ name, head_sha, conclusion }) => ({ name, head_sha, conclusion })));
            if (blockers.length > 0) throw new Error(JSON.stringify(blockers, null, 2));'
      - name: Keep what was posted
        if: always()
        env: *author
        working-directory: records
        run: |
          mkdir -p publisher
          git add --all -- publisher
          if [ -e plan.json ]; then git add plan.json; fi
          git diff --cached --quiet || git commit --quiet --message "Note what workflow $GITHUB_RUN_ID has posted"
          git pull --quiet --rebase origin records
          git push origin HEAD:records
