#!/usr/bin/env bash
# Records tests/programs/subject.c. A recording holds its program's path, hence the fixed folder.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
mkdir /tmp/recordings
trap 'rm -r /tmp/recordings' EXIT
cd /tmp/recordings

gcc -O2 -fno-omit-frame-pointer "$here/../../programs/subject.c" -o subject
perf record -q -N --no-bpf-event -e cpu-clock:u -F 200 -g -z -o perf.data \
  sh -c './subject burn 100 & ./subject markers >/dev/null; wait'
gzip -9n <perf.data >"$here/zstd.data.gz"
perf script -F comm,tid,period,event,ip,dso | gzip -9n >"$here/zstd.script.txt.gz"
