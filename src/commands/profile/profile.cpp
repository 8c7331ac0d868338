#include "commands/command_list.hpp"
#include "commands/options/gpu_names.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/options/values.hpp"
#include "commands/profile/profiles.hpp"

namespace gpusol {
namespace {

constexpr Option shared_option(std::span<const Option> group, std::string_view name) {
  return *std::ranges::find(group, name, &Option::name);
}

constexpr auto profile_options = std::to_array<Option>({
    {"json", "", "Print the profile as JSON"},
    {"html", "FILE", "Also write the profile as one offline page"},
    {"rows", "N", "How many rows each table has (default 8)"},
    {"gpu", "NAME", "The GPU, such as H200, for a trace that does not name it"},
    shared_option(model_options, "peaks"),
    shared_option(finding_options, "silence"),
});

ProfileRequest read_profile_request(OptionReader& options, const SharedOptions& shared) {
  ProfileRequest request = profile_request_for(options, shared);
  if (request.paths.empty())
    options.reject("give a profiler's file or a folder of ranks, as in `gpusol profile trace.json.gz`");
  options.read("rows", parse_count, request.rows);
  if (!options.has("gpu")) return request;
  if (const auto name = whole_gpu_name(options.text("gpu"), request.options.chip.own)) {
    request.options.chip.name = *name;
  } else {
    options.reject(name.error());
  }
  return request;
}

CommandResult<> run_profile(const ProfileRequest& request, const Log& /*log*/) {
  return print_profile(request);
}

}  // namespace

constexpr Command profile_command{
    .name = "profile",
    .summary = "Say where a step's time goes in a profiler's trace, and which line to change",
    .examples =
        "  gpusol profile trace.json.gz\n"
        "  gpusol profile traces/ --html profile.html\n"
        "  gpusol profile report1.sqlite --gpu H200\n"
        "  gpusol profile --json kernels.ncu.csv",
    .operands = Operands::Profiles,
    .options = profile_options,
    .run = read_and_run<read_profile_request, run_profile>};

}  // namespace gpusol
