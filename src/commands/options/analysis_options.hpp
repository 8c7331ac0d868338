#pragma once

#include <array>

#include "analysis/thresholds.hpp"
#include "analysis/usage/prices.hpp"
#include "commands/options/option_reader.hpp"
#include "sources/models/named_model.hpp"
#include "sources/selection.hpp"

namespace gpusol {

inline constexpr auto finding_options = std::to_array<Option>({
    {.name = "threshold",
     .value = "NAME=N",
     .help = "Change what a rule goes by, as in hung_s=30. Can be repeated",
     .repeats = true,
     .is_setting = true},
    {.name = "silence",
     .value = "LIST",
     .help = "Leave out these findings or health checks",
     .repeats = true,
     .is_setting = true},
    {.name = "price",
     .value = "AMOUNT",
     .help = "What a GPU-hour costs: 2.50, or by GPU model as in H100=4,L4=0.80. Can be repeated",
     .repeats = true,
     .is_setting = true},
    setting("currency", "CODE", "The currency of --price, such as EUR (default USD)"),
});

inline constexpr auto model_options = std::to_array<Option>({
    {"model", "MODEL", "A config.json, its folder, or a name in the Hugging Face cache"},
    {.name = "peaks",
     .value = "LIST",
     .help = "Describe a GPU: name=NAME,bf16_tflops=N,memory_gb=N,dram_gb_per_s=N. Can be repeated",
     .repeats = true,
     .is_setting = true},
});

inline constexpr Option expect_gpus_option = setting("expect-gpus", "N", "Fewer GPUs than this are a fault");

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
