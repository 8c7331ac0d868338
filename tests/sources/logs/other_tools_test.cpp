// The monitors besides nvidia-smi's CSV and DCGM, and what launchers put around them.

#include "sources/logs/read_log.hpp"

namespace gpusol::log_test {
namespace {

/// For each GPU's last sample: its id, busy time, MiB in use, watts and temperature.
std::string last_figures(const std::string& text) {
  std::vector<std::string> parts;
  for (const LoggedGpu& gpu : read_log(text).gpus) {
    const GpuReadings& r = gpu.samples.back().readings;
    parts.push_back(fmt::format("{} {} {} {} {}", gpu.first().id, text_of(r.busy_pct),
                                text_of(r.memory_used_bytes.times(1 / mebibyte)), text_of(r.power_w),
                                text_of(r.temperature_c)));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

TEST(OtherTools, GpustatIsReadWithItsOptionsAndColours) {
  EXPECT_EQ(last_figures("box1  Mon Mar  2 10:00:00 2026  550.90.07\n"
                         "[0] NVIDIA A10 | 50°C,  30 %,  20 % (E:   0 %  D:   0 %),   90 / 150 W |  1000 / "
                         "23028 MB | ann(900M)\n"
                         "\x1b[36m[1]\x1b[m NVIDIA A10 |\x1b[31m 31'C\x1b[m,   7 % |     3 / 23028 MB |\n"),
            "box1/0 20 1000 90 50; box1/1 7 3 - 31");
}

TEST(OtherTools, TegrastatsGivesPowerOnlyFromTheGpusOwnRail) {
  EXPECT_EQ(last_figures("RAM 1234/3964MB (lfb 12x4MB) CPU [10%@1479,off] GR3D_FREQ 99%@921 CPU@47C "
                         "GPU@46.5C POM_5V_IN 2799/3164 POM_5V_GPU 393/679\n"),
            "0 99 1234 0.393 46.5");
  const std::string orin =
      "03-04-2026 10:00:00 RAM 3308/7607MB (lfb 32x4MB) GR3D_FREQ 12%@[918,918] gpu@62C VDD_CPU_GPU_CV "
      "4959mW/3943mW\n";
  EXPECT_EQ(last_figures(orin), "0 12 3308 - 62");
  EXPECT_EQ(read_log(orin).start(), "2026-03-04T10:00:00.000Z");
}

TEST(OtherTools, RocmSmiIsReadAsATableAsTextAndAsCsv) {
  EXPECT_EQ(
      last_figures(
          "Device  Node  IDs  Temp  Power  Partitions  SCLK  MCLK  Fan  Perf  PwrCap  VRAM%  GPU%\n"
          "0  2  0x74a1,  47056  71.0°C  682.0W  NPS1, SPX, 0  1653Mhz  1300Mhz  0%  auto  750.0W  80%  97%\n"
          "1  32.0c  31.25W  600Mhz  2000Mhz  29.8%  auto  165.0W  2%  4%\n"),
      "0 97 - 682 71; 1 4 - 31.25 32");
  EXPECT_EQ(last_figures("GPU[0]\t\t: GPU use (%): 97\nGPU[1]\t\t: GPU use (%): 4\nGPU[0]\t\t: VRAM Total "
                         "Used Memory (B): 1048576\n"),
            "0 97 1 - -; 1 4 - - -");
  EXPECT_EQ(last_figures(
                "device,Temperature (Sensor junction) (C),Temperature (Sensor edge) (C),Average Graphics "
                "Package Power (W),"
                "GPU use (%),GFX Activity,VRAM Total Used Memory (B)\ncard1,61.0,45.0,212.0,82,93,2097152\n"),
            "1 82 2 212 45");
}

TEST(OtherTools, AmdSmiIsReadAsATableAsTextAndAsJson) {
  EXPECT_EQ(last_figures("GPU  POWER  GPU_TEMP  MEM_TEMP  GFX_UTIL  GFX_CLOCK  VRAM_USED  VRAM_TOTAL\n"
                         "  0  171 W     32 °C     33 °C      83 %    114 MHz     283 MB   196300 MB\n"),
            "0 83 283 171 32");
  EXPECT_EQ(
      last_figures(
          "GPU: 2\n    USAGE:\n        GFX_ACTIVITY: 83 %\n    MEM_USAGE:\n        USED_VRAM: 283 MB\n"),
      "2 83 283 - -");
  EXPECT_EQ(
      last_figures(
          R"({"gpu_data": [{"gpu": 2, "usage": {"gfx_activity": {"value": 83, "unit": "%"}, "vcn_activity": [0, 0]},)"
          R"("mem_usage": {"used_vram": {"value": 283, "unit": "MB"}, "used_gtt": {"value": 9, "unit": "MB"}}}]})"),
      "2 83 283 - -");
}

TEST(OtherTools, NvtopsSnapshotHasAGpuForEachEntry) {
  const std::string gpu =
      R"({"device_name": "NVIDIA A10", "temp": "50C", "power_draw": "90W", "gpu_util": "50%", "mem_used": "4194304000", "processes": [{"pid": "1"}]})";
  EXPECT_EQ(last_figures("[\n" + gpu + ",\n" + gpu + "\n]"), "0 50 4000 90 50; 1 50 4000 90 50");
}

TEST(OtherTools, GpuzAndHwinfoAreReadWithoutTheHostsSensors) {
  EXPECT_EQ(last_figures(
                "  Date , GPU Temperature [\xb0"
                "C] , Memory Used [MB] , GPU Load [%] , Memory Controller Load [%] , Board Power Draw [W] ,"
                " GPU Chip Power Draw [W] , CPU Temperature [\xb0"
                "C] , System Memory Used [MB] ,\r\n"
                "2026-03-02 10:00:00 , 55.0 , 1000 , 20 , 7 , 120.0 , 90.0 , 70.0 , 9000 ,\r\n"),
            "0 20 1000 120 55");
  const std::string hwinfo =
      "Date,Time,\"Total CPU Usage [%]\",\"CPU Package Power [W]\",\"GPU Core Load [%]\",\"GPU Memory "
      "Allocated [MB]\",\n"
      "4.3.2026,10:5:7.100,12.0,30.0,20.0,1000,\n";
  EXPECT_EQ(last_figures(hwinfo), "0 20 1000 - -");
  EXPECT_EQ(read_log(hwinfo).start(), "2026-03-04T10:05:07.100Z");
}

TEST(OtherTools, AfterburnerIsReadWithItsUnitsAndItsOrderOfDays) {
  const auto log_with = [](std::string_view power_unit) {
    return read_log(fmt::format(
        "00, 04-03-2026 10:00:00, Hardware monitoring log v1.6\n01, 04-03-2026 10:00:00, Some GPU\n"
        "02, 04-03-2026 10:00:00, GPU usage ,FB usage ,Memory usage ,Power ,CPU usage ,RAM usage\n"
        "03, 04-03-2026 10:00:00, 1 ,% ,0.000 ,100.000\n03, 04-03-2026 10:00:00, 2 ,MB ,0.000 ,8192.000\n"
        "03, 04-03-2026 10:00:00, 3 ,{} ,0.000 ,150.000\n"
        "80, 04-03-2026 10:00:01, 20.000 ,5.000 ,1000.000 ,60.000 ,9.000 ,12000.000\n"
        "80, 04-03-2026 10:00:02, 80.000 ,9.000 ,4000.000 ,90.000 ,9.000 ,12000.000\n",
        power_unit));
  };
  const ReadLog log = log_with("W");
  ASSERT_EQ(log.busy(), "2 at 50%");
  EXPECT_EQ(log.start(), "2026-03-04T10:00:01.000Z");
  EXPECT_EQ(log.gpus[0].rollup(&R::memory_used_bytes).max(), 4000 * mebibyte);
  EXPECT_EQ(log.gpus[0].values(&R::power_w), "60 90");
  EXPECT_EQ(log_with("%").gpus.at(0).values(&R::power_w), "- -");
}

TEST(OtherTools, TheScreenOfWatchIsRefusedAsSuch) {
  EXPECT_THAT(refusal_of("\x1b[?1049h\x1b[H\x1b[2JEvery 2.0s: nvidia-smi\x1b[3;1H| NVIDIA-SMI 550.90\r"),
              HasSubstr("`watch`"));
}

TEST(ProcessLists, AreSummedForEachGpu) {
  std::string pmon = "# gpu pid type sm mem command\n# Idx # C/G % % name\n";
  for (const char* busy : {"20", "70", "-"})
    pmon += fmt::format("0 11 C {0} 1 python train\n0 12 C {0} 1 python\n1 - - - - -\n", busy);
  EXPECT_EQ(read_log(pmon).gpus.at(0).values(&R::busy_pct), "40 100 0");
  EXPECT_EQ(read_log(pmon).gpus.at(1).values(&R::busy_pct), "0 0 0");
  EXPECT_EQ(last_figures("timestamp, pid, gpu_uuid, used_gpu_memory [MiB]\n" + stamp(0) +
                         ", 11, GPU-a, 900 MiB\n" + stamp(0) + ", 12, GPU-a, 100 MiB\n"),
            "GPU-a - 1000 - -");
}

TEST(ProcessLists, DoNotMixWithATableOfTheirGpus) {
  const std::string round =
      "index, utilization.gpu [%], memory.used [MiB]\n0, 50 %, 4000 MiB\npid, used_gpu_memory [MiB]\n11, 77 "
      "MiB\n";
  EXPECT_EQ(read_log(round + round).busy(), "2 at 50%");
}

TEST(SmiQuery, TellsTheGpusOwnFiguresFromThoseOfItsParts) {
  const ReadLog log = read_log(R"(==============NVSMI LOG==============
Timestamp                 : Mon Mar  2 10:00:00 2026
GPU 00000000:21:00.0
    Clocks Event Reasons
        SW Power Cap      : Active
    FB Memory Usage
        Used              : 4000 MiB
    BAR1 Memory Usage
        Used              : 9 MiB
    ECC Errors
        Volatile
            SRAM Uncorrectable Parity : 1
            DRAM Uncorrectable : 2
        Aggregate
            DRAM Uncorrectable : 50
    GPU Power Readings
        Average Power Draw : 69.85 W
    GPU Memory Power Readings
        Average Power Draw : 43.19 W
)");
  const LoggedGpu& gpu = log.gpus.at(0);
  EXPECT_EQ(gpu.first().readings.memory_used_bytes, 4000 * mebibyte);
  EXPECT_EQ(
      gpu.values(&R::power_w) + ' ' + gpu.values(&R::ecc_uncorrected_total) + ' ' + gpu.values(&R::throttle),
      "69.85 3 4");
}

TEST(Prefixes, ThatNameAMachineOrARankTellNodesApart) {
  for (const std::string prefix : {"node@: ", "@: ", "[1,@]<stdout>:", "[@] ", "[rank@]:", "[pod/p@/main] ",
                                   "mon-@  | ", "Mar  2 10:00:00 n@ sh[7]: "}) {
    SCOPED_TRACE(prefix);
    const auto on = [&](int node, const std::string& line) {
      return replaced(prefix, "@", std::to_string(node)) + line + '\n';
    };
    std::string text = on(1, "timestamp, utilization.gpu [%]") + on(2, "timestamp, utilization.gpu [%]");
    for (int second = 0; second < 5; ++second)
      text += on(1, stamp(second) + ", 90 %") + on(2, stamp(second) + ", 10 %");
    EXPECT_EQ(read_log(text).busy(), "5 at 90%, 5 at 10%");
  }
}

TEST(Prefixes, ThatHoldATimeTimeTheRows) {
  for (const std::string prefix : {"2026-03-02T10:00:@.123456789Z ", "2026-03-02T10:00:@.1Z stdout F ",
                                   "[2026-03-02 10:00:@] ", "2026-03-02 10:00:@,123 - INFO - "}) {
    SCOPED_TRACE(prefix);
    std::string text = replaced(prefix, "@", "10") + "index, utilization.gpu [%]\n";
    for (const char* second : {"10", "15", "20"}) text += replaced(prefix, "@", second) + "0, 50 %\n";
    EXPECT_EQ(read_log(text).gpus.at(0).intervals(), "5 5 5");
  }
}

TEST(DcgmNames, AreKnownInLowerCaseAndFromVersion1) {
  EXPECT_EQ(
      last_figures(
          "dcgm_fi_dev_gpu_util{gpu=\"0\",hostname=\"n\"} 50\ndcgm_fb_used{gpu=\"0\",hostname=\"n\"} 4000\n"),
      "n/0 50 4000 - -");
  const ReadLog log = read_log(
      "DCGM_FI_DEV_FB_USED{gpu=\"0\",gpu_i_id=\"1\"} 3\nDCGM_FI_DEV_FB_USED{gpu=\"0\",gpu_i_id=\"2\"} 1\n");
  EXPECT_EQ(log.gpus.at(0).first().slices.size(), 2U);
}

TEST(DcgmXids, BecomeOneEventEach) {
  std::string text;
  for (const auto& [latest, count] :
       {std::pair{"0", "0"}, {"79", "0"}, {"79", "1"}, {"79", "1"}, {"79", "2"}})
    text += dcgm_series("DEV_XID_ERRORS", latest) +
            replaced(dcgm_series("XID_ERRORS_COUNT", count, 0, R"(,xid="48")"), "FI_", "EXP_");
  const ReadLog log = read_log(text);
  std::string events;
  for (const Frame& frame : log.frames) {
    for (const Event& event : frame.events) events += fmt::format("{} on {}", event.name, event.gpu);
    events += ';';
  }
  EXPECT_EQ(events, ";79 on GPU-0;48 on GPU-0;;48 on GPU-0;");
  EXPECT_EQ(log.left_out(), "");
}

}  // namespace
}  // namespace gpusol::log_test
