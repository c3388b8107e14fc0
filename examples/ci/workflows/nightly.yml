# Has no gate, so that a slowdown which was merged on purpose becomes the new baseline.
name: Nightly benchmarks

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read
  actions: read

jobs:
  benchmarks:
    uses: ./.github/workflows/suite.yml
    with:
      suite: examples/suites/iree.toml
      preset: nightly
      publish: ${{ vars.PROFKIT_PUBLISH }}
    secrets:
      AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
      AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
