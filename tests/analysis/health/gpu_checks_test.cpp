#include "support/faults.hpp"

namespace gpusol::made_up {
namespace {

struct Changed {
  GpuField field;
  Reading value;
};

/// One frame of a sound GPU, and of a second one whose readings differ in these.
Frames second_gpu_with(std::initializer_list<Changed> changes) {
  Frames frames = sound_node(10, 2);
  for (const auto& [field, value] : changes) frames[0].gpus[1].readings.*field = value;
  return frames;
}

/// A count that stood at 9,000 before the first frame, and grows at that rate.
Frames count_grows(GpuField field, double per_s, int seconds = 90) {
  Frames frames = sound_node(seconds);
  for (Frame& frame : frames) frame.gpus[0].readings.*field = 9000 + (per_s * second_of(frame));
  return frames;
}

Frames as_amd(Frames frames) {
  for (Gpu& gpu : frames[0].gpus) gpu.vendor = "amd";
  return frames;
}

using R = GpuReadings;

TEST(Presence, FailsForALostGpu) {
  Frames frames = second_gpu_with({});
  EXPECT_EQ(outcome("presence", frames), "pass");
  frames[0].gpus[1].state = GpuState::Lost;
  EXPECT_EQ(outcome("presence", frames), "fail (lost)");
}

TEST(Presence, WarnsOfAShortSilenceAndFailsALongOne) {
  Frames frames = second_gpu_with({});
  frames[0].gpus[1].state = GpuState::Stalled;
  frames[0].gpus[1].reading_age = Seconds{2};
  EXPECT_EQ(outcome("presence", frames), "warn (stalled)");
  EXPECT_EQ(outcome("presence", frames, {.stalled_s = 1}), "fail (stalled)");
  frames[0].gpus[1].reading_age = Seconds{30};
  EXPECT_EQ(outcome("presence", frames), "fail (stalled)");
}

TEST(EccUncorrected, FailsForOneErrorButNotForCorrectedOnes) {
  EXPECT_EQ(outcome("ecc-uncorrected", second_gpu_with({{&R::ecc_uncorrected_total, 1}})), "fail");
  EXPECT_EQ(outcome("ecc-uncorrected", second_gpu_with({{&R::ecc_corrected_total, 1}})), "pass");
}

TEST(EccUncorrected, IsNotCheckedWithoutEcc) {
  EXPECT_THAT(
      outcome("ecc-uncorrected", second_gpu_with({{&R::ecc_uncorrected_total, Missing::NotSupported}})),
      not_checked("no ECC"));
}

TEST(EccCorrected, GoesByTheRateAndNotByTheCount) {
  EXPECT_EQ(outcome("ecc-corrected", count_grows(&R::ecc_corrected_total, 5000)), "warn");
  EXPECT_EQ(outcome("ecc-corrected", count_grows(&R::ecc_corrected_total, 0.1)), "pass");
  EXPECT_EQ(outcome("ecc-corrected", count_grows(&R::ecc_corrected_total, 0)), "pass");
}

TEST(Remapping, FailsWhenBadMemoryCannotBeTakenOutOfUse) {
  EXPECT_EQ(outcome("remapping", second_gpu_with({{&R::remap_failed, 1}})), "fail (failed)");
  EXPECT_EQ(outcome("remapping", second_gpu_with({{&R::retired_pages_total, 63}})), "fail (exhausted)");
  EXPECT_EQ(outcome("remapping", second_gpu_with({{&R::retired_pages_total, 5}})), "pass");
}

TEST(Remapping, WarnsWhileARemapWaitsOrTheSpareRowsAreUsedUp) {
  EXPECT_EQ(outcome("remapping", second_gpu_with({{&R::remap_pending, 1}})), "warn (pending)");
  EXPECT_EQ(outcome("remapping", second_gpu_with({{&R::remapped_uncorrected_total, 512}})),
            "warn (exhausted)");
  EXPECT_EQ(outcome("remapping", second_gpu_with({{&R::remapped_uncorrected_total, 5}})), "pass");
}

TEST(Remapping, IsNotCheckedWithoutPermission) {
  EXPECT_THAT(outcome("remapping", second_gpu_with({{&R::remap_pending, Missing::NoPermission}})),
              not_checked("root"));
}

TEST(Ras, FailsAnAmdGpuForAnErrorOutsideItsMemory) {
  EXPECT_EQ(outcome("ras", as_amd(second_gpu_with({{&R::chip_uncorrected_total, 2}}))), "fail");
  EXPECT_EQ(outcome("ras", as_amd(second_gpu_with({{&R::chip_uncorrected_total, 0}}))), "pass");
}

TEST(Recovery, FollowsWhatTheDriverAsksFor) {
  EXPECT_EQ(outcome("recovery", second_gpu_with({{&R::recovery_action, 0}})), "pass");
  EXPECT_EQ(outcome("recovery", second_gpu_with({{&R::recovery_action, 1}})), "fail (reset)");
  EXPECT_EQ(outcome("recovery", second_gpu_with({{&R::recovery_action, 2}})), "fail (reboot)");
  EXPECT_EQ(outcome("recovery", second_gpu_with({{&R::recovery_action, 3}})), "warn (drain)");
}

TEST(PcieWidth, WarnsOfMissingLanesOnlyUnderLoad) {
  EXPECT_EQ(outcome("pcie-width", second_gpu_with({{&R::pcie_width, 8}, {&R::busy_pct, 90}})), "warn");
  EXPECT_THAT(outcome("pcie-width", second_gpu_with({{&R::pcie_width, 8}, {&R::busy_pct, 0}})),
              not_checked("under load"));
  EXPECT_EQ(outcome("pcie-width", second_gpu_with({{&R::pcie_width, 8}, {&R::pcie_max_width, 8}})), "pass");
}

TEST(PcieWidth, LetsAnIdleAmdGpuTurnLanesOff) {
  EXPECT_THAT(outcome("pcie-width", as_amd(second_gpu_with({{&R::pcie_width, 8}, {&R::busy_pct, 0}}))),
              not_checked("idle link"));
}

TEST(PcieSpeed, WarnsOfASlowLinkOnlyUnderLoad) {
  EXPECT_EQ(outcome("pcie-speed", second_gpu_with({})), "pass");
  EXPECT_EQ(outcome("pcie-speed", second_gpu_with({{&R::pcie_generation, 3}})), "warn");
  EXPECT_THAT(outcome("pcie-speed", second_gpu_with({{&R::pcie_generation, 1}, {&R::busy_pct, 0}})),
              not_checked("idle link"));
}

TEST(PcieReplays, GoesByTheRateWhichTakesTimeToTell) {
  EXPECT_EQ(outcome("pcie-replays", count_grows(&R::pcie_replays_total, 5000)), "warn");
  EXPECT_EQ(outcome("pcie-replays", count_grows(&R::pcie_replays_total, 0.1)), "pass");
  EXPECT_THAT(outcome("pcie-replays", count_grows(&R::pcie_replays_total, 0, 10)), not_checked("--duration"));
}

TEST(LinkState, FailsAGpuWithFewerLinksUpThanItsPeer) {
  EXPECT_EQ(outcome("link-state", second_gpu_with({})), "pass");
  EXPECT_EQ(outcome("link-state", second_gpu_with({{&R::links_up, 3}, {&R::links_down, 1}})), "fail");
}

TEST(LinkState, DoesNotFailLinksThatWereNeverConnected) {
  Frames frames = second_gpu_with({{&R::links_up, 0}, {&R::links_down, 4}});
  Frames cards = frames;
  for (Gpu& gpu : cards[0].gpus) gpu.name = "NVIDIA A100 80GB PCIe";
  EXPECT_THAT(outcome("link-state", cards), not_checked("other end"));
  frames[0].gpus[0].readings = frames[0].gpus[1].readings;
  EXPECT_EQ(outcome("link-state", frames), "warn; warn");
}

TEST(LinkState, IsNotCheckedInMigMode) {
  Frames frames = second_gpu_with({{&R::links_up, 0}, {&R::links_down, 4}});
  frames[0].gpus[1].slices.emplace_back();
  EXPECT_THAT(outcome("link-state", frames), not_checked("MIG"));
}

TEST(LinkErrors, WarnsOfChecksumErrorsAndFailsRetriesWhileTheyGoOn) {
  EXPECT_EQ(outcome("link-errors", count_grows(&R::link_crc_errors_total, 5)), "warn (checksums)");
  EXPECT_EQ(outcome("link-errors", count_grows(&R::link_retries_total, 5)), "fail (retries)");
  EXPECT_EQ(outcome("link-errors", count_grows(&R::link_retries_total, 0)), "pass");
}

// The bits are NVML's: 0x4 is the power cap, 0x8 any slowdown by the hardware, 0x20 and 0x40 heat, and 0x80
// the power brake.
TEST(Thermal, WarnsWhenHeatLowersTheClockButNotAtThePowerCap) {
  EXPECT_EQ(outcome("thermal", second_gpu_with({{&R::throttle, 0x20}})), "warn");
  EXPECT_EQ(outcome("thermal", second_gpu_with({{&R::throttle, 0x48}})), "warn");
  EXPECT_EQ(outcome("thermal", second_gpu_with({{&R::throttle, 0x4}})), "pass");
  EXPECT_THAT(outcome("thermal", second_gpu_with({{&R::throttle, 0x8}})), not_checked("does not say why"));
}

TEST(PowerBrake, WarnsOfTheBrakeButNotAtThePowerCap) {
  EXPECT_EQ(outcome("power-brake", second_gpu_with({{&R::throttle, 0x88}})), "warn");
  EXPECT_EQ(outcome("power-brake", second_gpu_with({{&R::throttle, 0x4}})), "pass");
  EXPECT_THAT(outcome("power-brake", second_gpu_with({{&R::throttle, 0x8}})),
              not_checked("does not say why"));
}

}  // namespace
}  // namespace gpusol::made_up
