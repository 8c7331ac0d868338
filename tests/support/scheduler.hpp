#pragma once

#include <deque>
#include <random>

#include "analysis/ceiling/latency.hpp"

namespace gpusol::made_up {

struct SimulatedLatency {
  double ttft_s, tpot_s;
};

/// Runs a batching scheduler step by step: requests arrive at random, wait their turn for room in the batch,
/// have their prompts taken in within each step's budget, and then generate a token a step. Of `model` it
/// takes only the time of a step and the room.
inline SimulatedLatency simulate_scheduler(const LatencyModel& model, const Traffic& traffic, double rate,
                                           int requests) {
  struct Request {
    double arrived_s, prompt_left, first_token_s = 0, last_step = 0;
  };
  std::mt19937 random{20};
  const auto gap_s = [&] { return -std::log((static_cast<double>(random()) + 1) / 4294967296.0) / rate; };
  std::deque<Request> waiting;
  std::deque<Request> generating;
  SimulatedLatency sum{};
  double now_s = 0;
  double next_s = gap_s();
  const int warm_up = requests / 4;
  for (int step = 0, ended = 0; ended < warm_up + requests; ++step) {
    if (waiting.empty() && generating.empty()) now_s = std::max(now_s, next_s);
    while (next_s <= now_s) {
      waiting.push_back({next_s, traffic.input_len});
      next_s += gap_s();
    }
    const auto decoding = static_cast<double>(generating.size());
    double taken = 0;
    for (std::size_t at = 0; at < waiting.size() && decoding + static_cast<double>(at) < model.max_batch();
         ++at) {
      const double piece = std::min(waiting[at].prompt_left, usual_step_tokens - taken);
      if (piece == 0) break;
      waiting[at].prompt_left -= piece;
      taken += piece;
    }
    now_s += model.step_s(decoding, taken);
    for (; !waiting.empty() && waiting.front().prompt_left == 0; waiting.pop_front())
      generating.push_back({waiting.front().arrived_s, 0, now_s, step + traffic.output_len - 1});
    for (; !generating.empty() && generating.front().last_step <= step; generating.pop_front()) {
      const Request& request = generating.front();
      ++ended;
      if (ended <= warm_up || ended > warm_up + requests) continue;
      sum.ttft_s += request.first_token_s - request.arrived_s;
      sum.tpot_s += (now_s - request.first_token_s) / (traffic.output_len - 1);
    }
  }
  return {sum.ttft_s / requests, sum.tpot_s / requests};
}

}  // namespace gpusol::made_up
