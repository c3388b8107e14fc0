/* Does what its first argument says, so that tests can record every way a benchmark may end. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned sink;

static long long now_ns(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

#define BUSY(name)                                                      \
  __attribute__((noipa)) void name(int ms) {                            \
    long long end = now_ns(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000LL;   \
    while (now_ns(CLOCK_THREAD_CPUTIME_ID) < end)                       \
      for (int i = 0; i < 100000; i++) sink += i;                       \
  }
BUSY(burn)
BUSY(matmul)
BUSY(relu)

__attribute__((noipa)) void middle(int ms) {
  burn(ms);
  sink++;
}

static void print_file(const char* path) {
  FILE* file = fopen(path, "r");
  if (!file) exit(9);
  for (int c; (c = getc(file)) != EOF;) putchar(c);
}

/* Marks operators as ATrace does. Prints their time inside the markers, and including them. */
static void run_marked_operators(void) {
  int marker = open("/sys/kernel/tracing/trace_marker", O_WRONLY);
  const char* names[] = {"matmul", "relu"};
  long long inside[2] = {0}, including[2] = {0};
  for (int inference = 0; inference < 8; inference++) {
    dprintf(marker, "B|%d|inference", getpid());
    for (int op = 0; op < 2; op++) {
      including[op] -= now_ns(CLOCK_BOOTTIME);
      dprintf(marker, "B|%d|%s", getpid(), names[op]);
      inside[op] -= now_ns(CLOCK_BOOTTIME);
      op == 0 ? matmul(60) : relu(20);
      inside[op] += now_ns(CLOCK_BOOTTIME);
      dprintf(marker, "E|%d", getpid());
      including[op] += now_ns(CLOCK_BOOTTIME);
    }
    dprintf(marker, "E|%d", getpid());
  }
  for (int op = 0; op < 2; op++) printf("%s %lld %lld\n", names[op], inside[op], including[op]);
}

static void fork_daemon(void) {
  if (fork() != 0) return;
  setsid();
  for (;;) pause();
}

/* Ignores SIGTERM, and so does its child. */
static void hang(void) {
  signal(SIGTERM, SIG_IGN);
  fork_daemon();
  for (;;) middle(50);
}

static void flood(int mebibytes) {
  static char block[1 << 20];
  for (size_t i = 0; i < sizeof block; i++) block[i] = i % 100 == 99 ? '\n' : 'x';
  puts("first");
  while (mebibytes--)
    if (write(1, block, sizeof block) < 0) exit(1);
  puts("\nlast");
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (!strcmp(mode, "burn")) middle(atoi(argv[2]));
  if (!strcmp(mode, "exit")) return fputs("giving up\n", stderr), atoi(argv[2]);
  if (!strcmp(mode, "crash")) puts("about to crash"), middle(300), raise(SIGSEGV);
  if (!strcmp(mode, "hang")) puts("hanging"), hang();
  if (!strcmp(mode, "flood")) flood(atoi(argv[2]));
  if (!strcmp(mode, "stdin")) fork_daemon(), printf("%d\n", getchar());
  if (!strcmp(mode, "markers")) run_marked_operators();
  for (int i = 2; i < argc; i++) {
    if (!strcmp(mode, "echo")) printf("%s%c", argv[i], 0);
    if (!strcmp(mode, "env")) printf("%s\n", getenv(argv[i]));
    if (!strcmp(mode, "cat")) print_file(argv[i][0] == '-' ? strchr(argv[i], '=') + 1 : argv[i]);
  }
  return 0;
}
