"""The product of a suite's tables: its cases."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from pathlib import Path

from profkit.errors import InputError
from profkit.suite.names import dotted, matches, slug, unknown
from profkit.suite.reading import lineage
from profkit.suite.schema import Device, Layer, Model, Run, Runner, Selector, Suite

MAX_COMBINATIONS = 100_000
_EMPTY = Layer()


@dataclass(frozen=True, eq=False)
class Case:
    suite: Suite
    folder: Path  # The suite file's, which its paths start from.
    model_name: str
    variant_name: str
    run_name: str
    device_name: str
    overrides: Layer  # From the command line.

    @cached_property
    def id(self) -> str:
        """It depends on the four names alone, so a case keeps its history when its flags change."""
        names = self.model_name, self.variant_name, self.run_name, self.device_name
        return ".".join(map(slug, names))

    @property
    def model(self) -> Model:
        return self.suite.models[self.model_name]

    @property
    def run(self) -> Run:
        return self.suite.runs[self.run_name]

    @property
    def device(self) -> Device:
        return self.suite.devices[self.device_name]

    @property
    def runner_name(self) -> str:
        return self.model.runner or next(iter(self.suite.runners))

    @property
    def runner(self) -> Runner:
        return self.suite.runners[self.runner_name]

    @cached_property
    def layers(self) -> Mapping[str, Layer]:
        """By key. Lists are joined in this order, and of single values the last counts."""
        variants = lineage(self.suite, self.variant_name)
        device, backend = ("devices", self.device_name), self.run.backend
        return {
            dotted("runners", self.runner_name): self.runner,
            dotted("models", self.model_name): self.model,
            **{dotted("variants", name): self.suite.variants[name] for name in variants},
            dotted("runs", self.run_name): self.run,
            dotted(*device): self.device,
            dotted(*device, "backends", backend): self.device.backends.get(backend) or _EMPTY,
            "the command line": self.overrides,
        }

    @cached_property
    def tags(self) -> list[str]:
        return list(dict.fromkeys(tag for layer in self.layers.values() for tag in layer.tags))

    @property
    def labels(self) -> dict[str, str]:
        """What its run is known by, on the dashboard."""
        return {
            "case": self.id,
            "suite": self.suite.name,
            "model": self.model_name,
            "variant": self.variant_name,
            "run": self.run_name,
            "target": self.device_name,
            "runtime": self.runner_name,
            "backend": self.run.backend,
            "processor": self.run.processor,
            "precision": self.model.precision,
            **({"threads": str(self.run.threads)} if self.run.threads else {}),
        }

    @property
    def presets(self) -> list[str]:
        return [name for name, selector in self.suite.presets.items() if self.is_in(selector)]

    def is_in(self, selector: Selector) -> bool:
        own = {
            "models": [self.model_name],
            "variants": [self.variant_name],
            "runs": [self.run_name],
            "devices": [self.device_name],
            "runners": [self.runner_name],
            "backends": [self.run.backend],
            "precisions": [self.model.precision],
            "tags": self.tags,
        }
        return all(
            any(matches(x, wanted) for x in own[kind]) for kind, wanted in selector if wanted
        )


def all_cases(suite: Suite, folder: Path, overrides: Layer) -> Iterator[Case]:
    tables: Sequence[Collection[str]] = suite.models, suite.variants, suite.runs, suite.devices
    if (size := prod(map(len, tables))) > MAX_COMBINATIONS:
        raise InputError(
            f"the suite's tables have {size:,} combinations, and the limit is "
            f"{MAX_COMBINATIONS:,}. Split it into several files."
        )
    for model, variant, run, device in product(*tables):
        case = Case(suite, folder, model, variant, run, device, overrides)
        filters = (getattr(layer, "only", None) for layer in case.layers.values())
        if all(map(case.is_in, filter(None, filters))):
            yield case


def choose(cases: Sequence[Case], presets: Sequence[str], patterns: Sequence[str]) -> list[Case]:
    """Those in any of the presets, whose id matches any of the patterns."""
    chosen = list(cases)
    if presets and cases:
        declared = cases[0].suite.presets
        for name in set(presets) - declared.keys():
            raise InputError(f"--preset: {unknown('preset', name, declared)}")
        chosen = [case for case in chosen if any(case.is_in(declared[name]) for name in presets)]
    for pattern in patterns:
        if not any(matches(case.id, [pattern]) for case in cases):
            raise InputError(f"--case: {unknown('case', pattern, (case.id for case in cases))}")
    chosen = [case for case in chosen if not patterns or matches(case.id, patterns)]
    if not chosen:
        raise InputError("no case is left. Loosen the `only` keys, --preset, --case or --model.")
    return chosen


@dataclass(frozen=True)
class Part:
    """What one machine runs of the chosen cases. `suite merge` joins the parts."""

    targets: Sequence[str] = ()  # Names of `devices`, or their slugs. Empty is all.
    shard: int = 1
    shards: int = 1

    @staticmethod
    def parse(targets: Sequence[str], shard: str | None) -> "Part":
        numbers = [
            int(n) if n.isdecimal() and len(n) < 7 else 0 for n in (shard or "1/1").split("/")
        ]
        if len(numbers) != 2 or not 1 <= numbers[0] <= numbers[1]:
            raise InputError(f"--shard takes I/N with I from 1 to N, such as 2/4, not {shard!r}.")
        return Part(targets, *numbers)

    def of(self, cases: Sequence[Case]) -> list[Case]:
        """Dealt out in turn, so that each shard gets its share of each device's measurements."""
        declared = list(cases[0].suite.devices)
        for target in set(self.targets) - {*declared, *map(slug, declared)}:
            raise InputError(f"--target: {unknown('device', target, declared)}")
        wanted = [x for x in declared if not self.targets or {x, slug(x)} & set(self.targets)]
        own = [case for case in cases if case.device_name in wanted]
        own.sort(key=lambda case: (case.device_name, case.run.compile_only, case.id))
        dealt = set(own[self.shard - 1 :: self.shards])
        return [case for case in cases if case in dealt]
