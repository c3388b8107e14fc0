import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.phone import AdbServer, Phone, free_port

os.environ.update(ADB_MDNS="0", ADB_EMU="0", AWS_EC2_METADATA_DISABLED="true", DEBUGINFOD_URLS="")

# No test may reach the developer's own adb server, phone or symbol store.
for name in ("ADB_SERVER_SOCKET", "ANDROID_ADB_SERVER_ADDRESS", "ANDROID_ADB_SERVER_HOST"):
    os.environ.pop(name, None)
for name in ("ANDROID_SERIAL", "PROFKIT_STORE"):
    os.environ.pop(name, None)
os.environ["ANDROID_ADB_SERVER_PORT"] = str(free_port())

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure: it means that an install step is missing."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def booted_phone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phone")
    with AdbServer(folder) as server, Phone(server, folder) as phone:
        yield phone


@pytest.fixture
def phone(booted_phone, monkeypatch):
    """The virtual phone, as the only device that profkit can see."""
    monkeypatch.setenv("ANDROID_ADB_SERVER_PORT", str(booted_phone.server.port))
    return booted_phone


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "booted_phone" in item.fixturenames:
            item.add_marker(pytest.mark.phone)
