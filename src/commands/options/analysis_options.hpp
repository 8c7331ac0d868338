#pragma once

#include <array>

#include "analysis/thresholds.hpp"
#include "analysis/usage/prices.hpp"
#include "commands/options/option_reader.hpp"
#include "sources/models/named_model.hpp"
#include "sources/selection.hpp"

namespace gpusol {

inline constexpr Option price_option{
    .name = "price",
    .value = "AMOUNT",
    .help = "What a GPU-hour costs: 2.50, or for each GPU model as in H100=4,L4=0.80",
    .repeats = true,
    .is_setting = true};
inline constexpr Option currency_option =
    setting("currency", "CODE", "The currency of --price, such as EUR (default USD)");
inline constexpr Option explain_option{"explain", "", "Also say why a rule or check could not be checked"};

inline constexpr auto finding_options = std::to_array<Option>({
    {.name = "threshold",
     .value = "NAME=N",
     .help = "Change the value at which a finding or a health check holds, as in hung_s=30",
     .repeats = true,
     .is_setting = true},
    {.name = "silence",
     .value = "LIST",
     .help = "Leave out these findings or health checks, as in throttled,hung",
     .repeats = true,
     .is_setting = true},
    price_option,
    currency_option,
});

inline constexpr auto model_options = std::to_array<Option>({
    {"model", "MODEL",
     "The model that runs, if gpusol cannot find it: its config.json, its folder, or its name in the Hugging "
     "Face cache"},
    {.name = "peaks",
     .value = "LIST",
     .help =
         "Describe a GPU that gpusol does not know, as name=NAME,bf16_tflops=N,memory_gb=N,dram_gb_per_s=N",
     .repeats = true,
     .is_setting = true},
});

inline constexpr Option expect_gpus_option =
    setting("expect-gpus", "N", "Report a fault if the node has fewer than N GPUs");

/// What frames are judged by.
struct AnalysisOptions {
  Thresholds thresholds;
  Reading price;                                           ///< For a GPU-hour.
  std::vector<std::pair<std::string, double>> gpu_prices;  ///< By the names that the user gave.
  std::string currency = "USD";
  std::optional<NamedModel> model;

  [[nodiscard]] Prices prices() const {
    Prices all{price};
    all.by_model = gpu_prices;
    all.currency = currency;
    return all;
  }

  [[nodiscard]] std::optional<ModelShape> model_shape() const {
    return model ? std::optional{model->model.shape} : std::nullopt;
  }
};

/// Reads the options for findings and for models.
AnalysisOptions read_analysis_options(OptionReader& options);

void read_expected_gpus(OptionReader& options, const Selection& selection, Thresholds& thresholds);

Result<Storage> parse_storage(std::string_view text);

struct Assignment {
  std::size_t position;  ///< Of its name, in the names that were allowed.
  double value;
};

/// For an option whose values are lists such as "a=1,b=2".
std::vector<Assignment> read_assignments(OptionReader& options, std::string_view option,
                                         std::span<const std::string_view> names);

}  // namespace gpusol
