<?xml version="1.0" encoding="utf-8"?>
<testsuites>
  <testsuite name="Format 1" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="host" name="checked.plain.two.host" time="2.2">
      <system-out>latency of inference: 1010 ns</system-out>
    </testcase>
  </testsuite>
</testsuites>
