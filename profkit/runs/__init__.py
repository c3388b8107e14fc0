"""A saved run: a folder that opens on any machine, without the device or the ELF files."""
