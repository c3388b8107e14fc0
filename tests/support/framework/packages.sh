# What the stand-ins share: the list of packages, an app's identity, and the log.

find_package() { [ -e "/data/system/$1" ] && . "/data/system/$1"; }

as_app() {
  cd "/data/data/$package" && exec /test/setpriv --reuid "$uid" --regid "$uid" --clear-groups "$@"
}

# usage: log "LEVEL TAG" MESSAGE
log() { echo "$EPOCHREALTIME 1000 $1 $2" >>/data/system/log; }
