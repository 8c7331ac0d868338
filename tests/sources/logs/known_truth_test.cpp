// A known truth is written in every form that gpusol reads, and damaged at random. It must come back, or be
// refused with its cause.

#include <random>

#include "base/strings.hpp"
#include "sources/logs/read_log.hpp"

namespace gpusol::log_test {
namespace {

struct TrueSample {
  double at_s;
  int gpu, busy, memory_mib;

  [[nodiscard]] std::string time() const { return stamp(at_s); }
  [[nodiscard]] std::string iso() const { return replaced(replaced(time(), "/", "-"), " ", "T"); }
  [[nodiscard]] std::string ctime() const { return fmt::format("Sun Jan 25 {} 2026", time().substr(11, 8)); }
  [[nodiscard]] double unix_s() const { return 1'769'335'200 + at_s; }
  [[nodiscard]] std::int64_t bytes() const { return std::int64_t{memory_mib} << 20U; }
};
using TrueRound = std::vector<TrueSample>;

/// Each GPU has one level of work in the first half of the samples and another in the second, which has
/// another rate.
struct TrueRun {
  std::vector<TrueRound> rounds;
  std::vector<double> mean_busy;
  double span_s = 0, longest_step_s = 0;
};

TrueRun make_true_run(std::mt19937& random) {
  constexpr int rounds_per_half = 24;
  const int gpus = 1 + static_cast<int>(random() % 3);
  const std::array steps_s{1.0, 2.0, 10.0, 30.0};
  const std::array pace{steps_s.at(random() % 4), steps_s.at(random() % 4)};
  TrueRun run{.span_s = rounds_per_half * (pace[0] + pace[1]), .longest_step_s = std::max(pace[0], pace[1])};
  std::vector<std::array<int, 2>> levels;
  for (int gpu = 0; gpu < gpus; ++gpu) {
    const auto& level = levels.emplace_back(
        std::array{2 + static_cast<int>(random() % 98), 2 + static_cast<int>(random() % 98)});
    run.mean_busy.push_back(((level[0] * pace[0]) + (level[1] * pace[1])) / (pace[0] + pace[1]));
  }
  double at_s = 0;
  for (int round = 0; round < 2 * rounds_per_half; ++round) {
    const int half = round / rounds_per_half;
    at_s += pace.at(half);
    TrueRound& samples = run.rounds.emplace_back();
    for (int gpu = 0; gpu < gpus; ++gpu)
      samples.emplace_back(at_s, gpu, levels[gpu].at(half), (3000 * (gpu + 1)) + (half * 500));
  }
  return run;
}

using SampleText = std::string (*)(const TrueSample&);

/// How a tool writes a log. Any of the parts can be missing.
struct LogForm {
  const char* name;
  std::string header;
  SampleText before_round = nullptr;
  SampleText sample;
  const char* between = "";
  const char* after_round = "";
};

const std::vector<LogForm>& log_forms() {
  using S = const TrueSample&;
  using fmt::format;
  static const std::vector<LogForm> forms{
      {.name = "nvidia-smi's CSV",
       .header = "timestamp, index, utilization.gpu [%], memory.used [MiB]\n",
       .sample = [](S s) { return format("{}, {}, {} %, {} MiB\n", s.time(), s.gpu, s.busy, s.memory_mib); }},
      {.name = "no GPU column",
       .header = "timestamp, utilization.gpu [%], memory.used [MiB]\n",
       .sample =
           [](S s) {
             return format("{}, {} %, {} MiB\n", stamp(s.at_s + (0.002 * s.gpu)), s.busy, s.memory_mib);
           }},
      {.name = "no header",
       .sample =
           [](S s) {
             return format("{}, {}, NVIDIA A10, {} %, {} MiB, 23028 MiB\n", s.time(), s.gpu, s.busy,
                           s.memory_mib);
           }},
      {.name = "dates on lines of their own",
       .before_round = [](S s) { return s.ctime() + "\nutilization.gpu [%], memory.used [MiB]\n"; },
       .sample = [](S s) { return format("{} %, {} MiB\n", s.busy, s.memory_mib); }},
      {.name = "own names",
       .header = "ts;device;GPU_Usage;vram_used_bytes;cpu_pct\n",
       .sample = [](S s) { return format("{};cuda:{};{};{};7\n", s.unix_s(), s.gpu, s.busy, s.bytes()); }},
      {.name = "own names, in ratios and GB",
       .header = "elapsed_s,gpu_id,load,mem_used_gb\n",
       .sample =
           [](S s) { return format("{},{},{},{}\n", s.at_s, s.gpu, s.busy / 100.0, s.memory_mib / 1024.0); }},
      {.name = "dmon",
       .header = "#Date Time gpu sm mem fb\n#YYYYMMDD HH:MM:SS Idx % % MB\n",
       .sample =
           [](S s) {
             return format(" 20260125 {} {} {} 3 {}\n", s.time().substr(11, 8), s.gpu, s.busy, s.memory_mib);
           }},
      {.name = "pmon",
       .header = "#Date Time gpu pid type sm mem fb command\n",
       .sample =
           [](S s) {
             return format(" 20260125 {} {} 77 C {} 3 {} python\n", s.time().substr(11, 8), s.gpu, s.busy,
                           s.memory_mib);
           }},
      {.name = "JSON lines",
       .sample =
           [](S s) {
             return format("{{\"time\": \"{}\", \"gpu\": {}, \"gpu_util\": {}, \"mem_used_mb\": {}}}\n",
                           s.iso(), s.gpu, s.busy, s.memory_mib);
           }},
      {.name = "gpustat's JSON",
       .before_round = [](S s) { return format("{{\n \"query_time\": \"{}\",\n \"gpus\": [\n", s.iso()); },
       .sample =
           [](S s) {
             return format(R"(  {{"index": {}, "utilization.gpu": {}, "memory.used": {}}})", s.gpu, s.busy,
                           s.memory_mib);
           },
       .between = ",\n",
       .after_round = "\n ]\n}\n"},
      {.name = "W&B's events",
       .before_round = [](S s) { return format("{{\"_timestamp\": {}, ", s.unix_s()); },
       .sample =
           [](S s) {
             return format(R"("system.gpu.{0}.gpu": {1}, "system.gpu.{0}.memoryAllocatedBytes": {2})", s.gpu,
                           s.busy, s.bytes());
           },
       .between = ", ",
       .after_round = "}\n"},
      {.name = "gpustat",
       .before_round = [](S s) { return format("box1  {}  550.90.07\n", s.ctime()); },
       .sample =
           [](S s) {
             return format("[{}] NVIDIA A10 | 50°C, {} % | {} / 23028 MB |\n", s.gpu, s.busy, s.memory_mib);
           }},
      {.name = "XML",
       .before_round = [](S s) { return format("<nvidia_smi_log>\n<timestamp>{}</timestamp>\n", s.ctime()); },
       .sample =
           [](S s) {
             return format(
                 "<gpu id=\"0:0{}:0.0\">\n<fb_memory_usage><used>{} MiB</used></fb_memory_usage>\n"
                 "<utilization><gpu_util>{} %</gpu_util></utilization>\n</gpu>\n",
                 s.gpu, s.memory_mib, s.busy);
           },
       .after_round = "</nvidia_smi_log>\n"},
      {.name = "nvidia-smi -q",
       .before_round = [](S s) { return format("====NVSMI LOG====\nTimestamp : {}\n", s.ctime()); },
       .sample =
           [](S s) {
             return format(
                 "GPU 0:0{}:0.0\n    FB Memory Usage\n        Used : {} MiB\n    Utilization\n        Gpu : "
                 "{} %\n",
                 s.gpu, s.memory_mib, s.busy);
           }},
      {.name = "the plain table",
       .before_round = [](S s) { return s.ctime() + "\n| NVIDIA-SMI 550.90    Driver Version: 550.90 |\n"; },
       .sample =
           [](S s) {
             return format(
                 "| {0} NVIDIA A10 On | 0:0{0}:0.0 Off | 0 |\n| 30% 50C P0 90W / 150W | {1}MiB / 23028MiB | "
                 "{2}% Default |\n",
                 s.gpu, s.memory_mib, s.busy);
           }},
      {.name = "scrapes",
       .before_round = [](S s) { return s.iso() + "\n"; },
       .sample =
           [](S s) {
             return format("dcgm_gpu_utilization{{gpu=\"{0}\"}} {1}\ndcgm_fb_used{{gpu=\"{0}\"}} {2}\n",
                           s.gpu, s.busy, s.memory_mib);
           }},
      {.name = "labelled text",
       .sample =
           [](S s) {
             return format("[{}] GPU {}: util={}%, memory used: {} MiB\n", s.iso(), s.gpu, s.busy,
                           s.memory_mib);
           }},
      {.name = "a row for each figure",
       .header = "ts,gpu,metric,value\n",
       .sample =
           [](S s) {
             return format("{0},{1},gpu_util,{2}\n{0},{1},mem_used_mb,{3}\n", s.unix_s(), s.gpu, s.busy,
                           s.memory_mib);
           }},
  };
  return forms;
}

std::string written_in(const LogForm& form, const TrueRun& run) {
  std::string text = form.header;
  for (const TrueRound& round : run.rounds) {
    if (form.before_round != nullptr) text += form.before_round(round.front());
    for (const TrueSample& sample : round) text += (sample.gpu > 0 ? form.between : "") + form.sample(sample);
    text += form.after_round;
  }
  return text;
}

// One fault past the first quarter, as a kill, a crash or another program's output makes it.
std::string with_a_fault(const std::string& text, const LogForm& form, std::mt19937& random) {
  const auto start = text.find('\n', (text.size() / 4) + (random() % (text.size() / 2))) + 1;
  const auto end = text.find('\n', start) + 1;
  const std::string before = text.substr(0, start);
  const std::string cut_line = text.substr(start, 1 + (random() % (end - start - 1)));
  switch (random() % 6) {
    case 0: return before + text.substr(end);
    case 1: return before + "Epoch 3 is done, saving the model\n" + text.substr(start);
    case 2: return before + std::string(300, '\0') + text.substr(start);
    case 3:
      return form.header.empty() ? before + text.substr(end)
                                 : before + cut_line + form.header + text.substr(end);
    case 4: return replaced(text, "\n", "\r\n");
    default: return text + cut_line;
  }
}

std::string with_a_prefix(const std::string& text, std::mt19937& random) {
  const std::array kinds{"", "", "", "node7: ", " 3: ", "[1,0]<stdout>:", "[pod/train-0/main] ", "mon-1  | "};
  const std::string prefix = kinds.at(random() % kinds.size());
  std::string prefixed = prefix + replaced(text, "\n", "\n" + prefix);
  if (text.ends_with('\n')) prefixed.resize(prefixed.size() - prefix.size());
  return prefixed;
}

void expect_truth(const ReadLog& log, const TrueRun& run) {
  ASSERT_EQ(log.gpus.size(), run.mean_busy.size()) << log.busy();
  for (const LoggedGpu& gpu : log.gpus) {
    const Rollup busy = gpu.rollup(&R::busy_pct);
    const int index = gpu.first().index.value_or(-1);
    // A lost sample at the change of rate can move one of the 24 long steps to the other level.
    EXPECT_NEAR(busy.mean().value_or(-9), run.mean_busy.at(index), 5) << "GPU " << index;
    EXPECT_NEAR(busy.covered().count(), run.span_s, 3 * run.longest_step_s) << "GPU " << index;
    EXPECT_EQ(gpu.rollup(&R::memory_used_bytes).max(), ((3000 * (index + 1)) + 500) * mebibyte);
  }
}

TEST(KnownTruth, ComesBackFromEveryFormOrIsRefusedWithItsCause) {
  int refused = 0;
  for (const LogForm& form : log_forms()) {
    for (unsigned seed = 0; seed < 8; ++seed) {
      std::mt19937 random{seed + (100 * static_cast<unsigned>(&form - log_forms().data()))};
      const TrueRun run = make_true_run(random);
      const std::string clean = written_in(form, run);
      const std::string text = seed == 0 ? clean : with_a_prefix(with_a_fault(clean, form, random), random);
      SCOPED_TRACE(fmt::format("{}, seed {}:\n{}", form.name, seed, text.substr(0, 300)));
      const ReadLog log = try_reading({{"log", text}});
      if (log.refusal.empty()) {
        expect_truth(log, run);
        continue;
      }
      ++refused;
      EXPECT_NE(seed, 0U) << log.refusal;
      EXPECT_THAT(log.refusal,
                  testing::AnyOf(HasSubstr("line "), HasSubstr("--columns timestamp,index,name,")));
    }
  }
  EXPECT_LE(refused, 3);
}

}  // namespace
}  // namespace gpusol::log_test
