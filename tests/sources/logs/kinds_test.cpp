// Each kind of log is known by its content, and read in its own units.

#include "model/throttle.hpp"
#include "sources/logs/read_log.hpp"

namespace gpusol::log_test {
namespace {

TEST(SmiCsv, GivesAFrameForEachRoundAndNoCounters) {
  const ReadLog log = read_log(clean_log());
  EXPECT_EQ(log.frames.size(), 20U);
  EXPECT_EQ(log.start(), "2026-01-25T10:00:00.000Z");
  EXPECT_EQ(log.duration_s(), 19);
  EXPECT_EQ(log.busy(), "20 at 47.5%, 20 at 100%");
  EXPECT_EQ(log.left_out(), "");
  const Gpu& gpu = log.frames.at(3).gpus.at(1);
  EXPECT_EQ(gpu.index.value_or(-1), 1);
  EXPECT_EQ(gpu.name, "NVIDIA A100");
  EXPECT_EQ(gpu.interval.count(), 1);
  EXPECT_EQ(gpu.readings.memory_used_bytes, 1100 * mebibyte);
  EXPECT_EQ(gpu.readings.power_w, 200.5);
  EXPECT_EQ(gpu.readings.compute_sol_pct, Missing::NotInSource);
}

TEST(SmiCsv, WithoutAHeaderGoesByItsUnitsOrTheGivenColumns) {
  const std::string rows = clean_log().substr(smi_header.size());
  LogOptions options{
      .columns = {"timestamp", "index", "name", "utilization.gpu", "memory.used", "power.draw"}};
  EXPECT_EQ(read_log(rows).everything(), read_log(clean_log()).everything());
  EXPECT_THAT(
      read_log(replaced(replaced(replaced(rows, " %", ""), " MiB", ""), " W", "")).note("guessed-columns"),
      HasSubstr("--columns timestamp,index,name,utilization.gpu,-,power.draw (each - stands for a column "
                "that was left out"));
  EXPECT_EQ(read_log(rows, options).everything(), read_log(clean_log()).everything());
  EXPECT_THAT(refusal_of(rows, {.columns = {"index", "memory.used"}}),
              HasSubstr("names 2 columns, but its rows have 6"));
  std::swap(options.columns[3], options.columns[4]);
  EXPECT_THAT(refusal_of(rows, options), HasSubstr("Check their order"));
}

TEST(SmiCsv, WithoutTimesIsTakenAtTheIntervalAndSaysSo) {
  const ReadLog log = read_log("index, utilization.gpu [%]\n0, 10\n0, 20\n0, 60\n",
                               {.interval = Seconds{5}, .interval_given = true});
  EXPECT_EQ(name_of(log.frames.at(0).clock), "assumed");
  EXPECT_EQ(log.gpus.at(0).intervals(), "5 5 5");
  EXPECT_EQ(log.duration_s(), 10);
  EXPECT_THAT(log.note("assumed-interval"), HasSubstr("5 s apart"));
  EXPECT_FALSE(log.notices.lacks_times);
  EXPECT_TRUE(read_log("index, utilization.gpu [%]\n0, 10\n0, 20\n").notices.lacks_times);
}

TEST(SmiCsv, ThrottleColumnsAddUpWithoutTheIdleState) {
  const ReadLog log = read_log(
      "index, clocks_throttle_reasons.active, clocks_event_reasons.hw_thermal_slowdown\n"
      "0, 0x0000000000000004, Not Active\n0, 0x1, Not Active\n0, 0x4, Active\n0, 0x0, Not Active\n");
  EXPECT_EQ(log.gpus.at(0).values(&R::throttle), "4 0 68 0");
  EXPECT_EQ(throttle_words(log.frames.at(2).gpus.at(0).readings.throttle), "power-cap, hardware-thermal");
}

std::string smi_table(std::string_view date, int busy) {
  return fmt::format(R"({}
+-----------------------------------------------------------------------------+
| NVIDIA-SMI 470.82.01    Driver Version: 470.82.01    CUDA Version: 11.4     |
|-------------------------------+----------------------+----------------------+
| GPU  Name        Persistence-M| Bus-Id        Disp.A | Volatile Uncorr. ECC |
| Fan  Temp  Perf  Pwr:Usage/Cap|         Memory-Usage | GPU-Util  Compute M. |
|===============================+======================+======================|
|   0  Tesla T4            On   | 00000000:00:04.0 Off |                    0 |
| N/A   44C    P0    58W /  70W |   9000MiB / 15109MiB |    {:>3}%      Default |
+-------------------------------+----------------------+----------------------+
|   1  A100-SXM4-40GB      On   | 00000000:00:05.0 Off |                   On |
|100%   30C    P0    N/A /  N/A |     20MiB / 40536MiB |     N/A      Default |
|                               |                      |              Enabled |
+-----------------------------------------------------------------------------+
| MIG devices:                                                                |
|  1    3   0   0  |     11MiB / 20096MiB | 42      0 |  3   0    2    0    0 |
|                  |      0MiB / 32767MiB |           |                       |
+-----------------------------------------------------------------------------+
| Processes:                                                                  |
|    0   N/A  N/A     13598      C   a | b | c | d                    8997MiB |
+-----------------------------------------------------------------------------+
)",
                     date, busy);
}

TEST(SmiTable, IsReadInALoopWithItsMigSlices) {
  const ReadLog log =
      read_log(smi_table("Mon Jan  5 10:00:00 2026", 20) + smi_table("Mon Jan  5 10:01:00 2026", 100));
  ASSERT_EQ(log.busy(), "2 at 60%, 2 at -%");
  EXPECT_EQ(log.duration_s(), 60);
  const LoggedGpu& t4 = log.gpus[0];
  EXPECT_EQ(t4.first().name, "Tesla T4");
  EXPECT_EQ(t4.values(&R::power_w), "58 58");
  EXPECT_EQ(t4.values(&R::power_limit_w), "70 70");
  EXPECT_EQ(t4.rollup(&R::memory_used_bytes).mean(), 9000 * mebibyte);
  const LoggedGpu& a100 = log.gpus[1];
  EXPECT_EQ(a100.values(&R::power_w), "- -");
  EXPECT_EQ(a100.values(&R::fan_pct), "100 100");
  for (const Gpu& sample : a100.samples) {
    ASSERT_EQ(sample.slices.size(), 1U);
    EXPECT_EQ(sample.slices[0].instance_id, 3);
    EXPECT_EQ(sample.slices[0].readings.memory_used_bytes, 11 * mebibyte);
  }
}

TEST(SmiDmon, IsReadWithDates) {
  const std::string header = "#Date Time gpu pwr sm mem fb\n#YYYYMMDD HH:MM:SS Idx W % % MB\n";
  const ReadLog log =
      read_log(header + "20260105 23:59:59 0 100 90 30 512\n" + header + "20260106 00:00:01 0 - 70 10 512\n");
  ASSERT_EQ(log.busy(), "2 at 80%");
  EXPECT_EQ(log.start(), "2026-01-05T23:59:59.000Z");
  EXPECT_EQ(log.duration_s(), 2);
  EXPECT_EQ(log.gpus[0].values(&R::memory_busy_pct), "30 10");
  EXPECT_EQ(log.gpus[0].values(&R::memory_sol_pct), "- -");
  EXPECT_EQ(log.gpus[0].rollup(&R::memory_used_bytes).mean(), 512 * mebibyte);
  EXPECT_EQ(log.left_out(), "1 repeated-header from line 4, 1 not-available from line 6");
}

TEST(SmiDmon, WithoutDatesGoesOnPastMidnight) {
  const ReadLog log = read_log("#Time gpu pwr sm mem fb\n23:59:59 0 100 90 30 512\n00:00:01 0 - 70 10 512\n");
  EXPECT_EQ(log.duration_s(), 2);
  EXPECT_EQ(name_of(log.frames.at(0).clock), "relative");
}

TEST(DcgmiDmon, GivesSolByNamesOrIdsWithAnyPrefixOfTime) {
  for (const char* header : {"#Entity GRACT SMACT TENSO DRAMA", "# Entity 1001 1002 1004 1005"}) {
    for (const std::string prefix : {"", "2026-01-05 10:00:0@ ", "176760720@ "}) {
      std::string text;
      int second = 0;
      for (const char* line :
           {header, "ID", "GPU 1 0.900 0.600 0.250 0.400", "GPU 1 0.900 0.600 0.350 N/A"}) {
        text += replaced(prefix, "@", std::to_string(second)) + line + '\n';
        second += 2;
      }
      SCOPED_TRACE(text);
      const ReadLog log = read_log(text);
      ASSERT_EQ(log.busy(), "2 at 90%");
      const LoggedGpu& gpu = log.gpus[0];
      EXPECT_EQ(gpu.values(&R::sm_active_pct), "60 60");
      EXPECT_EQ(gpu.values(&R::compute_sol_pct), "25 35");
      EXPECT_EQ(gpu.values(&R::memory_sol_pct), "40 -");
      EXPECT_EQ(gpu.values(&R::fp32_pct), "- -");  // So Compute SOL is a lower bound.
      EXPECT_EQ(gpu.values(&R::sm_clock_mhz), "- -");
      EXPECT_EQ(gpu.first().index.value_or(-1), 1);
      EXPECT_EQ(name_of(gpu.first().sol_source), "dcgm");
      EXPECT_EQ(gpu.intervals(), prefix.empty() ? "1 1" : "2 2");
      EXPECT_EQ(log.duration_s(), prefix.empty() ? 1 : 2);
    }
  }
}

/// The id, name and GPUs of each workload.
std::string workloads_in(const Frame& frame) {
  std::string text;
  for (const Workload& workload : frame.workloads)
    text += fmt::format("{} ({}) on {}; ", workload.id, workload.name, fmt::join(workload.gpus, ", "));
  return text;
}

TEST(DcgmScrapes, AreReadInALoopWithASharedGpu) {
  const auto scrape = [](const std::string& date, std::string_view busy, std::string_view link) {
    return date + "\n# TYPE x counter\n" +
           dcgm_series("DEV_GPU_UTIL", busy, 0, R"(,pod="a",namespace="ml")") +
           dcgm_series("DEV_GPU_UTIL", busy, 0, R"(,pod="b\"}",namespace="ml")") +
           dcgm_series("DEV_NVLINK_BANDWIDTH_TOTAL", link);
  };
  const ReadLog log = read_log(scrape("Mon Jan  5 10:00:00 UTC 2026", "70", "57") +
                               scrape("Mon Jan  5 10:00:30 UTC 2026", "30", "21"));
  ASSERT_EQ(log.busy(), "2 at 50%");
  EXPECT_EQ(log.gpus[0].first().id, "GPU-0");
  EXPECT_EQ(log.gpus[0].node, "n1");
  EXPECT_EQ(log.gpus[0].rollup(&R::nvlink_total_bytes_per_s).mean(), 39 * 1024e3);
  EXPECT_EQ(workloads_in(log.frames[1]), "pod/ml/a (a) on GPU-0; pod/ml/b\"} (b\"}) on GPU-0; ");
}

TEST(DcgmScrapes, WithoutDatesAreToldApartInOneFileOrSeveral) {
  std::vector<LogText> files;
  std::string joined;
  for (const std::string busy : {"10", "20", "60"}) {
    files.push_back(
        {busy + ".prom", dcgm_series("DEV_GPU_UTIL", busy) + dcgm_series("DEV_GPU_UTIL", "0", 1)});
    joined += files.back().content;
  }
  for (const ReadLog& log : {read_log(joined), read_logs(files)}) {
    EXPECT_EQ(log.busy(), "3 at 30%, 3 at 0%");
    EXPECT_EQ(log.duration_s(), 2);
  }
}

TEST(DcgmScrapes, BlankMarkersAreMissing) {
  // The second to fourth are 0x7ffffff0, 0x7ffffff2 and 0x7ffffffffffffff0.
  for (const char* blank :
       {"140737488355328", "2147483632", "2147483634", "9223372036854775792", "9.223372036854776e+18"}) {
    SCOPED_TRACE(blank);
    std::string text = dcgm_series("DEV_GPU_TEMP", "40");
    for (const char* name : {"DEV_GPU_UTIL", "DEV_TOTAL_ENERGY_CONSUMPTION", "DEV_CLOCKS_EVENT_REASONS"})
      text += dcgm_series(name, blank);
    const ReadLog log = read_log(text);
    const GpuReadings& readings = log.gpus.at(0).first().readings;
    for (const auto& metric : gpu_metrics)
      EXPECT_EQ(text_of(readings.*metric.field), metric.key == "temperature_c" ? "40" : "-") << metric.key;
    EXPECT_EQ(text_of(readings.throttle), "-");
    EXPECT_EQ(log.left_out(), "3 blank-marker from line 2");
  }
}

TEST(DcgmScrapes, TheRatioThatChangedItsUnitIsNeverGuessed) {
  const auto busy = [](const std::string& before, std::string_view value) {
    return read_log(before + dcgm_series("DEV_GPU_UTIL_RATIO", value)).gpus.at(0).values(&R::busy_pct);
  };
  EXPECT_EQ(busy("", "85"), "85");
  EXPECT_EQ(busy("", "0.85"), "85");
  EXPECT_EQ(busy(dcgm_series("DEV_SM_CLOCK_HERTZ", "1980000000.0"), "1"), "100");
  EXPECT_EQ(busy(dcgm_series("DEV_GPU_TEMP", "40"), "1"), "-");
}

TEST(DcgmScrapes, MigSlicesHaveTheirOwnFiguresAndTheCardHasTheRest) {
  const auto slice = [](int instance, std::string_view active) {
    const std::string labels = fmt::format(R"(,GPU_I_ID="{}",GPU_I_PROFILE="1g.5gb")", instance);
    return dcgm_series("PROF_GR_ENGINE_ACTIVE", active, 0, labels) +
           dcgm_series("DEV_POWER_USAGE", "110", 0, labels);
  };
  const ReadLog log = read_log(slice(7, "0.4") + slice(8, "0"));
  ASSERT_EQ(log.busy(), "1 at -%");
  EXPECT_EQ(log.gpus[0].values(&R::power_w), "110");
  std::string slices;
  for (const Slice& each : log.gpus[0].first().slices)
    slices += fmt::format("{} {} {}%; ", each.id, each.name, text_of(each.readings.busy_pct));
  EXPECT_EQ(slices, "GPU-0/gi7 1g.5gb 40%; GPU-0/gi8 1g.5gb 0%; ");
}

TEST(PrometheusReply, KeepsNodesApartWithOrWithoutItsEnvelope) {
  const std::string results = R"([
    {"metric": {"__name__": "DCGM_FI_DEV_GPU_UTIL", "gpu": "0", "Hostname": "a", "pod": "dcgm-exporter-x",
                "exported_pod": "train", "exported_namespace": "ml"},
     "values": [[1767607200, "100"], [1767607230, "50"], [1767607260, "NaN"]]},
    {"metric": {"__name__": "DCGM_FI_DEV_GPU_UTIL", "gpu": "0", "Hostname": "b", "pod": "dcgm-exporter-x"},
     "values": [[1767607200, "10"], [1767607230, "10"], [1767607260, "10"]]},
    {"metric": {"__name__": "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", "gpu": "0", "Hostname": "a", "pod": "dcgm-exporter-x"},
     "values": [[1767607200, "0.2"], [1767607230, "0.3"], [1767607260, "0.4"]]}])";
  for (const std::string& text : {results, R"({"status": "success", "data": {"result": )" + results + "}}"}) {
    SCOPED_TRACE(text.substr(0, 20));
    const ReadLog log = read_log(text);
    ASSERT_EQ(log.busy(), "3 at 75%, 3 at 10%");
    EXPECT_EQ(log.gpus[0].first().id + ' ' + log.gpus[1].first().id, "a/0 b/0");
    EXPECT_EQ(log.gpus[0].values(&R::compute_sol_pct), "20 30 40");
    EXPECT_EQ(log.gpus[1].values(&R::compute_sol_pct), "- - -");
    EXPECT_EQ(log.frames[0].node + ": " + workloads_in(log.frames[0]), "a: pod/ml/train (train) on a/0; ");
    for (const Frame& frame : log.frames) EXPECT_EQ(frame.node == "b" ? workloads_in(frame) : "", "");
  }
}

/// All the rows of one card come before those of the next.
std::string own_table() {
  std::string text = "ts,card,tensor,used,note\n";
  for (int card = 0; card < 2; ++card) {
    for (int second = 0; second < 4; ++second)
      text += fmt::format("{},{},0.{}5,2048,x\n", 1'767'607'200 + second, card, card + 2);
  }
  return text;
}

TEST(MappedTable, IsReadInTheUnitsOfTheMap) {
  const ReadLog log = read_log(own_table(), mapped({"ts=time", "card=gpu", "used=memory.used_bytes:MiB",
                                                    "Tensor=counters.tensor_pct:ratio"}));
  ASSERT_EQ(log.gpus.size(), 2U);
  for (int card = 0; card < 2; ++card) {
    const LoggedGpu& gpu = log.gpus[card];
    EXPECT_EQ(gpu.first().index.value_or(-1), card);
    EXPECT_EQ(gpu.values(&R::compute_sol_pct), card == 0 ? "25 25 25 25" : "35 35 35 35");
    EXPECT_EQ(gpu.rollup(&R::memory_used_bytes).mean(), 2048 * mebibyte);
  }
  EXPECT_EQ(log.duration_s(), 3);
  EXPECT_EQ(log.left_out(), "");
  EXPECT_THAT(log.note("unread-columns"), HasSubstr("note"));
}

TEST(MappedTable, BitsAreNotBytesAndAnUnknownUnitIsNotGuessed) {
  const ReadLog log =
      read_log("time,gpu,rx (Gb/s),used (pages)\n0,0,80,40000\n1,0,80,40000\n",
               mapped({"time=time:s", "gpu=gpu", "rx=pcie.rx_bytes_per_s", "used=memory.used_bytes"}));
  EXPECT_EQ(log.gpus.at(0).values(&R::pcie_rx_bytes_per_s), "1e+10 1e+10");
  EXPECT_EQ(log.gpus.at(0).values(&R::memory_used_bytes), "- -");
  EXPECT_THAT(log.note("unread-unit"), HasSubstr("used (pages)"));
}

TEST(MappedTable, ARatioMappedAsAPercentageIsPointedOut) {
  const ReadLog log =
      read_log(own_table(),
               mapped({"ts=time", "card=gpu", "used=memory.used_bytes:MiB", "tensor=counters.tensor_pct"}));
  EXPECT_THAT(log.note("unscaled-ratio-tensor"), HasSubstr(":ratio"));
}

TEST(MappedTable, AWrongMapIsExplained) {
  EXPECT_THAT(parse_mapping("tensor").error_or(""), HasSubstr("COLUMN=FIELD"));
  EXPECT_THAT(parse_mapping("tensor=tensor").error_or(""), HasSubstr("counters.tensor_pct"));
  EXPECT_THAT(parse_mapping("tensor=busy_pct:MiB").error_or(""), HasSubstr("no unit of busy_pct"));
  EXPECT_THAT(refusal_of(own_table(), mapped({"tenser=busy_pct"})), HasSubstr("no column 'tenser'"));
}

}  // namespace
}  // namespace gpusol::log_test
