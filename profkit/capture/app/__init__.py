"""Benchmarks that run inside an Android app, started as an activity."""
