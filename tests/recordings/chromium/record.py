"""Traces a small script in Chromium, which writes track events with the Perfetto SDK."""

import base64
import gzip
import json
import shutil
from pathlib import Path

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace
from playwright.sync_api import sync_playwright

SCRIPT = """async () => {
  function operator(name, ms) {
    console.time(name);
    for (const end = performance.now() + ms; performance.now() < end; );
    console.timeEnd(name);
  }
  for (let n = 0; n < 8; n++) {
    const start = performance.now();
    await new Promise((done) => setTimeout(() => done(operator("matmul", 30))));
    await new Promise((done) => setTimeout(() => done(operator("relu", 10))));
    performance.measure("inference", { start });
  }
}"""
CATEGORIES = ["blink.console", "blink.user_timing", "devtools.timeline"]


def trace(page, format):
    session = page.context.new_cdp_session(page)
    config = {"includedCategories": CATEGORIES, "excludedCategories": ["*"]}
    options = {"transferMode": "ReturnAsStream", "streamFormat": format, "traceConfig": config}
    session.send("Tracing.start", options)
    page.evaluate(SCRIPT)
    ended = []
    session.on("Tracing.tracingComplete", lambda event: ended.append(event))
    session.send("Tracing.end")
    while not ended:
        page.wait_for_timeout(100)
    while True:
        chunk = session.send("IO.read", {"handle": ended[0]["stream"]})
        yield base64.b64decode(chunk["data"]) if chunk["base64Encoded"] else chunk["data"].encode()
        if chunk["eof"]:
            return


def save(name, data):
    Path(__file__).with_name(name).write_bytes(gzip.compress(data, mtime=0))


with sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_context(offline=True).new_page()
    page.wait_for_timeout(20_000)  # Chromium loads pages of its own at first.
    packets = Trace.FromString(b"".join(trace(page, "proto"))).packet
    events = json.loads(b"".join(trace(page, "json")))["traceEvents"]

# Left out: a copy of Chromium's schema, and its description of itself and of the host.
left_out = ("extension_descriptor", "chrome_events", "chrome_metadata", "system_info")
kept = [packet for packet in packets if packet.WhichOneof("data") not in left_out]
for packet in kept:
    if packet.track_descriptor.HasField("process"):
        packet.track_descriptor.process.ClearField("cmdline")
save("track_events.pftrace.gz", Trace(packet=kept).SerializeToString())
save("trace.json.gz", json.dumps({"traceEvents": events}).encode())
