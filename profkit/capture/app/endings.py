"""How an app's launch ended. It has no exit status, so its log must tell."""

import re

from profkit.runs.manifest import Cause, Ending

_NOT_STARTED, NO_RESULT = 1, 2  # As `app.sh` exits.
_MOST_LINES, _LONGEST_LINE = 15, 300
_PREFIX = re.compile(r"^\S+ \S+ +\d+ +\d+ ")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def read_ending(waited: Ending, pid: int | None, log: str, refusal: str) -> Ending:
    """`waited` is the ending of the script that waited for the app; `refusal` is `am`'s answer."""

    def found(pattern: str, text: str = log) -> list[str]:
        lines = (line for line in text.splitlines() if re.search(pattern, line))
        return [_CONTROL.sub("", _PREFIX.sub("", line))[:_LONGEST_LINE] for line in lines]

    def ended(cause: Cause, lines: list[str], signal: int | None = None) -> Ending:
        fields = {"status": None, "signal": signal, "cause": cause, "evidence": lines[:_MOST_LINES]}
        return waited.model_copy(update=fields)

    own = rf"^\S+ \S+ +{pid} +\d+ "
    if waited.interrupted:
        return waited
    if waited.status == _NOT_STARTED:
        return ended(Cause.NOT_STARTED, found(r"^Error|Exception:", refusal))
    if fatal := re.search(rf"{own}F libc *: Fatal signal (\d+)", log, re.MULTILINE):
        tombstone = r" F DEBUG *: +(Abort message|Cause|#\d+ pc)"
        return ended(Cause.CRASH, found(rf"{own}F |{tombstone}"), int(fatal[1]))
    if exception := found(rf"{own}E AndroidRuntime"):
        return ended(Cause.CRASH, exception)
    obituary = found(rf"Process {pid} exited|\(pid {pid}\) has died|Killing {pid}:")
    # lmkd's line, with "Killing" before Android 10, or the activity manager's.
    if kill := found(rf"Kill(ing)? '[^']*' \({pid}\)|Killing {pid}:.*\): (?!stop ).*[Mm]em"):
        return ended(Cause.LOW_MEMORY, list(dict.fromkeys(kill + obituary)))
    if waited.failure:
        return ended(Cause.NO_RESULT, (found(own) + obituary)[-_MOST_LINES:])
    return waited
