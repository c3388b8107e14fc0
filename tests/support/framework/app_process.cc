// Stands in for an app's process and for the system around it. The parent is the zygote, the
// activity manager and lmkd; the child has the package's name, and runs the library in its APK.
//
// usage: app_process PACKAGE APK ACTIVITY [TYPE KEY VALUE]...

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <string>

namespace {

using std::string;

constexpr int kSystemServer = 1000, kZygote = 500, kLmkd = 300, kCrashDump = 31000;
constexpr long kMemoryLimitKib = 64 << 10, kPage = 4096, kStepsPerInference = 2000000;

const char *package, *apk;
char** extras;
void (*run_model)(unsigned* output, long steps);

double Now() {
  timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

void Log(int pid, const char* level_and_tag, const char* format, ...) {
  FILE* log = fopen("/data/system/log", "a");
  va_list arguments;
  va_start(arguments, format);
  fprintf(log, "%.6f %d %s ", Now(), pid, level_and_tag);
  vfprintf(log, format, arguments);
  fputc('\n', log);
  fclose(log);
}

// As with an Intent, an extra of another type counts as absent.
string Extra(const string& type, const string& key, const string& otherwise = "") {
  string value = otherwise;
  for (char** extra = extras; *extra; extra += 3)
    if (extra[0] == type && extra[1] == key) value = extra[2];
  return value;
}

string Read(const string& path) {
  string text;
  FILE* file = fopen(path.c_str(), "r");
  for (int byte; file && (byte = getc(file)) != EOF;) text += byte;
  if (file) fclose(file);
  return text;
}

void Write(const string& path, const string& text, int flags = O_CREAT) {
  int file = open(path.c_str(), O_WRONLY | flags, 0600);
  (void)!write(file, text.data(), text.size());
  close(file);
}

string Between(const string& text, const string& before, const string& after) {
  size_t start = text.find(before);
  if (start == string::npos) return "";
  start += before.size();
  return text.substr(start, text.find(after, start) - start);
}

// Android's linker too maps a stored, page-aligned library straight from the APK.
void LoadLibrary() {
  string zip = Read(apk);
  size_t start = zip.find(ELFMAG);
  auto* header = reinterpret_cast<Elf64_Ehdr*>(&zip[start]);
  auto* segment = reinterpret_cast<Elf64_Phdr*>(&zip[start + header->e_phoff]);
  int file = open(apk, O_RDONLY);  // simpleperf knows an app by its open APK.
  void* code = mmap(nullptr, segment->p_filesz, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, start);
  run_model = reinterpret_cast<decltype(run_model)>(static_cast<char*>(code) + header->e_entry);
}

double MillisecondsPerInference(int count) {
  int marker = open("/sys/kernel/tracing/trace_marker", O_WRONLY);
  unsigned output = 0;
  double start = Now();
  for (int i = 0; i < count; ++i) {
    dprintf(marker, "B|%d|forward", getpid());
    run_model(&output, kStepsPerInference);
    dprintf(marker, "E|%d", getpid());
  }
  return (Now() - start) * 1e3 / count;
}

[[noreturn]] void Throw(const char* exception) {
  Log(getpid(), "E AndroidRuntime", "FATAL EXCEPTION: main");
  Log(getpid(), "E AndroidRuntime", "Process: %s, PID: %d", package, getpid());
  Log(getpid(), "E AndroidRuntime", "%s", exception);
  Log(getpid(), "E AndroidRuntime", "\tat android.os.Looper.loop(Looper.java:294)");
  for (;;) pause();  // The process lives until someone dismisses the dialog.
}

void DumpCrash(int) {
  int pid = getpid();
  const char* cause = "11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x0";
  Log(pid, "F libc", "Fatal signal %s in tid %d (main), pid %d (main)", cause, pid, pid);
  Log(kCrashDump, "F DEBUG", "*** *** *** *** *** *** *** *** *** *** *** *** *** *** *** ***");
  Log(kCrashDump, "F DEBUG", "pid: %d, tid: %d, name: main  >>> %s <<<", pid, pid, package);
  Log(kCrashDump, "F DEBUG", "signal %s", cause);
  Log(kCrashDump, "F DEBUG", "    x0  0000000000000000  x1  0000000000000001");
  Log(kCrashDump, "F DEBUG", "backtrace:");
  Log(kCrashDump, "F DEBUG", "      #00 pc 00000000000002f8  %s!libmodel.so (run_model+8)", apk);
  signal(SIGSEGV, SIG_DFL);
}

void Minibench() {
  string model;
  DIR* folder = opendir(Extra("--es", "model_dir").c_str());
  if (!folder) Throw("java.lang.NullPointerException");
  while (dirent* entry = readdir(folder))
    // SELinux lets an app follow no link that the shell has made.
    if (strstr(entry->d_name, ".pte") && entry->d_type != DT_LNK) model = entry->d_name;
  if (model.empty())
    Throw("java.util.NoSuchElementException: Array contains no element matching the predicate.");

  string results;
  auto add = [&](const string& metric, double value) {
    results += results.empty() ? "[" : ",";
    results += R"({"actualValue":)" + std::to_string(value) +
               R"(,"benchmarkModel":{"backend":"","name":")" + Between(model, "", ".pte") +
               R"(","quantization":""},"deviceInfo":{"arch":"Virtual-Phone","availMem":0,)"
               R"("device":"QEMU","os":"Android 14","totalMem":0},"metric":")" +
               metric + R"(","targetValue":0.0})";
  };
  double start = Now();
  string program = Read(Extra("--es", "model_dir") + "/" + model);
  add("model_load_time(ms)", (Now() - start) * 1e3);
  bool loaded = program.find("ET12") == 4;
  add("load_status", loaded ? 0 : 0x23);
  if (loaded) {
    int count = stoi(Extra("--ei", "num_iter", "50"));
    add("avg_inference_latency(ms)", MillisecondsPerInference(count));
    // An app may write to a file of the shell's, but not create one.
    Write("/data/local/tmp/result.etdump", Read("/data/system/etdump"), 0);
  }
  Write("files/benchmark_results.json", results + "]");
}

string DelegateEntry(const string& name, bool is_target, bool latency) {
  auto metric = [](const string& name, double value) {
    return '"' + name + R"(": {"value": )" + std::to_string(value) +
           R"(, "regression": "N/A", "result": "N/A"})";
  };
  string metrics = metric("mse(average)", 0) + ", " + metric("ok", 0);
  if (latency) {
    Log(getpid(), "I TfLiteLatencyImpl",
        "Running latency benchmark with model: mobilenet_v1_1.0_224, settings: %s, args: []",
        Between(name, "(", ")").c_str());
    double average = MillisecondsPerInference(3) * 1e3;
    Log(getpid(), "I tflite",
        "Inference timings in us: Init: 5811, First inference: 9, Warmup (avg): 8, "
        "Inference (avg): %g", average);
    metrics = metric("inference_latency_average_us", average);
  }
  return R"({"delegate_identifier": ")" + name + R"(", "result": "N/A", "metrics": {)" + metrics +
         R"(}, "is_test_target": )" + (is_target ? "true}" : "false}");
}

void DelegatePerformance(bool latency) {
  const char* tag = latency ? "I TfLiteLatencyImpl" : "I TfLiteAccuracyImpl";
  string paths = Extra("--esa", "--tflite_settings_files"), entries;
  for (char* path = strtok(paths.data(), ","); path; path = strtok(nullptr, ",")) {
    string settings = Read(path), library = Between(settings, R"("delegate_path": ")", "\"");
    if (settings[0] != '{') return Log(getpid(), tag, "Failed to load the TFLiteSettings JSON file.");
    // An app may not run code from the shell's folder.
    if (!library.empty() && (library.find("/data/data/") || Read(library).empty()))
      Throw("java.lang.IllegalStateException: the stable delegate did not load");
    string delegate = Between(settings, R"("delegate": ")", "\"");
    entries += DelegateEntry(delegate + " (" + path + ")", entries.empty(), latency) + ", ";
  }
  entries += DelegateEntry("NONE (default_delegate)", false, latency);
  string folder = string("files/delegate_performance_result/") + (latency ? "latency" : "accuracy");
  (void)!system(("mkdir -p " + folder).c_str());
  Write(folder + "/report.json",
        R"({"name": "report", "reports": [{"model": "mobilenet_v1_1.0_224", "result": "PASS", )"
        R"("metrics": [)" + entries + R"(], "max_regression_percentage_allowed": {}}], )"
        R"("result": "PASS"})");
  Log(getpid(), tag, "%s benchmark result for %s: PASS", latency ? "Latency" : "Accuracy",
      paths.c_str());
}

// Somebody's own app. It logs what it was given, and meets the fate that it is told to.
void OwnBenchmark() {
  for (char** extra = extras; *extra; extra += 3)
    Log(getpid(), "I Bench", "extra %s %s %s", extra[0], extra[1], extra[2]);
  for (const string& path : {Extra("--es", "model"), string("files/vocabulary.txt")})
    Log(getpid(), "I Bench", "read '%s'", Read(path).c_str());
  double latency = MillisecondsPerInference(stoi(Extra("--ei", "runs", "2")));

  string fate = Extra("--es", "fate");
  if (fate == "segv") run_model(nullptr, 1);
  if (fate == "throw") Throw("java.lang.IllegalStateException: no such backend");
  if (fate == "hang") return Log(getpid(), "W Bench", "waiting for the accelerator");
  if (fate == "exit") exit(0);
  while (fate == "bloat") memset(sbrk(kPage << 8), 1, kPage << 8);

  string line = R"({"profkit_metric": "latency", "unit": "ms", "value": )" +
                std::to_string(latency) + "}";
  Write("files/out.json", line + "\n");
  Log(getpid(), "I Bench", "%s", line.c_str());
  Log(getpid(), "I Bench", "all done");
}

[[noreturn]] void RunApp(const string& activity) {
  prctl(PR_SET_NAME, "main");
  signal(SIGSEGV, DumpCrash);
  LoadLibrary();
  if (package == string("org.pytorch.minibench")) {
    Minibench();
  } else if (strstr(package, "delegateperformance")) {
    DelegatePerformance(activity == ".BenchmarkLatencyActivity");
  } else {
    OwnBenchmark();
  }
  for (;;) pause();  // Android keeps the process of an activity that has finished.
}

void WatchApp(int pid) {
  Log(kSystemServer, "I ActivityManager", "Start proc %d:%s/u0a100 for next-top-activity", pid,
      package);
  Log(2222, "I Messenger", "another app's private business");
  Log(kCrashDump + 1, "F DEBUG", "Abort message: 'a crashed app's private business'");
  int status;
  for (; !waitpid(pid, &status, WNOHANG); usleep(100000)) {
    string state = Read("/proc/" + std::to_string(pid) + "/status");
    long kib = atol(Between(state, "VmRSS:", "kB").c_str());
    if (kib > kMemoryLimitKib && !kill(pid, SIGKILL))
      Log(kLmkd, "I lowmemorykiller",
          "Kill '%s' (%d), uid 10100, oom_score_adj 0 to free %ldkB rss, 0kB swap; reason: min "
          "watermark is breached even after kill",
          package, pid, kib);
  }
  if (int signal = WTERMSIG(status))
    Log(kZygote, "I Zygote", "Process %d exited due to signal %d (%s)", pid, signal,
        strsignal(signal));
  Log(kSystemServer, "I ActivityManager", "Process %s (pid %d) has died: fg  TOP", package, pid);
}

}  // namespace

int main(int, char** argv) {
  package = argv[1], apk = argv[2], extras = argv + 4;
  if (!strcmp(argv[0], package)) RunApp(argv[3]);
  argv[0] = argv[1];
  if (int pid = fork()) return WatchApp(pid), 0;
  execv("/proc/self/exe", argv);
}
