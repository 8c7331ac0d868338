#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/plan/rules.hpp"

// What a workload has and uses, and the steps from one size to another.
namespace gpusol::planning {

// Sizes are sums of floats, and must not go up a grain for that.
double round_up(double size, double grain) {
  return std::round(std::max(1.0, std::ceil((size / grain) - 1e-6)) * grain * 1e6) / 1e6;
}

Reading current_size(CurveView sizes, bool has_finished) {
  if (sizes.empty()) return {};
  const CurveView day = has_finished ? sizes : since(sizes, sizes.back().slot - slots_per_day);
  // A slot in which pods come and go has a size that never was, and so may the last.
  auto runs = day | std::views::chunk_by([](const Point& left, const Point& right) {
                return std::abs(left.value - right.value) < 0.005 * left.value;
              });
  std::vector<double> steady;
  for (const auto run : runs) {
    if (run.size() >= 3 && (steady.empty() || steady.back() != run.front().value))
      steady.push_back(run.front().value);
  }
  if (steady.empty()) return quantile_of(day, 1);
  return steady.size() <= 2 && !has_finished && std::ranges::is_sorted(steady, std::greater{})
             ? steady.back()
             : std::ranges::max(steady);
}

double gpu_grain(Kind kind, const Demand& demand) {
  return kind == Kind::Serving && demand.is_single ? demand.replica_gpus : 1;
}

void add_steps(Resource& resource, double grain) {
  const double target = *resource.target;
  double size = *resource.allocated;
  while (size > target * 1.0001) {
    double next = std::max(target, round_up(0.8 * size, grain));
    if (next > size * 0.9999) {
      next = size > grain * 1.0001 ? std::max(target, round_up(size - grain, grain)) : target;
      resource.larger_steps.push_back(next);
    }
    resource.steps.push_back(size = next);
  }
}

Use use_of(const Demand& demand, ResourceId resource, const PlanOptions& options) {
  const auto limit = [&](Channel channel) {
    return demand.unknown_limits[channel] ? Curve{} : curve_of(demand, channel);
  };
  const auto use = [&](std::string_view unit, Channel channel, Curve allocated) {
    return Use{unit, curve_of(demand, channel), std::move(allocated),
               demand.channels.at(channel).mean_before_coarsening()};
  };
  const auto stated = [&](Reading each) {
    if (!each) return Curve{};
    return curve_of(demand, [&](Slot slot) { return each.times(demand.whole(Nodes, slot).value_or(NAN)); });
  };
  switch (resource) {
    case GpuResource: return use("GPUs", Load, curve_of(demand, Gpus));
    case GpuMemoryResource:
      if (Curve cache = demand.is_single ? mean_curve(demand, Cache, CacheServers) : Curve{}; !cache.empty())
        return {"% of KV cache", cache, {{cache.back().slot, 100}}};
      return use("GiB", GpuMemory, limit(GpuMemorySize));
    case CpuResource: return use("cores", Cpu, limit(CpuLimit));
    case MemoryResource: return use("GiB", Memory, limit(MemoryLimit));
    case NetworkResource:
      return use("MB/s", Network,
                 options.network_limit ? stated(options.network_limit) : limit(NetworkLimit));
    default: return use("MB/s", Storage, stated(options.storage_limit));
  }
}

Service service_of(const Demand& demand, Slot from) {
  if (!demand.has_server) return {};
  const Curve queues = curve_of(demand, [&](Slot slot) {
    const Reading servers = demand.at(Queues, slot);
    return servers.value_or(0) > 0 ? Reading{100} : servers;
  });
  return {mean_of(since(curve_of(demand, Tokens), from)),
          mean_of(since(mean_curve(demand, FirstToken, FirstTokenServers), from)),
          mean_of(since(mean_curve(demand, PerToken, PerTokenServers), from)), mean_of(since(queues, from))};
}

}  // namespace gpusol::planning
