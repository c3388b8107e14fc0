// The native library inside the test APKs. It needs no relocation, so mapping it is loading it.

static __attribute__((noinline)) unsigned multiply_rows(unsigned value, long steps) {
  while (steps--) value = value * 1664525 + 1013904223;
  return value;
}

__attribute__((visibility("protected"))) void run_model(unsigned* output, long steps) {
  *output = multiply_rows(*output, steps) + 1;
}
