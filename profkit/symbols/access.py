"""Which of this machine's source files an ELF file may bring into a page.

Debug information can name any path, and pages get shared. So unless the user has just recorded
the file, its source is read only below the folders that the user named.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from profkit.profile.code import Binary
from profkit.symbols.apk import origin
from profkit.symbols.search import lies_in


@dataclass(frozen=True)
class Access:
    source_map: Mapping[str, str] = field(default_factory=dict)
    trees: Sequence[Path] = ()  # The working folder's project, and the folders given for symbols.
    just_recorded: bool = False
    store: Path | None = None  # What is in it was not built for this recording.
    foreign: Sequence[Path] = ()  # ELF files at or below these get only the map's folders.
    # The binaries that have a file here which the user did not give.
    withheld: Mapping[Binary, Path] = field(default_factory=dict)

    def allows(self, elf: Path, source: Path) -> bool:
        elf, trees = origin(elf), list(map(Path, self.source_map.values()))
        if not any(lies_in(elf, folder) for folder in self.foreign):
            if self.just_recorded and not (self.store and lies_in(elf, self.store)):
                return True
            trees += self.trees
        return any(lies_in(source, tree) for tree in trees)


def working_project() -> list[Path]:
    """The git checkout around the working folder, else that folder. A home is no project."""
    here, home = Path.cwd(), Path.home().resolve()
    folders = [folder for folder in (here, *here.parents[:-1]) if not home.is_relative_to(folder)]
    return [folder for folder in folders if (folder / ".git").exists()][-1:] or folders[:1]
