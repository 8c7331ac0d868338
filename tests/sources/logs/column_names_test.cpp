// Tables and JSON with the names that people choose.

#include "sources/logs/read_log.hpp"

namespace gpusol::log_test {
namespace {

/// Four rows, in which {0} is a Unix time, {1} is 20 to 80, and {2} peaks at 4000. {3} and {4} are those two
/// as a ratio and from MiB in bytes, and {5} counts the rows.
std::string own_rows(std::string_view header, std::string_view row) {
  std::string text = header.empty() ? "" : std::string{header} + '\n';
  for (int at = 0; const int memory : {1000, 2000, 4000, 3000}) {
    const int busy = 20 * ++at;
    text += fmt::format(fmt::runtime(row), 1'772'445'600 + at, busy, memory, busy / 100.0,
                        std::int64_t{memory} << 20U, at) +
            '\n';
  }
  return text;
}

TEST(OwnNames, AreReadByTheirWordsUnitsAndValues) {
  const auto check = [](std::string_view header, std::string_view row) {
    SCOPED_TRACE(header.empty() ? row : header);
    const ReadLog log = read_log(own_rows(header, row));
    ASSERT_EQ(log.busy(), "4 at 50%");
    EXPECT_EQ(log.gpus[0].rollup(&R::memory_used_bytes).max(), 4000 * mebibyte);
    EXPECT_EQ(log.duration_s(), 3);
  };
  check("timestamp,gpu_utilization,memory_used,memory_total", "{0},{1},{2},16000");
  check("epoch,GPU_Usage,vram_used_bytes", "{0},{1},{4}");
  check("time,memory_used,utilization_gpu", "{0},{4},{1}");
  check(",ts,gpu_id,load,memoryUsed,memoryTotal", "9,{0},0,{3},{2}.0,16000.0");
  check("time,cpu,gpu,ram,vram", "{0},9.5,{1},31.5,{2}");
  check("Timestamp,CPU_Usage_%,RAM_Used_MB,GPU_Usage_%,Memory Used (MB)", "{0},5,9000,{1},{2}");
  check(
      "时间戳,系统内存使用(MB),GPU显存使用率(%),GPU Auslastung des Speichers "
      "(%),GPUΦορτίο(%),GPU利用率(%),GPU显存使用(MB)",
      "{0},9000,3,3,3,{1},{2}");
  check("unix_time gpu_util mem_used_mb", "{0} {1} {2}");
  check("timestamp,gpu,gpu_util,memory_usage", "{0},NVIDIA A10,{1}%,{2}MiB / 16000MiB");
  check("step_time,timestamp,train/gpu_util,gpu_util_min,gpu_mem_mb", "0.25,{0},{1},3,{2}");
  check("timestamp,gpu,gfx_usage,mm_usage_list,fb_total,fb_used", "{0},0,{1},[0, 0],16000,{2}");
  check(
      "",
      R"({{"ts": {0}, "loss": NaN, "memory": {{"used_gb": 9.5}}, "cpu": 3, "gpus": [{{"utilization": {1}, "memory_used": {2}}}]}})");
  check("", R"({{"time": {0}, "gpu": {{"util": {1}, "memory": {{"used": {4}}}}}}})");
  check("", "time={0} loss=0.3 gpu_util={1}% gpu_mem={2}/16000MB");
  check("", "time={0} GPU 0: {1}% util, {2} MiB used");
  check("", "time={0} RAM: 9000 MB free, 7000 MB used | GPU load: {1}% | GPU RAM Used: {2}MB");
  check("_timestamp,system.gpu.process.0.gpu,system.gpu.process.0.memoryAllocatedBytes", "{0},{1},{4}");
  check("time GPU GPU_T GFX% PCIE_BW VRAM_USAGE", "{0} 0 50 °C {1} % N/A Mb/s {2}/ 16000 MB");
  check("", "14 Mar 2026 10:00:0{5},123 - INFO - GPU 0: util={1}%, memory used: {2} MiB");
  check("Zeit;GPU-Auslastung (%);GPU-Speicher (MB)", "{0};{1};{2}");
  check("time,CPU1,CPU2,GPU,vram_mb", "{0},7,3,{1}.0,{2}");
  check("", R"({{"logged_at": {0}, "gpu_util": {1}, "gpu_mem_mb": {2}}})");
  check("", "time={0} GPU util {1}% | mem {2}/16000 MiB");
  check("", "time={0}\nGPU ID: 0, Name: NVIDIA A10\nLoad: {1}.0%\nUsed Memory: {2}.00 MB");
  check("", "time={0} GPU 0 util: {1}%, memory: 9000 MiB free, {2} MiB used");
  check("", "==== GPU usage ====\ntime={0}\nGPU active residency: {1}%\nGPU memory: {2} MiB");
}

TEST(OwnNames, TheHostsMemoryDoesNotPassForTheGpus) {
  for (const char* row :
       {"time={0} GPU_util:{1} | train_cpu%:4.0 | mem:88G/125G", "time={0} GPU_util:{1} | mem:88G/1007G"}) {
    const ReadLog log = read_log(own_rows("", row));
    ASSERT_EQ(log.busy(), "4 at 50%") << row;
    EXPECT_EQ(log.gpus[0].values(&R::memory_used_bytes), "- - - -") << row;
  }
}

TEST(OwnNames, HowFullMemoryIsDoesNotPassForBusyTime) {
  const ReadLog log = read_log(
      "GPU RAM Free: 6000MB | Used: 2000MB | Util 25% | Total 8000MB\nGPU RAM Free: 4000MB | Used: 4000MB | "
      "Util 50% | Total 8000MB\n");
  EXPECT_EQ(log.busy(), "2 at -%");
  EXPECT_EQ(log.gpus.at(0).rollup(&R::memory_used_bytes).max(), 4000 * mebibyte);
}

TEST(OwnNames, ThousandsAreKnownFromTheFirstRowOn) {
  for (const char* mark : {".", " "}) {
    const ReadLog log =
        read_log(fmt::format("gpu_util;mem_used_mb;power_w\n20;1{0}000;90,5\n40;3{0}000;91,5\n", mark));
    EXPECT_EQ(log.gpus.at(0).rollup(&R::memory_used_bytes).mean(), 2000 * mebibyte) << mark;
  }
}

TEST(OwnNames, ABareColumnOfSharesDoesNotPassForTheNumbersOfGpus) {
  const ReadLog log = read_log("time,GPU,gpu_temp\n1,35,50\n2,90,51\n3,62,52\n4,97,53\n");
  EXPECT_EQ(log.busy(), "4 at -%");
  EXPECT_THAT(log.note("unclear-columns"), HasSubstr("--map 'GPU=busy_pct'"));
}

TEST(OwnNames, NanosecondsSinceAStartDoNotPassForSeconds) {
  const std::string rows = "8.3,20,20000000\n8.3,40,1020000000\n8.3,60,2020000000\n8.3,80,3020000000\n";
  EXPECT_THAT(read_log("latency,gpu_load,elapsed\n" + rows).note("unclear-columns"),
              HasSubstr("elapsed=time"));
  EXPECT_EQ(read_log("frametime,gpu_load,elapsed\n" + rows).duration_s(), 3);  // MangoHud
}

TEST(OwnNames, ATimeCanHaveACommaBeforeItsFraction) {
  const ReadLog log = read_log(
      "time,gpu_util\n2026-01-25T10:00:00,250000000+00:00,20\n2026-01-25T10:00:01,750000000+00:00,40\n");
  EXPECT_EQ(log.busy(), "2 at 30%");
  EXPECT_EQ(log.duration_s(), 1.5);
}

TEST(JsonLog, CanHaveAnObjectUnderEachGpusNumber) {
  EXPECT_EQ(
      read_log(own_rows("", R"({{"time": {0}, "0": {{"gpu_util": {1}}}, "1": {{"gpu_util": 7}}}})")).busy(),
      "4 at 50%, 4 at 7%");
}

TEST(LongTable, IsReadInEitherOrderOfItsRows) {
  const std::string by_time =
      own_rows("ts,gpu,metric,value,unit",
               "{0},0,util,{1},%\n{0},1,util,7,%\n{0},0,mem_used,{2},MiB\n{0},1,mem_used,9,MiB");
  const std::string by_figure = own_rows("ts,gpu,metric,value,unit", "{0},0,util,{1},%\n{0},1,util,7,%") +
                                own_rows("", "{0},0,mem_used,{2},MiB\n{0},1,mem_used,9,MiB");
  const ReadLog log = read_log(by_time);
  ASSERT_EQ(log.busy(), "4 at 50%, 4 at 7%");
  EXPECT_EQ(log.gpus[0].rollup(&R::memory_used_bytes).max(), 4000 * mebibyte);
  EXPECT_EQ(log.duration_s(), 3);
  EXPECT_EQ(read_log(by_figure).everything(), log.everything());
  EXPECT_THAT(refusal_of(own_rows("ts,metric,value", "{0},loss,{3}")), HasSubstr("(ts, loss)"));
}

TEST(LongTable, OfMlflowHasDecimalMegabytes) {
  const ReadLog log = read_log(
      own_rows("key,value,timestamp,step",
               "system/gpu_0_utilization_percentage,{1},{0}000,0\nsystem/"
               "cpu_utilization_percentage,3,{0}000,0\nsystem/gpu_0_memory_usage_megabytes,{2},{0}001,0"));
  ASSERT_EQ(log.busy(), "4 at 50%");
  EXPECT_EQ(log.gpus[0].rollup(&R::memory_used_bytes).max(), 4e9);
}

TEST(NoHeader, WithoutUnitsIsReadOnlyWhereTheValuesLeaveNoDoubt) {
  const auto rows = [](int first_busy, std::string_view sizes) {
    std::string text;
    for (int second = 0; second < 40; ++second) {
      text += fmt::format("{}, {}, {}, {}, 95.{}1\n", stamp(second), 50 + (second / 4),
                          second < 10 ? first_busy : 90,
                          fmt::format(fmt::runtime(sizes), second < 10 ? 300 : 12'000), second % 10);
    }
    return text;
  };
  const ReadLog log = read_log(rows(2, "{}, 16000"));
  ASSERT_EQ(log.busy(), "40 at 68%");
  EXPECT_EQ(log.gpus[0].rollup(&R::memory_used_bytes).max(), 12'000 * mebibyte);
  EXPECT_THAT(refusal_of(rows(80, "{}, 16000")), HasSubstr("--columns"));
  // Without a total beside it, a size could be a clock.
  const ReadLog without_total = read_log(rows(2, "{}"));
  EXPECT_EQ(without_total.busy(), "40 at 68%");
  EXPECT_TRUE(without_total.gpus[0].rollup(&R::memory_used_bytes).empty());
}

TEST(OwnNames, TheNoteSaysHowEachColumnWasTaken) {
  const ReadLog log = read_log(own_rows("ts,gpu_load,gpu_mem_mb,loss", "{0},{3},{2},0.5"));
  EXPECT_THAT(
      log.note("guessed-columns"),
      HasSubstr("'ts' as the time, 'gpu_load' as busy_pct (ratio), 'gpu_mem_mb' as memory.used_bytes (MiB)"));
  EXPECT_THAT(log.note("unread-columns"), HasSubstr("loss"));
}

TEST(OwnNames, WhatIsUnclearIsLeftOutWithTheMapThatSettlesIt) {
  const auto check = [](std::string_view name, std::string_view cell, std::string_view map) {
    SCOPED_TRACE(name);
    const std::string text =
        own_rows(fmt::format("time,cpu_pct,gpu_util,{}", name), fmt::format("{{0}},5,{{1}},{}", cell));
    const ReadLog log = read_log(text);
    EXPECT_EQ(log.gpus.at(0).values(&R::memory_used_bytes), "- - - -");
    EXPECT_THAT(log.note("unclear-columns"), HasSubstr(fmt::format("--map '{}'", map)));
    EXPECT_NE(read_log(text, mapped({map})).everything(), log.everything());
  };
  check("mem_used_mb", "{2}", "mem_used_mb=memory.used_bytes:MiB");  // It may be the host's.
  check("mem_used", "{1}G", "mem_used=memory.used_bytes:GiB");
  check("gpu_memory", "{1}", "gpu_memory=memory.used_bytes:GiB");  // It may be in percent.
  check("gpu_mem_util_pct", "{1}", "gpu_mem_util_pct=memory_busy_pct");
  check("gpu_power_w", "6{1}0", "gpu_power_w=power_w:mW");
}

TEST(OwnNames, HowFullMemoryIsDoesNotPassForItsBusyTime) {
  const std::string header = "time,gpu_util,mem_util,mem_used_mb,mem_total_mb";
  EXPECT_EQ(read_log(own_rows(header, "{0},{1},25,4000,16000")).gpus.at(0).values(&R::memory_busy_pct),
            "- - - -");
  EXPECT_EQ(read_log(own_rows(header, "{0},{1},7,4000,16000")).gpus.at(0).values(&R::memory_busy_pct),
            "7 7 7 7");
}

TEST(OwnNames, AUnitThatLaterValuesContradictIsAnError) {
  std::string text = "gpu_util\n";
  for (int row = 0; row < 21'000; ++row) text += row < 20'400 ? "0\n" : "0.9\n";
  EXPECT_THAT(refusal_of(text), HasSubstr("--map 'gpu_util=busy_pct'"));
}

TEST(OwnNames, CountersInPercentUnderDcgmsNamesAreNoticed) {
  const ReadLog log =
      read_log(own_rows("time,DCGM_FI_PROF_PIPE_TENSOR_ACTIVE,DCGM_FI_PROF_DRAM_ACTIVE", "{0},{1},0.8"));
  EXPECT_EQ(log.gpus.at(0).values(&R::tensor_pct), "20 40 60 80");
  EXPECT_EQ(log.gpus.at(0).values(&R::dram_pct), "0.8 0.8 0.8 0.8");
  EXPECT_THAT(refusal_of(own_rows("", R"(DCGM_FI_PROF_SM_ACTIVE{{gpu="0"}} {1})")),
              HasSubstr("seem to be in percent"));
}

TEST(OwnNames, ARowOfTotalsIsNoSample) {
  EXPECT_EQ(read_log(own_rows("step,gpu_load", "7,{3}") + "Total,2.0\n").busy(), "4 at 50%");
}

TEST(OwnNames, RowNumbersAreNoGpus) {
  std::string text = "index,time,gpu_util\n";
  for (int row = 0; row < 20; ++row) text += fmt::format("{0},{0},50\n", row);
  EXPECT_EQ(read_log(text).busy(), "20 at 50%");
}

TEST(OwnNames, OnlyTheFirstGpusLineNeedsATime) {
  EXPECT_EQ(read_log(own_rows("timestamp,gpu_util,mem_used_mib", "{0},{1}, {2}\n10, 3")).busy(),
            "4 at 50%, 4 at 10%");
}

TEST(OwnNames, PodsJobsAndUsersAreKept) {
  const ReadLog log = read_log(own_rows("time,user,job_id,node,gpu,gpu_util", "{0},ann,123,n1,0,{1}"));
  const Workload& job = log.frames.at(0).workloads.at(0);
  EXPECT_EQ(fmt::format("{} {} {}", job.id, job.user, job.gpus), R"(slurm/123 ann ["n1/0"])");
  const ReadLog pods = read_log(own_rows("time,namespace,pod,gpu_util", "{0},ml,a,{1}\n{0},ml,b,10"));
  EXPECT_EQ(pods.busy(), "4 at 50%, 4 at 10%");
  EXPECT_EQ(pods.frames.at(0).workloads.at(0).id, "pod/ml/a");
}

TEST(ColumnsForEachGpu, GiveARowForEach) {
  const auto check = [](std::string_view header, std::string_view row) {
    SCOPED_TRACE(header.empty() ? row : header);
    EXPECT_EQ(read_log(own_rows(header, row)).busy(), "4 at 50%, 4 at 10%");
  };
  check("time,gpu0_util,gpu1_util,avg_gpu_util", "{0},{1},10,30");
  check("time,gpu_util_0,gpu_util_1", "{0},{1},10");
  check(
      R"("Time","DCGM_FI_DEV_GPU_UTIL{Hostname=""n1"", gpu=""0""}","DCGM_FI_DEV_GPU_UTIL{Hostname=""n2"", gpu=""0""}")",
      "{0},{1},10");
  check("_timestamp,a - system/gpu.0.gpu,a - system/gpu.0.gpu__MAX,b - system/gpu.0.gpu", "{0},{1},99,10");
  check(
      "r/timestamp,r/gpu:0/gpu_utilization (%)/max,r/gpu:0/gpu_utilization (%)/mean,r/gpu:1/gpu_utilization "
      "(%)/mean",
      "{0},99,{1},10");
  check("Time,GPU Temperature [C],GPU Core Load [%],GPU Temperature [C],GPU Utilization [%]",
        "{0},60,{1},40,10");
  check("", R"x({{"card0": {{"GPU use (%)": "{1}"}}, "card1": {{"GPU use (%)": "10"}}}})x");
  check("", R"({{"time": {0}, "gpu_util": [{1}, 10]}})");
}

TEST(ColumnsForEachGpu, WithoutTheFiguresNameNeedAMap) {
  const std::string text = own_rows("Time,GPU 0,GPU 1", "{0},{1}%,10%");
  EXPECT_THAT(refusal_of(text), HasSubstr("--map 'GPU 0=busy_pct' --map 'GPU 1=busy_pct'"));
  EXPECT_EQ(read_log(text, mapped({"GPU 0=busy_pct", "GPU 1=busy_pct"})).busy(), "4 at 50%, 4 at 10%");
  EXPECT_EQ(read_log(text, mapped({"GPU *=busy_pct"})).busy(), "4 at 50%, 4 at 10%");
  EXPECT_EQ(
      read_log(own_rows("Time,left,right", "{0},{1},10"), mapped({"left=busy_pct", "right=busy_pct"})).busy(),
      "4 at 50%, 4 at 10%");
}

TEST(JsonLog, CanBeOneDocument) {
  for (
      const char* text :
      {R"({"avg_gpu_util": 7, "samples": [{"t": 0, "gpu_util": 20}, {"t": 1, "gpu_util": 40}, {"t": 2, "gpu_util": 90}]})",
       R"({"timestamps": [1772445600, 1772445601, 1772445602], "gpu_util": [20, 40, 90]})",
       "[\n{\"t\": 0, \"gpu_util\": 20},\n{\"t\": 1, \"gpu_util\": 40},\n{\"t\": 2, \"gpu_util\": 90}\n]"}) {
    const ReadLog log = read_log(text);
    EXPECT_EQ(log.busy(), "3 at 50%") << text;
    EXPECT_EQ(log.duration_s(), 2) << text;
  }
}

TEST(NoHeader, UsedAndFreeMemoryAreToldApartOrAskedAbout) {
  const auto rows = [](bool follows_work) {
    std::string text;
    for (int second = 0; second < 40; ++second) {
      const int used = second < 10 ? 300 : 12'000;
      text += fmt::format("{}, {} %, {} MiB, {} MiB, 16000 MiB\n", stamp(second),
                          follows_work && second < 10 ? 0 : 90, 16'000 - used, used);
    }
    return text;
  };
  EXPECT_EQ(read_log(rows(true)).gpus.at(0).rollup(&R::memory_used_bytes).max(), 12'000 * mebibyte);
  EXPECT_THAT(refusal_of(rows(false)),
              HasSubstr("--columns timestamp,utilization.gpu,memory.free,memory.used,memory.total"));
}

}  // namespace
}  // namespace gpusol::log_test
