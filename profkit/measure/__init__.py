"""Measuring: `record`, `model`, `op` and `ab`, from their options to finished runs."""
