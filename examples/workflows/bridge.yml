# A GitHub Actions workflow for a repository with a bridge.toml. Copy it to .github/workflows/, set the
# variable BRIDGE_GIT to the URL of Bridge's repository, and name your project's secrets under `env`.
name: Bridge
on:
  pull_request:
  schedule:
    - cron: "0 5 * * *"

permissions:
  contents: read

jobs:
  staff:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      HELPDESK_ADMIN_TOKEN: ${{ secrets.HELPDESK_ADMIN_TOKEN }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        id: cache
        with:
          path: ~/.cargo/bin/bridge
          key: bridge-0.1.0-${{ runner.os }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --git "$BRIDGE_GIT" bridge-cli
        env:
          BRIDGE_GIT: ${{ vars.BRIDGE_GIT }}
      # The path is whole because iproute2 has a `bridge` too.
      - run: ~/.cargo/bin/bridge run --repeat 3 --parallelism 4 --label "commit=$GITHUB_SHA" --junit junit.xml
      # A job that is cancelled kills its step, and the store leaves with the runner.
      - if: always()
        run: ~/.cargo/bin/bridge sweep
      - if: always()
        run: |
          ~/.cargo/bin/bridge export --format markdown >>"$GITHUB_STEP_SUMMARY"
          ~/.cargo/bin/bridge report --out report.html
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: bridge
          path: |
            report.html
            junit.xml
