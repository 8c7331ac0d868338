#include "sources/live/capture/server_tracer.hpp"

#include <unistd.h>

#include <map>

#include "base/json_writer.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "os/fs/input.hpp"
#include "os/net/http_client.hpp"
#include "os/stop.hpp"
#include "sources/live/serving/sockets.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr int server_steps = 10;

enum class TracedEngine : std::uint8_t { Vllm, Sglang };

HttpResult ask_server(const ServerTraceRequest& request, std::string_view route,
                      const std::optional<std::string>& body = std::nullopt) {
  // A server answers only once it has written the trace, which can take minutes.
  HttpCall call{
      .url = request.url, .timeout = body ? 900s : 10s, .max_bytes = 32U << 20U, .token = request.key};
  call.url.path += route;
  call.posts = body.has_value();
  call.body = body.value_or("");
  if (body) call.headers = {{"Content-Type", "application/json"}};
  return http_call(call);
}

std::string refusal_of(const HttpResult& reply) {
  if (!reply) return reply.error().message;
  if (reply->wants_key()) return "it wants a key. Give that with --server-key-file or GPUSOL_SERVER_KEY";
  return fmt::format("it answered with status {}: {}", reply->status, shortened(trim(reply->body), 200));
}

Result<TracedEngine> identify_engine(const ServerTraceRequest& request) {
  std::string problem = "it is neither vLLM nor SGLang. Start it under `gpusol run --profile` instead";
  for (const auto& [route, vllm_sign, sglang_sign] : {std::tuple{"/v1/models", R"("vllm")", R"("sglang")"},
                                                      {"/metrics", "vllm:", "sglang:"},
                                                      {"/get_server_info", "vllm_config", "tp_size"}}) {
    const auto reply = ask_server(request, route);
    if (!reply || reply->wants_key()) problem = refusal_of(reply);
    if (!reply) break;
    if (reply->status == 200 && reply->body.contains(sglang_sign)) return TracedEngine::Sglang;
    if (reply->status == 200 && reply->body.contains(vllm_sign)) return TracedEngine::Vllm;
  }
  return failure("cannot profile {}: {}", request.url.text(), problem);
}

// /proc/PID of the process that listens there. Empty if it is not on this machine, or cannot be seen.
std::string find_server_process(const ServerTraceRequest& request) {
  for (const std::string& name : list_directory(request.url.is_loopback() ? request.procfs : "")) {
    std::string folder = fmt::format("{}/{}", request.procfs, name);
    if (!is_digits(name) || !is_same_file(folder + "/ns/net", request.procfs + "/self/ns/net")) continue;
    const auto listeners = listeners_of(folder);
    if (listeners && std::ranges::contains(*listeners, request.url.port, &Listener::port)) return folder;
  }
  return {};
}

// As an option, as a member of --profiler-config, or as VLLM_TORCH_PROFILER_DIR or SGLANG_TORCH_PROFILER_DIR.
std::string configured_folder(const std::string& process) {
  const std::string settings =
      read_file(process + "/cmdline").value_or("") + read_file(process + "/environ").value_or("");
  std::string plain = lower_case(settings);
  std::ranges::replace(plain, '-', '_');
  constexpr std::string_view name = "torch_profiler_dir";
  const auto at = plain.find(name);
  if (process.empty() || at == std::string::npos) return {};
  std::string_view rest = std::string_view{settings}.substr(at + name.size());
  take_while(rest, [](char c) { return is_space(c) || c == '"' || c == '=' || c == ':'; });
  return std::string{take_while(rest, [](char c) { return c != '\0' && c != '"'; })};
}

/// The traces that appear in a folder from now on.
class NewTraces {
 public:
  explicit NewTraces(std::string folder) : folder_{std::move(folder)}, earlier_{list_directory(folder_)} {}

  /// Until some have come and stopped growing. Empty if none has come by the deadline.
  [[nodiscard]] std::vector<std::string> await(Deadline deadline) const {
    auto sizes = current_sizes();
    for (Deadline changed_at = steady_now(); !folder_.empty() && !stop_requested();) {
      if (steady_now() > (sizes.empty() ? deadline : changed_at + 2s)) break;
      sleep_until(steady_now() + 100ms);
      if (auto now = current_sizes(); now != sizes)
        std::tie(sizes, changed_at) = std::pair{now, steady_now()};
    }
    std::vector<std::string> files;
    for (const auto& [file, size] : sizes) {
      if (!file.ends_with(".tmp")) files.push_back(file);
    }
    return files;
  }

 private:
  [[nodiscard]] std::map<std::string, std::uint64_t> current_sizes() const {
    std::map<std::string, std::uint64_t> sizes;
    for (const std::string& name : list_directory(folder_)) {
      const std::string file = folder_ + '/' + name;
      // vLLM's front end writes a trace too, which has no GPU in it.
      if (!name.contains("trace.json") || name.contains("async_llm") || !is_regular_file(file) ||
          std::ranges::contains(earlier_, name))
        continue;
      const auto input = Input::open(file);
      sizes[file] = input ? input->state().size : 0;
    }
    return sizes;
  }

  std::string folder_;
  std::vector<std::string> earlier_;
};

Result<> start_server_profile(const ServerTraceRequest& request, TracedEngine engine,
                              const std::string& folder) {
  JsonWriter json;
  json.object([&] {
    json.key(engine == TracedEngine::Vllm ? "max_iterations" : "num_steps").integer(server_steps);
    if (engine == TracedEngine::Vllm) return;
    json.key("with_stack").boolean(true);
    json.key("record_shapes").boolean(true);
    if (!folder.empty()) json.key("output_dir").text(folder);
  });
  const auto reply = ask_server(request, "/start_profile", std::string{json.finish_line()});
  if (reply && reply->status == 200) return {};
  if (reply && reply->status == 404 && engine == TracedEngine::Vllm) {
    return failure(
        "this vLLM has no route for profiling. Start it with --profiler-config "
        R"('{{"profiler":"torch","torch_profiler_dir":"/tmp/traces","torch_profiler_record_shapes":true}}', )"
        "or before release 0.13 with VLLM_TORCH_PROFILER_DIR=/tmp/traces");
  }
  return failure("{} did not start its profiler: {}", request.url.text(), refusal_of(reply));
}

}  // namespace

Result<std::vector<std::string>> trace_server(const ServerTraceRequest& request, const Log& log) {
  const auto engine = identify_engine(request);
  if (!engine) return error_of(engine);
  const bool is_vllm = *engine == TracedEngine::Vllm;
  const std::string process = find_server_process(request);
  std::string folder = request.folder.empty() ? configured_folder(process) : request.folder;
  if (folder.empty() && !is_vllm) folder = "/tmp";
  if (!folder.empty() && !folder.starts_with('/')) folder.insert(0, real_path(process + "/cwd") + '/');
  const bool is_in_container = request.folder.empty() && !folder.empty() && !process.empty() &&
                               !is_same_file(process + "/root/.", "/");
  const NewTraces traces{is_in_container ? process + "/root" + folder : folder};

  const bool is_watched = ::isatty(STDERR_FILENO) == 1;
  log.write(LogLevel::Warning,
            fmt::format("profiling can stall this server: it answers no request while it writes the trace, "
                        "which can take minutes{}",
                        is_watched ? ". It starts in 3 s, unless you press Ctrl-C" : ""));
  if (is_watched) sleep_until(steady_now() + 3s);
  if (stop_requested()) return failure("stopped before the server was asked");
  // A folder that SGLang cannot write to would crash it, so it is sent only one that the user has named, or
  // that it is seen to use anyway.
  const bool is_known = !request.folder.empty() || read_file(process + "/environ");
  if (const auto started = start_server_profile(request, *engine, is_known ? folder : ""); !started)
    return error_of(started);

  // SGLang stops by itself after its steps, which an idle server never takes. Most releases of vLLM do not.
  if (is_vllm) sleep_until(steady_now() + 1s);
  auto files = is_vllm ? std::vector<std::string>{} : traces.await(steady_now() + 10s);
  if (!files.empty()) return files;
  const auto stopped = ask_server(request, "/stop_profile", "");
  if (!stopped || (is_vllm && stopped->status != 200)) {
    return failure("{0} may still be recording: {1}. Stop it with `curl -X POST {0}/stop_profile`",
                   request.url.text(), refusal_of(stopped));
  }
  files = traces.await(steady_now() + 5s);
  if (stop_requested()) return failure("stopped. The server's profiler has stopped too");
  if (!files.empty()) return files;
  return failure(
      "the server has stopped recording, but no new trace shows on this machine. It writes to {} on its own "
      "disk. Run `gpusol profile` on those files, or name that folder with --profile-dir if it is mounted "
      "here",
      folder.empty() ? "its torch_profiler_dir" : folder);
}

}  // namespace gpusol
