# Runs one benchmark under the profilers, and leaves nothing running whatever becomes of the host.
#
# Standard input is a lifeline: the benchmark is stopped when it says "stop", ends or falls silent.
# Standard output reports each stage. Written for mksh and dash, with toybox or GNU tools.
#
# usage: sh supervise.sh FOLDER, as the leader of a process group
# FOLDER holds settings.sh, which defines:
#   sampler     a function that runs its arguments under the sampling profiler
#   benchmark   a function that sets up the environment and execs the benchmark
#   PATIENCE    options for `read`: how long the host may be silent
#   PERFETTO    how perfetto goes to the background; empty for no trace
#   SLOTS       a folder shared by all runs
#   MAPS        a file name for snapshots of the executable mappings; empty for none

dir=$1
out=$dir/out
. "$dir/settings.sh"

say() { echo "$*" >>"$dir/stages"; echo "$*" 2>/dev/null; }

# The part that runs under the sampler. simpleperf would hide the exit status, and old versions
# would take the benchmark's --help for their own.
if [ "$2" = sampled ]; then
  [ -e "$dir/stop" ] && exit
  began=${EPOCHREALTIME:-$(date +%s.%N)}
  exec 2>"$dir/obituary" # A shell reports a death by signal here, and an `exit 139` not.
  (
    read -r pid rest </proc/self/stat
    echo "$pid" >"$dir/pid"
    say "started $pid"
    benchmark </dev/null >"$out/stdout.txt" 2>"$out/stderr.txt"
  )
  status=$?
  say "ended ${EPOCHREALTIME:-$(date +%s.%N)}"
  say "began $began"
  [ -s "$dir/obituary" ] && say "killed $status" || say "exited $status"
  exit
fi

# A handler, unlike ignoring, is not inherited by the benchmark.
trap : HUP PIPE INT TERM

# Every descendant inherits PROFKIT_RESULTS, even one that has left the process group.
signal_benchmark() {
  for file in $(grep -lsF "PROFKIT_RESULTS=$out/" /proc/[0-9]*/environ); do
    file=${file#/proc/}
    kill "-$1" "${file%/environ}"
  done
} 2>/dev/null

watch_lifeline() {
  while read -r $PATIENCE line && [ "$line" != stop ]; do :; done
  : >"$dir/stop"
  signal=TERM
  until grep -qsE '^(exited|killed|sampler) ' "$dir/stages"; do
    [ -s "$dir/pid" ] && kill "-$signal" "$(cat "$dir/pid")"
    signal_benchmark $signal
    sleep 2
    signal=KILL
  done
}

# A shell cannot ask for a child's peak memory once it has ended. Looks are frequent only at
# first, so that a short benchmark is seen and a long one is not disturbed.
watch_memory() {
  until [ -s "$dir/pid" ]; do sleep 0.05; done
  read -r pid <"$dir/pid"
  set -- 0.02 0.05 0.1 0.1 0.2 0.2 0.5
  while sleep "$1" && [ -e "/proc/$pid" ]; do
    while read -r key kib rest; do
      [ "$key" = VmHWM: ] && echo "$kib" >"$dir/peak" && break
    done <"/proc/$pid/status"
    [ $# = 1 ] || shift
  done
}

watch_maps() {
  until [ -s "$dir/pid" ]; do sleep 0.05; done
  while maps=$(grep ' r.x. ' "/proc/$(cat "$dir/pid")/maps"); do
    [ "$maps" = "$seen" ] || echo "$maps" >>"$out/results/$MAPS"
    seen=$maps
    sleep 0.2
  done
}

start_perfetto() {
  # Android 10 does not let the shell delete a trace, so names are reused, one run at a time.
  slot=0
  mkdir -p "$SLOTS"
  until mkdir "$SLOTS/$slot" 2>/dev/null || [ $slot = 99 ]; do slot=$((slot + 1)); done
  trace=/data/misc/perfetto-traces/profkit-$slot.pftrace
  # SELinux keeps perfetto from opening files in /data/local/tmp, but lets it use pipes.
  { cat "$dir/trace.config" | perfetto $PERFETTO -c - -o "$trace"; } 2>&1 | cat >"$out/perfetto.log"
  tracer=$(grep -E '^[0-9]+$' "$out/perfetto.log")
  [ "$PERFETTO" = --background ] && wait_for tracing_is_on 20
  [ -n "$tracer" ] && ! tracer_is_gone || say "untraced 1"
}

stop_perfetto() {
  if [ -n "$tracer" ]; then
    kill -TERM "$tracer" 2>/dev/null
    wait_for tracer_is_gone 300 || say "untraced 1"
    cat "$trace" >"$out/trace.pftrace" 2>>"$out/perfetto.log" || say "untraced 1"
    rm -f "$trace" 2>/dev/null
  fi
  rmdir "$SLOTS/$slot"
}

tracing_is_on() { grep -qs 1 /sys/kernel/tracing/tracing_on /sys/kernel/debug/tracing/tracing_on; }
tracer_is_gone() { ! grep -qs '^State:[^Z]*$' "/proc/$tracer/status"; }

# usage: wait_for CONDITION TENTHS_OF_A_SECOND
wait_for() {
  tries=$2
  until $1; do
    [ $((tries -= 1)) -gt 0 ] || return 1
    sleep 0.1
  done
}

exec 3<&0 </dev/null
watch_lifeline <&3 >/dev/null 2>&1 &
exec 3<&-
[ -n "$PERFETTO" ] && start_perfetto
[ -n "$MAPS" ] && watch_maps >/dev/null 2>&1 &
watch_memory >/dev/null 2>&1 &

sampler sh "$0" "$dir" sampled
say "sampler $?"
[ -s "$dir/peak" ] && read -r kib <"$dir/peak" && say "peak $kib"

signal_benchmark KILL
[ -n "$PERFETTO" ] && stop_perfetto
say "done 0"
kill -KILL 0
