"""Cleaning a whole run, in place."""

import os
from collections.abc import Mapping

from profkit.errors import InputError
from profkit.runs.folder import SAMPLES, TRACE, Run
from profkit.runs.privacy.captures import drop_other_processes, drop_stack_memory
from profkit.runs.privacy.masks import Mask, masks_for
from profkit.runs.privacy.output import mask_output
from profkit.tools.secret_shapes import WITHHELD
from profkit.tools.secrets import Secrets


def clean_run(run: Run, given: Secrets | None = None, any_token: bool = False) -> Mapping[str, str]:
    """`given` are those of the command and environment that have just been recorded.

    `any_token` masks whatever looks like a key, for a run whose environment is not known.
    Returns the captures that are too damaged to clean, each with the reason.
    """
    manifest = run.manifest
    if manifest.cleaned:
        return {}
    damaged = {}
    for name, clean in ((SAMPLES, drop_stack_memory), (TRACE, drop_other_processes)):
        try:
            clean(run)
        except InputError as error:
            damaged[name] = str(error)
    # Captures that a later recording fetches come after the values are forgotten.
    stored = Run.open(run.path, verbatim=True).manifest
    is_forgotten = any(WITHHELD in word for word in [*stored.command, *stored.env.values()])
    masks = masks_of(run, given)
    mask_output(run, masks, any_token or (is_forgotten and not given))

    manifest.cleaned = manifest.complete and not damaged  # The device may hold further captures.
    run.manifest = manifest.withheld(masks=masks)
    run.save()
    return damaged


def masks_of(run: Run, given: Secrets | None = None) -> list[Mask]:
    """A run that was saved before values were withheld still has its own."""
    secrets = given or Secrets()
    Run.open(run.path, verbatim=True).manifest.withheld(secrets)
    is_local = run.manifest.device.serial == "local"
    return masks_for(secrets, os.environ if is_local else {})
