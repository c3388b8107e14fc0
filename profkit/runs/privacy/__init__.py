"""What a run must not keep: stack memory, secrets, and who else was on the device.

`captures`, `output` and `pages` clean one kind of file each, `cleaning` a whole run, and `sharing`
a copy of whatever is about to be published.
"""
