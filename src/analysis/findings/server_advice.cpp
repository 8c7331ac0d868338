#include "analysis/findings/server_advice.hpp"

#include <algorithm>
#include <array>

namespace gpusol {
namespace {

constexpr std::string_view for_small_steps =
    "This is usual for a server with small batches. Send it more requests at once or run fewer replicas, and "
    "check that its CUDA graphs are on.";

constexpr auto server_advice = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"underfilled", for_small_steps},
    {"latency-bound", for_small_steps},
    {"busy-but-underused", for_small_steps},
    {"memory-bound",
     "That is usual while a server generates. More requests at once, quantized weights or an FP8 KV cache "
     "give more tokens for the same memory traffic."},
    {"input-bound",
     "If no requests wait, the server only lacks traffic. If some do, its scheduler or tokenizer is too "
     "slow: give it "
     "more CPU cores, and check that its CUDA graphs are on."},
    {"recurring-pauses",
     "A server pauses when it has no requests. Send it steadier traffic, or run fewer replicas."},
    {"no-tensor-cores", "Serve the model in a type of 16 bits or fewer, such as with --dtype bfloat16."},
    {"communication-bound",
     "Split the model over fewer GPUs, and run more replicas. `gpusol size` shows which split keeps your "
     "latency."},
    {"memory-near-full",
     "A server takes most of the memory for its KV cache on purpose. Lower that share only if it runs out of "
     "memory."},
});

}  // namespace

void advise_servers(const RunSeries& series, std::span<Finding> findings) {
  const auto runs_server = [&](const std::string& id) {
    const GpuSeries* gpu = series.find(id);
    return gpu != nullptr && gpu->runs_server;
  };
  for (Finding& finding : findings) {
    const auto* own =
        std::ranges::find_if(server_advice, [&](const auto& entry) { return entry.first == finding.id; });
    if (own != server_advice.end() && std::ranges::any_of(finding.gpus, runs_server))
      finding.advice = own->second;
  }
}

}  // namespace gpusol
