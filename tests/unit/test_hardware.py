import pytest

from profkit import InputError
from profkit.capture.conditions import parse_conditions, was_throttled
from profkit.capture.hardware import choose_cores, describe_cores, parse_survey

SPEEDS = [1785600] * 4 + [2419200] * 3 + [2841600]


def phone(speeds):
    lines = [f"cpu{n}/cpufreq/cpuinfo_max_freq:{khz}" for n, khz in enumerate(speeds)]
    return parse_survey("serial", "\n".join(lines))


@pytest.mark.parametrize(
    ("speeds", "choice", "cores"),
    [
        (SPEEDS, "little", [0, 1, 2, 3]),
        (SPEEDS, "BIG", [4, 5, 6]),
        (SPEEDS, "prime", [7]),
        (SPEEDS, "0, 4-7", [0, 4, 5, 6, 7]),
        (SPEEDS[2:6], "big", [2, 3]),
        (SPEEDS[:2], "big", [0, 1]),
    ],
)
def test_choosing_cores(speeds, choice, cores):
    assert choose_cores(choice, phone(speeds)) == cores


@pytest.mark.parametrize("choice", ["8", "7-4", "fast", "1,"])
def test_a_wrong_choice_describes_the_cores(choice):
    with pytest.raises(InputError, match=describe_cores(phone(SPEEDS))):
        choose_cores(choice, phone(SPEEDS))


BATTERY = "Current Battery Service state:\n  level: 55\n  temperature: 312\n"
ZONES = """thermal_zone0/type:cpu-1-0-usr
thermal_zone1/type:soc
thermal_zone2/type:pm8150_tz
thermal_zone0/temp:51200
thermal_zone1/temp:80
thermal_zone2/temp:60000
"""
SERVICE = """Thermal Status: 0
Cached temperatures:
\tTemperature{mValue=90.0, mType=0, mName=BIG, mStatus=0}
Current temperatures from HAL:
\tTemperature{mValue=70.0, mType=1, mName=G3D, mStatus=0}
\tTemperature{mValue=43.5, mType=0, mName=BIG, mStatus=0}
"""


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        (ZONES + BATTERY + SERVICE, (43.5, "BIG")),
        (ZONES + BATTERY, (51.2, "cpu-1-0-usr")),
        (BATTERY, (31.2, "battery")),
        ("", (None, "")),
    ],
)
def test_the_best_sensor_is_read(text, reading):
    conditions = parse_conditions(text)

    assert (conditions.temperature, conditions.sensor) == reading


def test_a_clock_limit_that_falls_is_throttling():
    high, low = (parse_conditions(f"cpu4/cpufreq/scaling_max_freq:{khz}") for khz in (2000, 1000))

    assert was_throttled(high, low)
    assert not was_throttled(low, low)
