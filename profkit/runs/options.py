"""What a user can choose about how captures are loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from profkit.tools.options import Option

if TYPE_CHECKING:
    from profkit.analysis.filters import Filters

STORE = Option(
    "The symbol store. Default: PROFKIT_STORE, else symbols/.", "DIR", ("--store",), local=True
)


@dataclass(frozen=True)
class LoadOptions:
    symbols: Annotated[
        Sequence[Path],
        Option("An unstripped ELF file, or a folder of them.", "PATH", ("--symbols", "-s")),
    ] = ()  # Model files are taken too.
    store: Annotated[Path | None, STORE] = None
    source: Annotated[bool, Option("Put hot functions' source and assembly in pages.")] = True
    source_map: Annotated[
        Mapping[str, str], Option("Look for sources built in OLD under NEW.", "OLD=NEW")
    ] = field(default_factory=dict)
    art_frames: Annotated[
        bool,
        Option("Keep the Android runtime's frames in app stacks.", flags=("--show-art-frames",)),
    ] = False
    filters: "Filters | None" = None
