#include "support/findings.hpp"
#include "support/models.hpp"

namespace gpusol::made_up {
namespace {

/// A server that gives 500 tokens a second, for requests of 1,000 tokens in and 500 out.
Server chat_server(Reading running, Reading kv_cache_pct, double waiting = 0) {
  return {.id = "s:8000",
          .engine = "vllm",
          .gpus = {"GPU-n1-0"},
          .settings = {.model = Model{dense_shape}},
          .readings = {.output_tokens_per_s = 500,
                       .prompt_tokens_per_s = 1000,
                       .running_requests = running,
                       .waiting_requests = waiting,
                       .kv_cache_pct = kv_cache_pct,
                       .preemptions_per_s = 0,
                       .input_len = 1000,
                       .output_len = 500}};
}

TEST(ServerAdvice, ReplacesAdviceOnAJobsCode) {
  Frames frames = record(120, {always({.tensor = 4, .dram = 10})});
  const Finding of_job = judge(frames).findings.at(0);
  for (Frame& frame : frames) frame.servers = {chat_server(8, 5)};
  const Diagnosis diagnosis = judge(frames);
  const auto of_server = std::ranges::find(diagnosis.findings, of_job.id, &Finding::id);
  ASSERT_NE(of_server, diagnosis.findings.end());
  EXPECT_THAT(of_job.advice, testing::Not(testing::HasSubstr("replicas")));
  EXPECT_THAT(of_server->advice, testing::HasSubstr("more requests at once or run fewer replicas"));
}

/// Only the findings about the server, without those about its GPU.
Diagnosis judge_server(const Server& server) {
  Frames frames = record(120, {always({.tensor = 4, .dram = 70})});
  for (Frame& frame : frames) frame.servers = {server};
  Diagnosis result = judge(frames);
  std::erase_if(result.findings, [&](const Finding& finding) { return finding.server != server.id; });
  return result;
}

TEST(UnderloadedServer, HoldsForAFewRequestsWithNoQueue) {
  const Diagnosis result = judge_server(chat_server(4, 1));
  EXPECT_THAT(result, finds_only({"underloaded-server"}));
  EXPECT_TRUE(finding_of(result, "underloaded-server").sure) << result;
  EXPECT_THAT(judge_server(chat_server(250, 70)), finds_only({}));
}

TEST(UnderloadedServer, IsNotSureWithoutTheModel) {
  Server server = chat_server(4, 1);
  server.settings.model.reset();
  const Finding found = finding_of(judge_server(server), "underloaded-server");
  EXPECT_FALSE(found.sure) << found;
}

TEST(UnderloadedServer, DoesNotTakeAnUnreadLoadForNone) {
  Server server = chat_server(unread, 70);
  server.settings.model.reset();
  server.readings.output_tokens_per_s = server.readings.prompt_tokens_per_s = unread;
  EXPECT_THAT(judge_server(server), cannot_check("underloaded-server"));
}

TEST(KvCacheBound, HoldsWhenRequestsWaitForAFullCache) {
  EXPECT_THAT(judge_server(chat_server(300, 97, 50)), finds_only({"kv-cache-bound"}));
  EXPECT_THAT(judge_server(chat_server(300, 97, 0)), finds_only({}));
}

TEST(KvCacheBound, HoldsWhenRequestsArePreempted) {
  Server server = chat_server(300, 80);
  server.readings.preemptions_per_s = 0.5;
  const Diagnosis result = judge_server(server);
  EXPECT_THAT(result, finds_only({"kv-cache-bound"}));
  EXPECT_NEAR(figure_of(finding_of(result, "kv-cache-bound").evidence, "preemptions"), 0.5 * 120, 1e-3);
}

TEST(KvCacheBound, CannotBeToldWithoutTheCachesUse) {
  EXPECT_THAT(judge_server(chat_server(32, unread, 900)), cannot_check("kv-cache-bound"));
}

TEST(BatchLimited, HoldsWhenRequestsWaitThoughTheCacheHasRoom) {
  EXPECT_THAT(judge_server(chat_server(32, 10, 900)), finds_only({"batch-limited"}));
  EXPECT_THAT(judge_server(chat_server(32, 10, 0)), does_not_find("batch-limited"));
}

TEST(BatchLimited, TellsTheLimitOnRequestsFromThatOnPromptTokens) {
  Server server = chat_server(32, 10, 900);
  server.settings.max_batch = 32;
  EXPECT_EQ(finding_of(judge_server(server), "batch-limited").cause, "requests");
  server.settings.max_batch = 256;
  EXPECT_EQ(finding_of(judge_server(server), "batch-limited").cause, "prompt-tokens");
}

TEST(BatchLimited, CannotBeToldWithoutTheCachesUse) {
  EXPECT_THAT(judge_server(chat_server(32, unread, 900)), cannot_check("batch-limited"));
}

}  // namespace
}  // namespace gpusol::made_up
