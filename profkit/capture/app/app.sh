# What supervise.sh runs in place of a program, when the benchmark is an app. Written for mksh.
#
# An app is the zygote's child and not ours. So the sampler waits for its process to appear, and
# the "benchmark" starts the activity and stays for as long as the app works.
#
# Defined before this file:
#   start_activity  a function that runs `am start`
#   attach          a function that execs the sampler; missing for no samples
#   pk_package      the app
#   pk_result       the file that it writes; empty for none
#   pk_owner        what goes before a command that touches that file
#   pk_until        a regular expression for the log line that it ends with; empty for none
#   pk_drop_box     a file of the shell's for it to write into; empty for none

pk_watched=app-pid

# Exits with 1 if the activity did not start, and with 2 if its result did not come.
benchmark() {
  export PROFKIT_RESULTS=$pk_out/results
  [ -n "$pk_result" ] && $pk_owner rm -f "$pk_result"
  [ -n "$pk_drop_box" ] && true >"$pk_drop_box" && chmod 666 "$pk_drop_box"
  since=${EPOCHREALTIME%???}
  logcat -b main,system,crash -v threadtime -T "$since" >"$pk_dir/logcat" &

  amend "began $EPOCHREALTIME"
  # Before Android 9, `am` fails with status 0.
  if ! answer=$(start_activity 2>&1) || [[ $answer = *$'\n'Error* ]]; then
    echo "$answer" >&2
    exit 1
  fi
  wait_for find_app 300 || { echo "Error: no process of $pk_package appeared." >&2; exit 1; }
  echo "$app" >"$pk_dir/app-pid"
  amend "started $app"

  # After an uncaught exception the process may stay, behind a dialog.
  logcat --pid="$app" -T "$since" -m 1 -e "^FATAL EXCEPTION${pk_until:+|$pk_until}" >/dev/null &&
    true >"$pk_dir/heard" &
  until [ -e "$pk_dir/heard" ] || [ ! -e "/proc/$app" ] || result_is_whole; do sleep 0.5; done
  amend "ended $EPOCHREALTIME"
  [ -e "/proc/$app" ] && sleep 0.2 || sleep 1 # For the log to catch up, and to say why it died.

  [ -s "$pk_drop_box" ] && cp "$pk_drop_box" "$PROFKIT_RESULTS"
  copy=$PROFKIT_RESULTS/${pk_result##*/}
  [ -z "$pk_result" ] || $pk_owner cat "$pk_result" >"$copy" 2>/dev/null || { rm "$copy"; exit 2; }
  [ -z "$pk_until" ] || [ -e "$pk_dir/heard" ] || exit 2
}

# Stages about the app, which replace those about the shell that waited for it.
amend() { echo "$*" >>"$pk_dir/app-stages"; }

# The log also knows a process that has already died, or that has a name of its own.
find_app() {
  app=$(pidof -s "$pk_package" || grep -m 1 -oE "Start proc [0-9]+:$pk_package[/:]" "$pk_dir/logcat")
  app=${app#Start proc } app=${app%%:*}
  [ -n "$app" ]
}

# It has stopped growing. With a log line to wait for, that line says when.
result_is_whole() {
  [ -n "$pk_result" ] && [ -z "$pk_until" ] || return
  size_before=$size size=$($pk_owner stat -c %s "$pk_result" 2>/dev/null)
  [ "${size:-0}" != 0 ] && [ "$size" = "$size_before" ]
}

sampler() {
  pk_sampler=
  if command -v attach >/dev/null; then
    attach 2>"$pk_out/sampler.log" &
    pk_sampler=$!
    wait_for sampler_is_ready 300
    sampler_is_gone && return 1
  fi
  "$@"
  [ -s "$pk_dir/app-stages" ] && say "$(<"$pk_dir/app-stages")"
  [ -n "$pk_sampler" ] && kill -s TERM "$pk_sampler" 2>/dev/null
  keep_log
  am force-stop "$pk_package"
  [ -z "$pk_sampler" ] || finish_sampler
}

sampler_is_gone() { ! grep -qs '^State:[^Z]*$' "/proc/$pk_sampler/status"; }
sampler_is_ready() { grep -qs 'Waiting for process' "$pk_out/sampler.log" || sampler_is_gone; }

finish_sampler() {
  # While it waits for a process it heeds no request to stop, and only the app's user may kill it.
  if ! grep -qs 'Got process' "$pk_out/sampler.log" && ! wait_for sampler_is_gone 10; then
    # Killed, it leaves its copy of the vdso in the app's folder.
    run-as "$pk_package" sh -c \
      "kill -s KILL $(pgrep -P "$pk_sampler"); rm -f TemporaryFile-??????" 2>/dev/null
    wait_for sampler_is_gone 30 || kill -s KILL "$pk_sampler"
    rm -f "$pk_out/perf.data"
    return 1
  fi
  wait_for sampler_is_gone 6000 # Unlike `wait`, this outlasts a SIGHUP.
  # Its status is 0 even when its child, which does the work as the app's user, is killed.
  wait "$pk_sampler" && [ -s "$pk_out/perf.data" ]
}

# Only the app's lines, and the system's about it: a run may be published.
keep_log() {
  app=$(cat "$pk_dir/app-pid" 2>/dev/null) || app=none
  # A tombstone is logged by a process of its own, and another app may have crashed too.
  set -- $(grep -as -m 1 -oE "[0-9]+ +[0-9]+ F DEBUG *: pid: $app," "$pk_dir/logcat")
  grep -asE "^[^ ]+ [^ ]+ +($app|${1:-none}) |Process $app |$pk_package" "$pk_dir/logcat" \
    >"$pk_out/results/logcat.txt"
}
