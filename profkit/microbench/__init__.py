"""The ExecuTorch microbench from the host: building it, exporting models for it, and sweeps."""
