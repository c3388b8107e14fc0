#!/usr/bin/env bash
# Records tests/programs/subject.c on the virtual phone, which adb must be connected to.
set -euo pipefail
cd "$(dirname "$0")"
remote=/data/local/tmp/recordings
root='/test/setpriv --reuid 0 --regid 0 --clear-groups'

aarch64-linux-gnu-gcc -O2 -fno-omit-frame-pointer ../../programs/subject.c -o subject
trap 'rm subject' EXIT
adb push subject $remote/subject

record() {
  local name=$1 user=$2 options=$3
  local program="sh -c './subject burn 100 & ./subject markers >/dev/null; sleep 0.1; wait'"
  adb shell "cd $remote && $user simpleperf record -o $name.data $options $program"
  adb exec-out "$user cat $remote/$name.data" | gzip -9n >"$name.data.gz"
}

record dwarf '' '-e cpu-clock:u -f 200 -g'
record two_events '' '-e cpu-clock:u,task-clock:u -f 200 --call-graph fp'
record no_call_graph '' '-e cpu-clock:u -f 200'
record no_unwind '' '-e cpu-clock:u -f 50 --call-graph dwarf,512 --no-unwind'
record kernel "$root" '-e cpu-clock -f 100 --call-graph fp --no-dump-kernel-symbols'
record off_cpu "$root" '-e cpu-clock:u -f 100 --call-graph fp --trace-offcpu --no-dump-kernel-symbols'

PYTHONPATH=../../.. python expect.py subject >expected.json
