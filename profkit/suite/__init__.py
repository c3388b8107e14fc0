"""Suites: many models, built in several ways, on several phones.

    file (`schema`, `reading`) -> `cases` -> `building` -> `scheduling` -> `result`
    -> `gating` -> `ending` -> `summary`, `records`

`requests` holds what someone other than the file's author may change.
"""
