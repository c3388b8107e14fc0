# Plans a suite, runs its parts on the machines that have the phones, and merges them.
# The repository variable PROFKIT_PACKAGES lists what pip installs: profkit, and any compiler.
name: Benchmark suite

on:
  workflow_call:
    inputs:
      suite: { type: string, required: true }
      preset: { type: string }
      model: { type: string }
      binary: { type: string }
      trusted-only: { type: boolean, default: true }
      gate: { type: boolean, description: Compare with the last nightly that passed. }
      publish: { type: string }
    secrets:
      AWS_ACCESS_KEY_ID: { required: false }
      AWS_SECRET_ACCESS_KEY: { required: false }

permissions:
  contents: read
  actions: read

jobs:
  plan:
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - id: plan
        uses: ./.github/actions/profkit-suite
        with:
          command: plan
          packages: ${{ vars.PROFKIT_PACKAGES }}
          suite: ${{ inputs.suite }}
          preset: ${{ inputs.preset }}
          model: ${{ inputs.model }}
          binary: ${{ inputs.binary }}
          trusted-only: ${{ inputs.trusted-only }}

  run:
    needs: plan
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.labels }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      # Build or download the benchmark binary here, unless the suite gives its URL.
      - uses: ./.github/actions/profkit-suite
        with:
          command: run
          packages: ${{ vars.PROFKIT_PACKAGES }}
          suite: ${{ inputs.suite }}
          preset: ${{ inputs.preset }}
          model: ${{ inputs.model }}
          binary: ${{ inputs.binary }}
          trusted-only: ${{ inputs.trusted-only }}
          name: ${{ matrix.name }}
          target: ${{ matrix.target }}
          shard: ${{ matrix.shard }}
          device: ${{ matrix.device }}

  merge:
    needs: [plan, run]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - id: baseline
        name: Fetch the last nightly
        if: inputs.gate
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: ${{ github.event.repository.default_branch || github.ref_name }}
        run: |
          id=$(gh run list --workflow nightly.yml --branch "$BRANCH" --status success --limit 1 \
            --json databaseId --jq '.[].databaseId')
          if [[ -z $id ]]; then
            echo "::error::No nightly has passed yet, so there is no baseline. Run nightly.yml once."
            exit 1
          fi
          gh run download "$id" --name profkit-result --dir "$RUNNER_TEMP/baseline"
          echo "folder=$RUNNER_TEMP/baseline" >>"$GITHUB_OUTPUT"
      - uses: ./.github/actions/profkit-suite
        if: ${{ !cancelled() }} # Without a baseline the job has failed, but the pages are of use.
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
        with:
          command: merge
          packages: ${{ vars.PROFKIT_PACKAGES }}
          baseline: ${{ steps.baseline.outputs.folder }}
          publish: ${{ inputs.publish }}
