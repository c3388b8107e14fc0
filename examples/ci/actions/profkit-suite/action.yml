name: profkit suite
description: Plans a benchmark suite, runs one part of it, or merges the parts into a report.

inputs:
  command:
    description: plan, run or merge.
    required: true
  packages:
    description: What pip installs, a requirement a line. Empty uses the profkit on PATH.
  suite:
    description: The suite file, for plan and run.
  preset:
    description: One of its presets.
  model:
    description: NAME=URL, to replace the file of one model and run only that.
  binary:
    description: The URL of another benchmark binary.
  trusted-only:
    description: Anything but "false" refuses a binary, and a model that could hold code.
    default: "true"
  target:
    description: From the matrix.
  shard:
    description: From the matrix.
  device:
    description: From the matrix, or a serial. Empty is every attached phone.
  name:
    description: Names the artifact. For run, take it from the matrix.
    default: result
  baseline:
    description: The folder or URL of an earlier result. A regression fails the step.
  publish:
    description: Where to upload the result, such as s3://BUCKET/PREFIX.

outputs:
  matrix:
    description: From plan, the jobs.
    value: ${{ steps.suite.outputs.matrix }}
  url:
    description: The published result.
    value: ${{ steps.suite.outputs.url }}

runs:
  using: composite
  steps:
    - if: inputs.command == 'merge'
      uses: actions/download-artifact@v4
      with:
        pattern: profkit-part-*
        path: ${{ runner.temp }}/profkit-parts

    # Inputs reach the shell only as variables, so none of them can become code.
    - id: suite
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/run.sh"
      env:
        COMMAND: ${{ inputs.command }}
        PACKAGES: ${{ inputs.packages }}
        SUITE: ${{ inputs.suite }}
        PRESET: ${{ inputs.preset }}
        MODEL: ${{ inputs.model }}
        BINARY: ${{ inputs.binary }}
        TRUSTED_ONLY: ${{ inputs.trusted-only }}
        TARGET: ${{ inputs.target }}
        SHARD: ${{ inputs.shard }}
        DEVICE: ${{ inputs.device }}
        BASELINE: ${{ inputs.baseline }}
        PUBLISH: ${{ inputs.publish }}

    - if: ${{ !cancelled() && inputs.command != 'plan' }}
      uses: actions/upload-artifact@v4
      with:
        name: profkit-${{ inputs.command == 'run' && 'part-' || '' }}${{ inputs.name }}
        path: ${{ runner.temp }}/profkit-result
        overwrite: true
