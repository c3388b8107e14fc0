"""How long the launches of an `ab` wait for a phone, on a clock that only sleeping moves."""

from itertools import count
from types import SimpleNamespace

import pytest

from profkit.capture import checks, cooling
from profkit.capture.conditions import was_throttled
from profkit.capture.options import RecordOptions
from profkit.profile.conditions import Conditions
from profkit.runs.manifest import DeviceInfo, Manifest
from profkit.tools.progress import Progress


@pytest.fixture
def waits(monkeypatch):
    def waits(reading, **options):
        """`reading` gives the temperature and the status at a time."""
        clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
        clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)

        def read(device):
            temperature, status = reading(clock.now)
            return Conditions(temperature, "BIG", status)

        monkeypatch.setattr(cooling, "time", clock)
        monkeypatch.setattr(cooling, "read_conditions", read)
        phone = SimpleNamespace(is_local=False)
        cooler, seconds = cooling.Cooler(phone, RecordOptions(**options), Progress()), []
        for _ in range(22):
            manifest, start = Manifest(command=[], device=DeviceInfo(serial="")), clock.now
            cooler.wait(manifest)
            seconds.append(clock.now - start)
        return seconds, bool(manifest.warnings)

    return waits


def test_the_light_status_of_an_idle_phone_is_no_throttling(waits, monkeypatch):
    idle = Conditions(35, "BIG", 1)
    monkeypatch.setattr(checks, "read_conditions", lambda device: idle)

    assert waits(lambda time: (35, 1)) == ([0] * 22, False)
    assert checks._temperature(None) == (checks.Health.OK, "35 °C")
    assert not was_throttled(idle, idle)
    assert was_throttled(Conditions(thermal_status=0), idle)
    assert was_throttled(idle, Conditions(thermal_status=2))


@pytest.mark.parametrize(("status", "options"), [(2, {}), (0, {"cool_below": 20})])
def test_what_waiting_does_not_cure_is_waited_for_once(waits, status, options):
    assert waits(lambda time: (35, status), **options) == ([120] + [0] * 21, True)


def test_a_phone_that_warms_as_it_charges_is_not_waited_out(waits):
    seconds, _ = waits(lambda time: (50 + time / 20, 0))

    assert seconds == [30] + [0] * 21


def test_one_low_reading_does_not_set_the_goal(waits):
    readings = count()

    seconds, _ = waits(lambda time: (47 if next(readings) == 3 else 52, 0))

    assert sum(seconds) < 40


def test_a_phone_that_is_cooling_gets_its_time(waits):
    seconds, warned = waits(lambda time: (70 - time / 4, 3 if time < 110 else 1))

    assert (seconds[0], warned) == (110, False)
