#include "agent/shared_answers.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <future>

namespace gpusol {
namespace {

constexpr Seconds a_long_time{600};

struct CountedWork {
  std::atomic<int> runs = 0;

  SharedAnswers::Work giving(std::string body) {
    return [this, body = std::move(body)](const std::stop_token&) {
      ++runs;
      return HttpResponse{.body = body};
    };
  }
};

TEST(SharedAnswers, WorksOnceForAllWhoAskTheSame) {
  CountedWork work;
  SharedAnswers answers{{.workers = 2}};
  std::vector<std::future<HttpResponse>> viewers;
  viewers.reserve(20);
  for (int viewer = 0; viewer < 20; ++viewer) {
    viewers.push_back(std::async(std::launch::async, [&, key = std::to_string(viewer % 2)] {
      return answers.get(key, a_long_time, a_long_time, work.giving(key));
    }));
  }
  for (int viewer = 0; viewer < 20; ++viewer)
    EXPECT_EQ(viewers[viewer].get().body, std::to_string(viewer % 2));
  EXPECT_EQ(work.runs, 2);
}

TEST(SharedAnswers, WorksAgainOnceAnAnswerIsOld) {
  CountedWork work;
  SharedAnswers answers{{.max_life = Seconds{0}}};
  EXPECT_EQ(answers.get("a", a_long_time, a_long_time, work.giving("old")).body, "old");
  EXPECT_EQ(answers.get("a", a_long_time, a_long_time, work.giving("new")).body, "new");
}

TEST(SharedAnswers, ForgetsWhatWasAskedForLongestAgoWhenFull) {
  CountedWork work;
  SharedAnswers answers{{.max_bytes = 250'000}};
  for (const char* key : {"a", "b", "a", "c", "a", "c"})
    answers.get(key, a_long_time, a_long_time, work.giving(std::string(100'000, 'x')));
  EXPECT_EQ(work.runs, 3);
  answers.get("b", a_long_time, a_long_time, work.giving(""));
  EXPECT_EQ(work.runs, 4);
}

TEST(SharedAnswers, WorkThatNobodyWaitsForGivesWay) {
  CountedWork work;
  SharedAnswers answers{{.patience = Seconds{0.3}}};
  const HttpResponse first = answers.get("endless", a_long_time, Seconds{0}, [](const std::stop_token& stop) {
    while (!stop.stop_requested()) std::this_thread::sleep_for(std::chrono::milliseconds{1});
    return HttpResponse{.body = "stopped"};
  });
  EXPECT_EQ(first.status, 503);
  EXPECT_TRUE(first.headers.contains("Retry-After"));
  for (const char* key : {"next", "endless"}) {
    HttpResponse reply{.status = 503};
    while (reply.status == 503) reply = answers.get(key, a_long_time, a_long_time, work.giving("done"));
    EXPECT_EQ(reply.body, "done");
  }
}

TEST(SharedAnswers, WorkThatThrowsCostsOnlyItsAnswer) {
  CountedWork work;
  SharedAnswers answers{{}};
  const auto fails = [](const std::stop_token&) -> HttpResponse { throw std::bad_alloc{}; };
  EXPECT_EQ(answers.get("a", a_long_time, a_long_time, fails).status, 500);
  EXPECT_EQ(answers.get("b", a_long_time, a_long_time, work.giving("done")).body, "done");
}

}  // namespace
}  // namespace gpusol
