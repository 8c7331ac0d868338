#include <fmt/ranges.h>
#include "commands/command_list.hpp"
#include "commands/options/gpu_names.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/options/values.hpp"
#include "commands/profile/profiles.hpp"
#include "os/stop.hpp"
#include "sources/live/capture/server_tracer.hpp"

namespace gpusol {
namespace {

constexpr Option shared_option(std::span<const Option> group, std::string_view name) {
  return *std::ranges::find(group, name, &Option::name);
}

constexpr auto profile_options = std::to_array<Option>({
    {"json", "", "Print the profile as JSON"},
    {"html", "FILE", "Also write the profile as a web page that works offline"},
    explain_option,
    {"rows", "N", "Show N rows in each table (default 8)"},
    {"gpu", "NAME", "The GPU, such as H200, for a trace that does not name it"},
    shared_option(model_options, "peaks"),
    {.name = "silence",
     .value = "LIST",
     .help = "Leave out these findings, as in unfused,underfilled",
     .repeats = true,
     .is_setting = true},
});

constexpr auto profile_server_options = std::to_array<Option>({
    {"server", "URL", "Record a few steps of this running vLLM or SGLang, which can stall it meanwhile"},
    shared_option(server_options, "server-key-file"),
    {"profile-dir", "FOLDER", "The folder that the server writes its traces to, if gpusol cannot tell"},
});

struct ProfileCommandRequest : ProfileRequest {
  std::optional<ServerTraceRequest> server;
};

// The setting `server` names those to watch, and must never start a profiler.
std::optional<ServerTraceRequest> read_server_trace_request(OptionReader& options, const LiveOptions& live) {
  if (!options.is_on_command_line("server")) {
    if (options.has("profile-dir"))
      options.reject("--profile-dir is for --server. Name a folder of traces without it");
    return std::nullopt;
  }
  if (live.serving.named.size() != 1) {
    options.reject("--server takes one server here, as in `gpusol profile --server localhost:8000`");
    return std::nullopt;
  }
  ServerTraceRequest request{
      .url = live.serving.named.front(), .key = live.serving.key, .procfs = live.roots.procfs};
  options.read("profile-dir", parse_existing_path, request.folder);
  request.folder = real_path(request.folder);
  return request;
}

ProfileCommandRequest read_profile_request(OptionReader& options, const SharedOptions& shared) {
  ProfileCommandRequest request{profile_request_for(options, shared),
                                read_server_trace_request(options, shared.source.live)};
  if (request.paths.empty() && !request.server)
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

CommandResult<> run_profile(const ProfileCommandRequest& request, const Log& log) {
  if (!request.server) return print_profile(request);
  // A mistake in the options must not cost a stall.
  if (auto checked = check_profile_page(request); !checked) return checked;
  catch_stop_signals();
  auto files = trace_server(*request.server, log);
  if (!files) return error_of(ExitCode::Failed, files);
  log.write(LogLevel::Info, fmt::format("the trace is in {}", fmt::join(*files, ", ")));
  ProfileRequest recorded = static_cast<const ProfileRequest&>(request);
  recorded.paths = std::move(*files);
  return print_profile(recorded);
}

}  // namespace

constexpr Command profile_command{
    .name = "profile",
    .task = Task::SpeedUp,
    .summary = "Read a profiler's trace, and name the line to change",
    .description =
        "Says where the time of a step goes, what each fix could save at most, and which line causes the "
        "loss. To record the trace as well, use `gpusol run --profile`.",
    .examples =
        "  gpusol profile trace.json.gz\n"
        "  gpusol profile traces/ --html profile.html    all the ranks of a job\n"
        "  gpusol profile --server localhost:8000        record a running server\n"
        "  gpusol profile report1.sqlite --gpu H200\n"
        "  gpusol profile --json kernels.ncu.csv",
    .operands = Operands::Profiles,
    .groups = {{{"Options", profile_options}, {"Tracing an inference server", profile_server_options}}},
    .run = read_and_run<read_profile_request, run_profile>};

}  // namespace gpusol
