#include "analysis/ceiling/latency.hpp"

namespace gpusol {
namespace {

constexpr double never_s = 1e9;

// Sakasegawa's formula for the wait at many servers, halved since all requests take the same time.
double wait_for_room_s(double places, double taken, double stay_s) {
  const double load = taken / places;
  if (load >= 1) return never_s;
  return stay_s * std::pow(load, std::sqrt(2 * (places + 1)) - 1) / (2 * places * (1 - load));
}

}  // namespace

LatencyModel::LatencyModel(const Deployment& replica, const Traffic& traffic, const Level& level,
                           double speed)
    : steps_{replica, traffic},
      traffic_{traffic},
      level_{level},
      speed_{speed},
      step_tokens_{usual_step_tokens / std::max(traffic.computed_share, 1e-3)},
      groups_{replica.parallel == Parallel::Tensor ? 1 : replica.gpus} {
  const Footprint footprint = footprint_of(replica, traffic);
  max_batch_ =
      std::min(std::floor(footprint.kv_capacity_bytes / footprint.request_bytes), level.max_batch * groups_);
}

double LatencyModel::step_s(double decoding, double prompt_tokens) const {
  const Step step = steps_.uneven_step(decoding, prompt_tokens, std::min(traffic_.input_len, step_tokens_));
  const double seconds = step.seconds_at(level_) / speed_;
  return speed_ > 1 ? std::max(seconds, step.seconds_at(attainable_level)) : seconds;
}

OperatingPoint LatencyModel::at_batch(double batch) const {
  const double input = traffic_.input_len;
  // Each request stays for as many steps as it generates tokens, which says how many arrive in a step.
  const double arrivals = batch / traffic_.output_len;
  // A request finds the mean batch, and adds itself.
  const double decoding = std::min(batch + 1, std::max(1.0, max_batch_));
  const double budget = std::max(step_tokens_, 2 * arrivals * input / groups_);
  const double chunks = std::ceil(input / budget);

  const double bare_s = step_s(decoding, 0);
  const double with_prompts =
      groups_ > 1 ? -std::expm1(-arrivals * chunks)
                  : std::max(-std::expm1(-arrivals), arrivals * std::max(input / budget, chunks - 0.5));
  const double share = std::clamp(with_prompts, 1e-12, 1.0);
  const double mean_step_s = ((1 - share) * bare_s) + (share * step_s(decoding, arrivals * input / share));
  const double rate = arrivals / mean_step_s;

  // A request that finds the replica idle has no step to wait for.
  const double at_work = -std::expm1(-batch - (rate * bare_s));

  // Prompts that arrive during a step are taken in together by the next, which they make longer.
  const double alone_s = chunks * step_s(decoding, input / chunks);
  const double load = std::clamp(1 - (bare_s / mean_step_s), 0.0, 0.9999);
  const double prompt_s = std::max(0.0, alone_s - (chunks * bare_s));
  const double found_step_s =
      mean_step_s + (std::min(prompt_s, alone_s / chunks) * load / (1 - (load * load)));
  const double together_s = (at_work * found_step_s / 2) + alone_s + (load * found_step_s);

  // Prompts that fill a step's budget go one after another.
  const double turn_s = input / budget * step_s(decoding, budget * groups_);
  const double busy = rate * turn_s / groups_;
  const double in_turn_s = busy < 1 ? (at_work * (groups_ > 1 ? found_step_s : bare_s) / 2) + alone_s +
                                          (busy * turn_s / (2 * (1 - busy)))
                                    : never_s;

  const double first_token_s = chunks > 1 ? in_turn_s : std::max(together_s, in_turn_s);

  // A request starts to generate just as the prompts that came behind its own are taken in, so its steps are
  // longer than the mean. No more of those can come than the batch has room for.
  const double output = traffic_.output_len;
  const double behind_s = std::max(0.0, first_token_s - (at_work * found_step_s / 2) - mean_step_s);
  const double crowded_s = std::min(bare_s + ((max_batch_ - 1) * prompt_s / output), turn_s * budget / input);
  const double tpot_s =
      std::max(mean_step_s, std::min(crowded_s, mean_step_s + (load * behind_s / ((1 - load) * output))));

  const double stay_s = alone_s + ((output - 1) * tpot_s);
  const double wait_s = wait_for_room_s(std::max(1.0, max_batch_), rate * stay_s, stay_s);
  return {.batch = rate * output * tpot_s,
          .requests_per_s = rate,
          .tpot_s = tpot_s,
          .ttft_s = wait_s + first_token_s,
          .batch_wait_s = wait_s};
}

OperatingPoint LatencyModel::busiest(const std::function<bool(const OperatingPoint&)>& passes) const {
  // The search is over ratios, since a replica may be busy for a thousandth of the time.
  double low = 1e-6;
  double high = std::max(1.0, max_batch_);
  OperatingPoint best = at_batch(low);
  if (!passes(best)) return at_batch(0);
  while (high > low * 1.0005) {
    const double middle = std::sqrt(low * high);
    const OperatingPoint point = at_batch(middle);
    const bool is_within = passes(point);
    (is_within ? low : high) = middle;
    if (is_within) best = point;
  }
  return best;
}

}  // namespace gpusol
