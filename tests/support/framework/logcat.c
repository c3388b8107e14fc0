// Stands in for `logcat -v threadtime`, with its options -T SECONDS, --pid, -e and -m.
// The log is a file of lines: SECONDS PID LEVEL TAG MESSAGE.

#include <getopt.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char** argv) {
  double since = 0;
  int only_pid = 0, lines_left = -1;
  const char* expression = "";
  const struct option options[] = {{"pid", required_argument, NULL, 'p'}, {0}};
  for (int option; (option = getopt_long(argc, argv, "b:v:T:e:m:", options, NULL)) != -1;) {
    if (option == 'T') since = atof(optarg);
    if (option == 'p') only_pid = atoi(optarg);
    if (option == 'e') expression = optarg;
    if (option == 'm') lines_left = atoi(optarg);
    if (option == '?') return 1;
  }
  regex_t wanted;
  if (regcomp(&wanted, expression, REG_EXTENDED)) abort();

  FILE* log = fopen("/data/system/log", "r");
  setlinebuf(stdout);
  for (char line[4096]; lines_left;) {
    if (!fgets(line, sizeof line, log)) {
      clearerr(log);
      usleep(50000);
      continue;
    }
    double when;
    int pid, skipped;
    char level, tag[64], stamp[32];
    sscanf(line, "%lf %d %c %63s%n", &when, &pid, &level, tag, &skipped);
    const char* message = line + skipped + 1;
    if (when < since || (only_pid && pid != only_pid) || regexec(&wanted, message, 0, NULL, 0))
      continue;
    time_t seconds = when;
    strftime(stamp, sizeof stamp, "%m-%d %H:%M:%S", gmtime(&seconds));
    int milliseconds = (when - seconds) * 1000;
    printf("%s.%03d %5d %5d %c %-8s: %s", stamp, milliseconds, pid, pid, level, tag, message);
    --lines_left;
  }
}
