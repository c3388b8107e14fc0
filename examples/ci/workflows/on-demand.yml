# Anyone may comment `/benchmark MODEL_URL`. People with write access may add a BINARY_URL.
# This event always checks out the default branch, so the suite file is never the requester's.
name: Benchmark a model on demand

on:
  issue_comment:
    types: [created]

permissions:
  contents: read
  actions: read

jobs:
  request:
    if: startsWith(github.event.comment.body, '/benchmark ')
    runs-on: ubuntu-latest
    outputs:
      model: ${{ steps.read.outputs.model }}
      binary: ${{ steps.read.outputs.binary }}
      writer: ${{ steps.read.outputs.writer }}
    steps:
      - id: read
        name: Read the request, and who made it
        env:
          GH_TOKEN: ${{ github.token }}
          COMMENT: ${{ github.event.comment.body }}
          AUTHOR: ${{ github.event.comment.user.login }}
        run: |
          # Only the first line is read, so a comment cannot add an output of its own.
          read -r _ model binary _ <<<"${COMMENT//$'\r'/}"
          access=$(gh api "repos/$GITHUB_REPOSITORY/collaborators/$AUTHOR/permission" \
            --jq .permission) || access=none
          writer=false
          if [[ $access == admin || $access == write ]]; then writer=true; fi
          printf '%s\n' "model=$model" "binary=$binary" "writer=$writer" >>"$GITHUB_OUTPUT"

  benchmarks:
    needs: request
    uses: ./.github/workflows/suite.yml
    with:
      suite: examples/suites/executorch.toml
      model: requested=${{ needs.request.outputs.model }}
      binary: ${{ needs.request.outputs.binary }}
      trusted-only: ${{ needs.request.outputs.writer != 'true' }}
