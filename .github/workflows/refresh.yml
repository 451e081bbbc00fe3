name: Refresh the knowledge

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

jobs:
  refresh:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable
      - run: bash .ci/refresh >"$RUNNER_TEMP/summary"
      # A pull request that a workflow opens starts no other workflow, so the tests run here.
      - run: cargo test --locked
      - name: Open a pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git add src
          git diff --cached --quiet && exit
          git switch --create refresh-knowledge
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message 'Refresh the catalogue and the facts from SDKs'
          git push --force origin refresh-knowledge
          if [[ -z $(gh pr list --head refresh-knowledge --json number --jq '.[].number') ]]; then
            gh pr create --fill --head refresh-knowledge --body-file "$RUNNER_TEMP/summary"
          fi
