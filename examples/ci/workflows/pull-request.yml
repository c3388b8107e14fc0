name: Benchmarks on a pull request

on: pull_request

permissions:
  contents: read
  actions: read

concurrency:
  group: benchmarks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  benchmarks:
    # A pull request can change the suite file, and so run anything. Forks get no phones.
    if: github.event.pull_request.head.repo.full_name == github.repository
    uses: ./.github/workflows/suite.yml
    with:
      suite: examples/suites/iree.toml
      preset: pull-request
      gate: true
