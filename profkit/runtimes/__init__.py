"""One module or package per ML runtime: its flags, result files and operator symbols."""

from profkit.runtimes.runtime import Runtime

RUNTIMES: tuple[Runtime, ...] = ()
