#!/usr/bin/env bash
# The step of action.yml that runs profkit. The action's inputs are in the environment.
set -euo pipefail
result=$RUNNER_TEMP/profkit-result
log=$RUNNER_TEMP/profkit.log

if [[ -n $PACKAGES ]]; then
  python3 -m venv "$RUNNER_TEMP/profkit-venv"
  PATH=$RUNNER_TEMP/profkit-venv/bin:$PATH
  pip install -q -r /dev/stdin <<<"$PACKAGES"
fi

# With `=`, a value that starts with a dash is still a value.
request=(${PRESET:+"--preset=$PRESET"} ${MODEL:+"--model=$MODEL"} ${BINARY:+"--binary=$BINARY"})
[[ $TRUSTED_ONLY == false ]] || request+=(--trusted-only)
part=(${TARGET:+"--target=$TARGET"} ${SHARD:+"--shard=$SHARD"} ${DEVICE:+"--device=$DEVICE"})
ending=("--output=$result" ${BASELINE:+"--baseline=$BASELINE"} ${PUBLISH:+"--publish=$PUBLISH"})

case $COMMAND in
  plan)
    matrix=$(profkit suite plan --format=github ${request[@]+"${request[@]}"} -- "$SUITE")
    echo "matrix=$matrix" >>"$GITHUB_OUTPUT"
    exit
    ;;
  run) arguments=(run ${request[@]+"${request[@]}"} ${part[@]+"${part[@]}"} "${ending[@]}" -- "$SUITE") ;;
  merge) arguments=(merge "${ending[@]}" -- "$RUNNER_TEMP/profkit-parts") ;;
  *)
    echo "error: command must be plan, run or merge." >&2
    exit 2
    ;;
esac

# What an earlier step left must not be taken for this one's result.
rm -rf "$result"

# A regression or a failed case still has its summary.
status=0
profkit suite "${arguments[@]}" | tee "$log" || status=$?
if [[ -f $result/summary.md ]]; then
  cat "$result/summary.md" >>"$GITHUB_STEP_SUMMARY"
fi
url=$(sed -n 's/^Published: //p' "$log" | tail -n 1)
if [[ -n $url ]]; then
  echo "url=$url" >>"$GITHUB_OUTPUT"
  printf '\nPublished:\n\n    %s\n' "$url" >>"$GITHUB_STEP_SUMMARY"
fi
exit "$status"
