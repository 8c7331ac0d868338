#include "views/text/sizing.hpp"

#include "base/strings.hpp"
#include "views/text/ceiling.hpp"
#include "views/text/notices.hpp"
#include "views/text/table.hpp"

namespace gpusol {
namespace {

constexpr std::size_t max_sizing_rows = 15, max_ruled_out_rows = 6;

std::string question_text(const SizingQuestion& question) {
  const Traffic& traffic = question.traffic;
  std::string load =
      fmt::format("{} requests/s, of {} tokens in and {} out", rounded(question.requests_per_s),
                  rounded(traffic.input_len), rounded(traffic.output_len));
  if (traffic.computed_share < 0.995)
    load += fmt::format(", with {} of a prompt cached", percent(100 * (1 - traffic.computed_share)));
  std::vector<std::string> limits;
  if (question.ttft_s) limits.push_back(with_unit(question.ttft_s, Unit::Duration) + " to the first token");
  if (question.tpot_s) limits.push_back(with_unit(question.tpot_s, Unit::Duration) + " a token");
  return model_line(question.model_name, question.model.shape) + wrapped("Load     ", load) +
         wrapped("Limits   ", limits.empty()
                                  ? fmt::format("none on latency (see --ttft and --tpot), and {:g}% headroom",
                                                question.headroom_pct)
                                  : fmt::format("{} on average, with {:g}% headroom",
                                                fmt::join(limits, " and "), question.headroom_pct));
}

// The table is wide, and these words tell no GPU from another.
std::string terse_gpu_name(std::string_view name) {
  std::vector<std::string_view> words = split(short_gpu_name(name), ' ');
  std::erase_if(words, [](std::string_view word) {
    return std::ranges::contains(
        split("AMD Instinct GeForce Tesla Blackwell Edition Generation HBM3 HBM3e", ' '), word);
  });
  return fmt::to_string(fmt::join(words, " "));
}

std::string deployments_text(std::span<const SizedDeployment> deployments, std::string_view currency) {
  const bool has_prices = static_cast<bool>(deployments.front().cost_per_hour);
  std::vector<TextTable::Heading> headings{{"GPU", TextTable::Kind::Name},
                                           {"GPUs"},
                                           {"Layout"},
                                           {"Type"},
                                           {"Carries"},
                                           {"TTFT"},
                                           {"TPOT"},
                                           {"Band"}};
  if (has_prices) headings.push_back({"Cost"});
  TextTable table{std::move(headings)};
  for (const SizedDeployment& d : deployments | std::views::take(max_sizing_rows)) {
    const auto gpus = [&](Reading replicas) {
      return replicas ? rounded(replicas.times(d.gpus_per_replica)) : "?";
    };
    std::vector<std::string> cells{
        terse_gpu_name(d.gpu),
        rounded(d.gpus()),
        fmt::format("{}×{}{}", rounded(d.replicas), name_of(d.parallel), d.gpus_per_replica),
        std::string{type_of(d.weights).name},
        rounded(d.requests_per_s),
        with_unit(d.ttft_s, Unit::Duration),
        with_unit(d.tpot_s, Unit::Duration),
        d.slow_replicas == d.fast_replicas ? gpus(d.replicas)
                                           : gpus(d.fast_replicas) + '-' + gpus(d.slow_replicas)};
    if (has_prices) cells.push_back(rounded(d.cost_per_million_tokens));
    table.add_row(std::move(cells));
  }
  std::string legend = fmt::format(
      "Layout is the replicas × the GPUs in each, and Type is the type of the weights. Carries is the most "
      "requests a second within your limits. TTFT and TPOT are the mean times to the first token and for "
      "each later one, at your rate. Band is how many GPUs you need if the real speed is {} to {} of the "
      "estimate, as most published results are.",
      percent(100 * fast_speed), percent(100 * slow_speed));
  legend += has_prices ? fmt::format(" Cost is in {} for a million generated tokens.", currency)
                       : " --price GPU=AMOUNT sorts by cost.";
  if (deployments.size() > max_sizing_rows)
    legend += fmt::format(" --gpu and --json show the other {}.", deployments.size() - max_sizing_rows);
  return '\n' + table.render() + '\n' + wrapped("", legend);
}

std::string ruled_out_text(std::span<const RuledOut> ruled_out) {
  std::string text = "\nRuled out:\n";
  // The fastest came nearest.
  for (const RuledOut& entry : ruled_out | std::views::reverse | std::views::take(max_ruled_out_rows))
    text += wrapped("  ", fmt::format("{}: {}.", short_gpu_name(entry.gpu), entry.reason));
  if (ruled_out.size() > max_ruled_out_rows)
    text += fmt::format("  --gpu and --json show the other {}.\n", ruled_out.size() - max_ruled_out_rows);
  return text;
}

}  // namespace

std::string sizing_text(const Sizing& sizing) {
  std::string text = wrapped("", sizing.verdict) + notices_text(sizing.question.notices) + '\n' +
                     question_text(sizing.question);
  if (!sizing.deployments.empty()) text += deployments_text(sizing.deployments, sizing.question.currency);
  if (!sizing.ruled_out.empty()) text += ruled_out_text(sizing.ruled_out);
  return text;
}

}  // namespace gpusol
