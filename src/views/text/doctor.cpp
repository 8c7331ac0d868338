#include "views/text/doctor.hpp"

#include <fmt/ranges.h>

#include <ranges>

namespace gpusol {
namespace {

// A cause that was given once is not spelt out again.
class Causes {
 public:
  std::string once(const std::string& detail) {
    for (const auto& [earlier, where] : given_) {
      if (const auto at = detail.find(earlier); at != std::string::npos)
        return fmt::format("{}See {} above.", detail.substr(0, at), where);
    }
    return detail + '.';
  }

  void remember(const std::string& detail, std::string where) {
    const auto last = detail.rfind(". ");
    if (detail.size() > page_width) given_.emplace_back(detail, where);
    if (last != std::string::npos && detail.size() - last > page_width)
      given_.emplace_back(detail.substr(last + 2), std::move(where));
  }

 private:
  std::vector<std::pair<std::string, std::string>> given_;
};

std::string gap_lines(const std::vector<Gap>& gaps, Causes& causes) {
  std::string text;
  for (const auto& gap : gaps) {
    text += wrapped("  missing  ", fmt::format("{} ({})", fmt::join(gap.keys, ", "), name_of(gap.reason)));
    text += wrapped("           → ", causes.once(gap.detail));
  }
  return text;
}

std::string gpu_lines(const GpuDoctorReport& gpu, Causes& causes) {
  std::string text;
  for (const auto& route : gpu.routes) {
    text += wrapped(fmt::format("  {:<8} {:<12} ", route.ok ? "works" : "fails", route.name),
                    route.ok ? "" : causes.once(route.detail));
    causes.remember(route.detail, route.name);
  }
  return text + gap_lines(gpu.gaps, causes);
}

bool are_alike(const GpuDoctorReport& left, const GpuDoctorReport& right) {
  return left.name == right.name && left.routes == right.routes &&
         std::ranges::equal(left.gaps, right.gaps, {}, &Gap::keys, &Gap::keys);
}

}  // namespace

std::string doctor_text(const DoctorReport& report) {
  std::string text;
  Causes causes;
  for (const auto& check : report.checks) {
    text += wrapped(fmt::format("{:<8} {:<10} ", name_of(check.status), check.id), check.detail + '.');
    causes.remember(check.detail, check.id);
  }
  for (const auto alike : report.gpus | std::views::chunk_by(are_alike)) {
    const GpuDoctorReport& gpu = alike.front();
    const auto labels =
        alike | std::views::transform([](const auto& each) { return gpu_label(each.index, each.id); });
    const bool has_sol = std::ranges::any_of(gpu.routes, &SourceStatus::ok);
    text += '\n' + wrapped("", fmt::format("GPU {}: {}, {}", fmt::join(labels, ", "),
                                           short_gpu_name(gpu.name), has_sol ? "with SOL" : "without SOL"));
    text += gpu_lines(gpu, causes);
  }
  if (!report.host_gaps.empty()) text += "\nHost\n" + gap_lines(report.host_gaps, causes);
  return text;
}

std::string chip_plan_text(const ChipPlan& plan) {
  std::string text =
      wrapped("", fmt::format("{}: {} in {} pass, planned with {}", plan.chip,
                              counted(plan.metrics.size(), "counter"), plan.passes, plan.library)) +
      '\n';
  for (const auto [role, metric] : std::views::zip(plan.roles, plan.metrics))
    text += fmt::format("{:<10} {}\n", role, metric);
  if (!plan.roles_left_out.empty())
    text += '\n' + wrapped("Not supported: ", fmt::to_string(fmt::join(plan.roles_left_out, ", ")));
  return text;
}

}  // namespace gpusol
