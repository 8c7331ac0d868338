#include <fmt/format.h>
#include <gtest/gtest.h>

#include "sources/engines/server_meter.hpp"
#include "sources/live/serving/server_command_line.hpp"

namespace gpusol {
namespace {

ServerSettings settings_in_scrape(std::string_view text) {
  ServerSettings settings;
  add_settings(parse_server_scrape(text), settings);
  return settings;
}

ServerReadings readings_between(std::string_view before, std::string_view after) {
  ServerMeter meter{Seconds{1}};
  meter.update(Seconds{0}, parse_server_scrape(before));
  return meter.update(Seconds{10}, parse_server_scrape(after));
}

TEST(Vllm, ComputesNoPromptTokensThatCameFromAnotherInstance) {
  const auto scrape = [](int seconds) {
    return fmt::format(
        "vllm:prefix_cache_queries_total {0}\nvllm:prefix_cache_hits_total 0\nvllm:prompt_tokens_total {0}\n"
        "vllm:prompt_tokens_by_source_total{{source=\"local_compute\"}} {1}\n"
        "vllm:prompt_tokens_by_source_total{{source=\"local_cache_hit\"}} 0\n"
        "vllm:prompt_tokens_by_source_total{{source=\"external_kv_transfer\"}} {2}\n",
        1000 * seconds, 100 * seconds, 900 * seconds);
  };
  const ServerReadings readings = readings_between(scrape(5), scrape(15));
  EXPECT_DOUBLE_EQ(*readings.prompt_tokens_per_s, 1000);
  EXPECT_DOUBLE_EQ(*readings.prefix_hit_pct, 90);
}

TEST(Vllm, GivesTheBlocksOfAllEnginesButTheTokensOfEach) {
  const auto capacity = [](std::string_view more) {
    std::string text;
    for (const int engine : {0, 1}) {
      text += fmt::format(
          "vllm:cache_config_info{{engine=\"{}\",block_size=\"16\",num_gpu_blocks=\"2000\"{}}} 1\n", engine,
          more);
    }
    return *settings_in_scrape(text).kv_capacity_tokens;
  };
  EXPECT_EQ(capacity(""), 32'000);
  EXPECT_EQ(capacity(",kv_cache_size_tokens=\"15000\""), 30'000);
}

TEST(Sglang, CountsARequestOnceWithPriorities) {
  const ServerTotals totals = parse_server_scrape(
      "sglang:num_running_reqs{priority=\"\"} 10\nsglang:num_running_reqs{priority=\"0\"} 4\n"
      "sglang:num_running_reqs{priority=\"5\"} 6\nsglang:num_queue_reqs{priority=\"5\"} 3\n"
      "sglang:generation_tokens_total{priority=\"\"} 100\nsglang:generation_tokens_total{priority=\"5\"} "
      "50\n");
  EXPECT_EQ(*totals.running, 10);
  EXPECT_EQ(*totals.waiting, 3);
  EXPECT_EQ(*totals.output_tokens, 150);
}

TEST(Sglang, SplitsAttentionByEitherFlagAndHasARole) {
  for (const std::string_view flags : {"--attn-dp-size 8", "--dp-size 8 --enable-dp-attention"}) {
    const ServerSettings settings =
        ServerCommandLine{
            fmt::format("sglang serve --tp 8 --max-running-requests 80 --disaggregation-mode decode {}",
                        flags)}
            .settings();
    EXPECT_EQ(*settings.tensor_parallel, 1) << flags;
    EXPECT_EQ(*settings.data_parallel, 8) << flags;
    EXPECT_EQ(*settings.max_batch, 10) << flags;
    EXPECT_EQ(settings.role, EngineRole::Decode);
  }
  EXPECT_EQ(settings_in_scrape("sglang:num_running_reqs{engine_type=\"prefill\"} 0\n").role,
            EngineRole::Prefill);
}

TEST(Trtllm, GivesItsSettingsAndACacheForEachRank) {
  std::string text =
      "trtllm_parallel_config_info{tensor_parallel_size=\"4\",pipeline_parallel_size=\"1\"} 1\n"
      "trtllm_kv_cache_config_info{cache_dtype=\"fp8\"} 1\ntrtllm_max_batch_size_static 64\n";
  EXPECT_EQ(*settings_in_scrape(text).tensor_parallel, 4);
  for (int rank = 0; rank < 4; ++rank) {
    text += fmt::format(
        "trtllm_kv_cache_max_blocks{{dp_rank=\"{0}\"}} "
        "1000\ntrtllm_kv_cache_tokens_per_block{{dp_rank=\"{0}\"}} 32\n",
        rank);
  }
  ServerSettings settings = settings_in_scrape(text);
  add_settings(parse_server_scrape(text), settings);  // Each look adds them again.
  EXPECT_EQ(*settings.kv_capacity_tokens, 128'000);
  EXPECT_EQ(*settings.tensor_parallel, 1);
  EXPECT_EQ(*settings.data_parallel, 4);
  EXPECT_EQ(*settings.max_batch, 64);
  EXPECT_EQ(settings.kv, Storage::Fp8);
  EXPECT_FALSE(settings.speculative);
  EXPECT_TRUE(settings_in_scrape("trtllm_speculative_config_info{spec_enabled=\"true\"} 1\n").speculative);
}

TEST(Histograms, GiveTheTailOfWhatCameBetweenTwoLooks) {
  // 1,000 earlier requests were slow. The new ones are spread evenly over two seconds, on two engines.
  const auto scrape = [](double requests, double beyond) {
    std::string text;
    for (const auto& [bound, count] : {std::pair{"0.5", requests / 4},
                                       {"2.0", requests},
                                       {"10.0", requests + 500},
                                       {"+Inf", requests + 500 + beyond}}) {
      for (const int engine : {0, 1})
        text += fmt::format("vllm:time_to_first_token_seconds_bucket{{engine=\"{}\",le=\"{}\"}} {}\n", engine,
                            bound, count);
    }
    return text;
  };
  const ServerReadings readings = readings_between(scrape(0, 0), scrape(100, 0));
  EXPECT_NEAR(*readings.time_to_first_token_p95_s, 1.9, 1e-9);
  EXPECT_NEAR(*readings.time_to_first_token_p99_s, 1.98, 1e-9);
  EXPECT_EQ(readings.time_per_token_p95_s.reason(), Missing::NotInSource);
  EXPECT_EQ(readings_between(scrape(0, 0), scrape(0, 0)).time_to_first_token_p95_s.reason(),
            Missing::NoRequests);
  EXPECT_EQ(readings_between(scrape(0, 0), scrape(97, 3)).time_to_first_token_p99_s.reason(),
            Missing::OutOfRange);
}

}  // namespace
}  // namespace gpusol
