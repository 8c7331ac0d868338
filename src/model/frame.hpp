#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/reading.hpp"
#include "base/time.hpp"
#include "model/rollup.hpp"
#include "model/serving.hpp"

// A frame is one node over one short interval. An empty string is a name that is not known.
// catalogue.hpp has each reading's public key, unit and meaning.
namespace gpusol {

struct GpuReadings {
  Reading busy_pct, memory_busy_pct;
  Reading compute_sol_pct, memory_sol_pct;
  Reading graphics_pct, sm_active_pct, occupancy_pct;
  Reading tensor_pct, fp16_pct, fp32_pct, fp64_pct, int_pct;
  Reading dram_pct, l2_pct, l1_pct;
  Reading issue_pct, xu_pct, pcie_pct;
  Reading estimated_tflops, dram_bytes_per_s, dram_peak_bytes_per_s;
  Reading memory_used_bytes, memory_free_bytes, memory_reserved_bytes, memory_total_bytes;
  Reading power_w, power_limit_w, power_default_limit_w, energy_total_j;
  Reading temperature_c, memory_temperature_c, fan_pct;
  Reading sm_clock_mhz, sm_clock_max_mhz, memory_clock_mhz;
  Reading encoder_pct, decoder_pct;
  Reading pcie_rx_bytes_per_s, pcie_tx_bytes_per_s;
  Reading pcie_generation, pcie_max_generation, pcie_width, pcie_max_width;
  Reading nvlink_rx_bytes_per_s, nvlink_tx_bytes_per_s, nvlink_total_bytes_per_s;
  Reading ecc_corrected_total, ecc_uncorrected_total;
  Reading pcie_replays_total, remapped_corrected_total, remapped_uncorrected_total, remap_failed, last_xid;
  Reading remap_pending, retired_pages_total, chip_uncorrected_total, recovery_action;
  Reading links_up, links_down, link_crc_errors_total, link_retries_total;
  Reading xgmi_rx_bytes_per_s, xgmi_tx_bytes_per_s;
  Reading busy_min_pct, busy_max_pct, power_min_w, power_max_w;
  Reading compute_min_pct, compute_max_pct, memory_min_pct, memory_max_pct;
  Reading throttle;  ///< A mask of the bits in throttle.hpp. No metric, so not in the catalogue.
};

/// The route by which the hardware counters were read.
enum class SolSource : std::uint8_t { None, Gpm, Dcgm, PmSampling, Table, Amdgpu, Nvgpu };

enum class GpuState : std::uint8_t { Ok, Lost, Stalled };

/// What a whole GPU and a slice have in common. A slice is a MIG instance, or a partition of an AMD GPU.
struct Device {
  std::string id;
  std::string name;
  SolSource sol_source = SolSource::None;
  GpuReadings readings;
};

struct Slice : Device {
  int instance_id = 0;  ///< The GPU instance.
};

struct Gpu : Device {
  std::optional<int> index;
  std::string vendor;
  std::string pci_address;
  GpuState state = GpuState::Ok;
  std::optional<Seconds> reading_age;   ///< Of a stalled GPU: the time since it last answered.
  Seconds interval{};                   ///< The time that this sample stands for, and its weight in means.
  bool memory_shared = false;           ///< The GPU uses the host's memory.
  std::uint32_t throttle_unlogged = 0;  ///< The reasons that a log with a column for each has none for.
  std::string counter_problem;          ///< Live only: why the last route tried failed, and the fix.
  std::vector<Slice> slices;
  std::string label;  ///< Its value of the label that `usage` groups by.

  [[nodiscard]] bool is_amd() const { return vendor == "amd"; }

  /// Whether the id is its own, or one of its slices'.
  [[nodiscard]] bool has(std::string_view device) const {
    return id == device || std::ranges::contains(slices, device, &Slice::id);
  }
};

/// One process's use of one GPU.
struct GpuUse {
  std::string id;
  Reading memory_bytes, busy_pct;
  std::optional<int> instance_id;  ///< The MIG slice that it runs in.
};

struct Process {
  int pid = 0;
  /// False when the PID names nothing here that is known to be the driver's process.
  bool resolved = false;
  std::optional<double>
      start_ticks;  ///< Live, and from a local agent: tells it from a later process with its PID.
  std::string user;
  std::string command;
  std::string workload;
  Reading cpu_cores, rss_bytes;
  std::vector<GpuUse> gpus;
};

struct WorkloadReadings {
  Reading cpu_used_cores, cpu_allocated_cores, cpu_throttled_pct, cpu_pressure_pct, cpu_saturated_helpers;
  Reading memory_used_bytes, memory_allocated_bytes;
  Reading rx_bytes_per_s, tx_bytes_per_s;
  Reading read_bytes_per_s, write_bytes_per_s, storage_pressure_pct;
};

struct Workload {
  std::string id;
  std::string scheduler;
  std::string name;
  std::string user;
  std::string name_space;
  std::string container;  ///< Of a pod: the one that uses the GPUs.
  std::vector<std::string> gpus;
  WorkloadReadings readings;
  std::vector<std::string> slices;  ///< The ids of the slices of those GPUs that it holds, where known.
  std::string label;                ///< Its value of the label that `usage` groups by.
  double presence = 1;              ///< From Prometheus: the share of the step in which it held its GPUs.
};

struct HostReadings {
  Reading cpu_used_cores, cpu_total_cores, cpu_pressure_pct;
  Reading memory_used_bytes, memory_total_bytes, memory_pressure_pct;
  Reading rx_bytes_per_s, tx_bytes_per_s;
  Reading infiniband_rx_bytes_per_s, infiniband_tx_bytes_per_s, loopback_bytes_per_s, link_bytes_per_s;
  Reading read_bytes_per_s, write_bytes_per_s;
  Reading nfs_read_bytes_per_s, nfs_write_bytes_per_s, storage_pressure_pct;
};

/// What the job itself said in one interval.
struct ProgressReadings {
  Reading step, steps, step_time_s, tokens_per_s, samples_per_s, latency_s, pause_s;
  Reading samples_per_step, tokens_per_step, ranks, nodes;
  Reading allocated_bytes, reserved_bytes;
};

/// Whose work a rate counts.
enum class ProgressScope : std::uint8_t { Job, Node, Gpu };

struct JobProgress {
  ProgressScope scope = ProgressScope::Job;
  ProgressReadings readings;
  std::string bar;  ///< Which of the job's progress bars the steps are of. Empty if they are from no bar.
};

/// The name of every bar whose title says that it trains.
inline constexpr std::string_view training_bar = "training";

/// The job that `run` started, or that --pid names.
struct Job {
  std::string workload;  ///< Its id among the frame's workloads.
  std::string command;
  std::string phase;             ///< The mark in force at the end of the interval.
  std::optional<int> exit_code;  ///< In the last frame. 128 plus the signal, if one ended it.
  std::optional<int> signal;
  /// In the last frame of one that failed: "gpu" or "host" if it ran out of that memory, and "none" if its
  /// messages show another error.
  std::string out_of_memory;
  std::string shell_command;  ///< The command with the quotes that a shell needs. Empty if it needs none.
  std::optional<std::vector<std::string>> visible_gpus;  ///< Their ids, by CUDA_VISIBLE_DEVICES.
  bool gpus_chosen = false;                              ///< The frame has only the GPUs that the user named.
  int run_in_file = 1;  ///< Not stored: a recording of release 0.1 can hold one run after another.
};

struct Event {
  Time time;
  /// "mark": a phase begins, and one without a name ends the last. "xid": NVIDIA's driver reported the error
  /// whose number is the name.
  std::string type;
  std::string name;
  std::string gpu;  ///< Its id, if it is about one that is known.

  friend bool operator==(const Event&, const Event&) = default;
};

/// An InfiniBand or RoCE port that has been in use.
struct Port {
  std::string name;
  bool is_up = true;
  Reading errors_total;
};

/// Whether a source works. `detail` gives the cause and the fix when it does not.
struct SourceStatus {
  std::string name;
  bool ok = true;
  std::string detail;
  bool replaced = false;  ///< It is no fault: the hardware lacks it, or another source stands in.

  [[nodiscard]] bool is_fault() const { return !ok && !replaced; }

  friend bool operator==(const SourceStatus&, const SourceStatus&) = default;
};

/// What has readings that history keeps. A MIG slice counts as a GPU.
enum class Subject : std::uint8_t { Gpu, Workload, Server, Host };

/// One subject over many frames, with a rollup for each of its columns in period.hpp.
struct SubjectRollups {
  Subject subject;
  std::string id;
  std::vector<Rollup> columns;
};

struct Frame {
  Time time;  ///< The end of the interval.
  Clock clock = Clock::Utc;
  Seconds interval{};
  std::string node;
  std::vector<Gpu> gpus;
  std::vector<Process> processes;
  std::vector<Workload> workloads;
  HostReadings host;
  std::vector<Port> ports;
  std::vector<Server> servers;
  std::optional<Job> job;
  std::optional<JobProgress> progress;
  std::vector<Event> events;
  std::vector<SourceStatus> sources;
  std::vector<SubjectRollups>
      rollups;  ///< Only when it stands for many frames, whose means its readings then are.
};

std::string_view name_of(SolSource source);
std::string_view name_of(GpuState state);
std::string_view name_of(ProgressScope scope);

/// The id of a GPU without a UUID: "node/label", or the label alone when the node has no name.
std::string gpu_id(std::string_view node, std::string_view label);

/// Null if the frame has no such source.
const SourceStatus* find_source(const Frame& frame, std::string_view name);

/// "GPU_ID/giN", for a slice of any source, so that a log and a recording name it alike.
std::string slice_id(std::string_view gpu, int instance_id);

}  // namespace gpusol
