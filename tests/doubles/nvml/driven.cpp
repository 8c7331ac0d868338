#include "driven.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <map>
#include <mutex>

namespace nvml_double {
namespace {

constexpr std::array load_fields{&DrivenLoad::busy, &DrivenLoad::sm, &DrivenLoad::tensor, &DrivenLoad::fp32,
                                 &DrivenLoad::dram};

// As driven_gpu.py writes it. One with a negative `memory_bytes` changes the load, and any other the memory.
struct JobRecord {
  double pid, time_s, memory_bytes;
  DrivenLoad load;
};

struct LoadChange {
  double time_s;
  DrivenLoad load, integral;  ///< From this time on, and up to it.
};

struct JobHistory {
  std::vector<LoadChange> changes;
  double memory_bytes = 0;
  bool has_ended = false;

  [[nodiscard]] DrivenLoad integral_at(double time_s) const {
    const auto next = std::ranges::upper_bound(changes, time_s, {}, &LoadChange::time_s);
    if (next == changes.begin()) return {};
    DrivenLoad sum = next[-1].integral;
    for (const auto field : load_fields) sum.*field += next[-1].load.*field * (time_s - next[-1].time_s);
    return sum;
  }

  // It cancels what was planned for later.
  void change(double time_s, const DrivenLoad& load) {
    while (!changes.empty() && changes.back().time_s > time_s) changes.pop_back();
    changes.emplace_back(time_s, load, integral_at(time_s));
  }
};

bool is_alive(unsigned pid) {
  std::string stat;
  std::getline(std::ifstream{"/proc/" + std::to_string(pid) + "/stat"}, stat);
  return !stat.empty() && !stat.contains(") Z ");
}

// Calls `look` with the GPU's jobs, by PID, after reading what they have added to its file.
auto with_jobs(nvmlDevice_t device, const auto& look) {
  struct Known {
    std::streamoff read_bytes = 0;
    std::map<unsigned, JobHistory> jobs;
  };
  static std::mutex mutex;
  static std::map<std::size_t, Known> gpus;
  const std::scoped_lock lock{mutex};
  Known& known = gpus[gpu_index(device)];
  std::ifstream file{side_file(".jobs" + std::to_string(gpu_index(device))), std::ios::binary};
  file.seekg(known.read_bytes);
  for (JobRecord record{}; file.read(reinterpret_cast<char*>(&record), sizeof record);) {
    known.read_bytes += sizeof record;
    JobHistory& job = known.jobs[static_cast<unsigned>(record.pid)];
    if (record.memory_bytes < 0) {
      job.change(record.time_s, record.load);
    } else {
      job.memory_bytes = record.memory_bytes;
    }
  }
  for (auto& [pid, job] : known.jobs) {
    if (job.has_ended || is_alive(pid)) continue;
    job.has_ended = true;
    job.change(seconds_now(), {});
  }
  return look(known.jobs);
}

}  // namespace

DrivenLoad driven_load(nvmlDevice_t device, double from_s, double to_s) {
  return with_jobs(device, [&](const auto& jobs) {
    DrivenLoad mean;
    for (const auto& [pid, job] : jobs) {
      const DrivenLoad before = job.integral_at(from_s);
      const DrivenLoad after = job.integral_at(to_s);
      for (const auto field : load_fields)
        mean.*field =
            std::clamp(mean.*field + ((after.*field - before.*field) / (to_s - from_s)), 0.0, 100.0);
    }
    return mean;
  });
}

DrivenLoad driven_load_of_period(nvmlDevice_t device, int periods_back) {
  const double end_s = (std::floor(seconds_now() / busy_period_s) - periods_back) * busy_period_s;
  return driven_load(device, end_s - busy_period_s, end_s);
}

std::vector<DrivenProcess> driven_processes(nvmlDevice_t device) {
  return with_jobs(device, [](const auto& jobs) {
    std::vector<DrivenProcess> living;
    for (const auto& [pid, job] : jobs) {
      if (!job.has_ended) living.emplace_back(pid, static_cast<unsigned long long>(job.memory_bytes));
    }
    return living;
  });
}

unsigned long long used_bytes(const Call& call, nvmlDevice_t device) {
  auto used = number(call["used"]);
  if (!is_driven(call)) return used;
  for (const DrivenProcess& process : driven_processes(device)) used += process.memory_bytes;
  return used;
}

}  // namespace nvml_double
