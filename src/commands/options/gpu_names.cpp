#include "commands/options/gpu_names.hpp"

#include "base/strings.hpp"
#include "base/suggestion.hpp"

namespace gpusol {
namespace {

// What people call a GPU, and the driver's name of the one that they mostly mean.
constexpr auto usual_gpu_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"h100 h100sxm h100sxm5 h10080gb", "h10080gbhbm3"},
    {"a100 a100sxm a100sxm4 a10080gb", "a100sxm480gb"},
    {"a10040gb", "a100sxm440gb"},
    {"a100pcie", "a10080gbpcie"},
    {"a800", "a800sxm480gb"},
    {"h200sxm", "h200"},
    {"b200sxm", "b200"},
    {"gh200", "gh200480gb"},
    {"v100", "v100sxm232gb"},
    {"a6000", "rtxa6000"},
    {"rtx6000ada", "rtx6000adageneration"},
    {"rtxpro6000", "rtxpro6000blackwellserveredition"},
});

std::string without_brand(std::string_view name) {
  const std::string bare = bare_name(name);
  std::string_view rest = bare;
  for (const auto* brand : {"nvidia", "geforce", "tesla", "amd", "instinct"}) take_prefix(rest, brand);
  return std::string{rest};
}

}  // namespace

std::vector<std::string> all_gpu_names(const OwnGpus& own) {
  std::vector<std::string> names{std::from_range, own | std::views::keys};
  for (const Peaks& peaks : known_gpus()) {
    if (!own.contains(peaks.name)) names.emplace_back(peaks.name);
  }
  return names;
}

Result<std::string> whole_gpu_name(std::string_view given, const OwnGpus& own) {
  if (const Peaks* peaks = own.contains(given) ? nullptr : find_peaks(given)) return std::string{peaks->name};
  const std::vector<std::string> names = all_gpu_names(own);
  const std::string wanted = without_brand(given);
  auto found = std::ranges::find(names, wanted, without_brand);
  for (const auto& [usual, whole] : usual_gpu_names) {
    if (found == names.end() && std::ranges::contains(split(usual, ' '), wanted))
      found = std::ranges::find(names, whole, without_brand);
  }
  if (found != names.end()) return *found;
  // The driver adds more words to some names, as in "B300 SXM6 AC".
  const auto continues = [&](const std::string& name) {
    return std::ranges::contains(split(name, ' '), wanted, bare_name) &&
           without_brand(name).starts_with(wanted);
  };
  if (std::ranges::count_if(names, continues) == 1) return *std::ranges::find_if(names, continues);
  return failure(
      "{}: there is no such GPU in gpusol's table.{} `gpusol ceiling --list-gpus` lists them, and --peaks "
      "describes any other",
      given, suggestion(wanted, names));
}

}  // namespace gpusol
