#include "sources/live/host/owner.hpp"

#include "base/strings.hpp"

namespace gpusol {
namespace {

bool is_hex(char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); }

// "podUID", or "kubepods-burstable-podUID.slice" with '_' for '-'.
std::optional<Owner> pod_in(std::string_view part, std::string_view above) {
  const auto start = part.rfind("pod");
  // Seen from another pod, the path leaves out the ancestors that the two share.
  const bool is_of_kubelet =
      above.contains("kubepods") || part.contains("kubepods") || (above.starts_with("/../") && start == 0);
  if (start == std::string_view::npos || !is_of_kubelet) return std::nullopt;
  auto rest = part.substr(start + 3);
  std::string uid{take_while(rest, [](char c) { return is_hex(c) || c == '-' || c == '_'; })};
  if (uid.size() < 8 || !(rest.empty() || rest.starts_with(".slice"))) return std::nullopt;
  std::ranges::replace(uid, '_', '-');
  return Owner{.scheduler = "kubernetes", .id = "pod/" + uid};
}

// "job_4411", or since Slurm 26.05 an opaque id such as "s5K1KKYAYG5D00".
std::optional<Owner> slurm_job_in(std::string_view part, std::string_view above) {
  const bool numbered = above.contains("slurm") && take_prefix(part, "job_");
  if (!numbered && !(above.ends_with("slurmstepd.scope/") && part != "system")) return std::nullopt;
  return Owner{.scheduler = "slurm", .id = "slurm/" + std::string{part}};
}

// "docker-ID.scope", "libpod-ID.scope", or the bare id.
std::optional<Owner> container_in(std::string_view part, std::string_view above) {
  constexpr std::size_t id_size = 64;
  if (part.ends_with(".scope")) part.remove_suffix(std::string_view{".scope"}.size());
  const auto id = part.substr(part.rfind('-') + 1);
  if (id.size() != id_size || !std::ranges::all_of(id, is_hex) || part.contains("conmon"))
    return std::nullopt;
  Owner owner{.scheduler = "container", .id = "container/" + std::string{id.substr(0, 12)}};
  if (part.starts_with("docker-") || above.ends_with("docker/")) owner.scheduler = "docker";
  if (part.starts_with("libpod-")) owner.scheduler = "podman";
  return owner;
}

}  // namespace

std::optional<Owner> owner_of_cgroup(std::string_view path) {
  std::optional<Owner> outermost;
  for (auto rest = path; !rest.empty();) {
    const auto above = path.substr(0, path.size() - rest.size());
    const auto part = take_until(rest, '/');
    auto owner = slurm_job_in(part, above);
    if (!owner && !outermost) owner = pod_in(part, above).or_else([&] { return container_in(part, above); });
    if (!owner) continue;
    owner->path = path.substr(0, above.size() + part.size());
    if (owner->scheduler == "slurm") return owner;
    outermost = std::move(owner);
  }
  return outermost;
}

std::optional<Owner> owner_of_process(std::string_view cgroups) {
  std::optional<Owner> first;
  for (auto line : split(cgroups, '\n')) {
    take_until(line, ':');
    take_until(line, ':');
    auto owner = owner_of_cgroup(line);
    if (owner && owner->scheduler == "slurm") return owner;
    if (!first) first = std::move(owner);
  }
  return first;
}

}  // namespace gpusol
