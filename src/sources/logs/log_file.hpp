#pragma once

#include <memory>

#include "sources/logs/interval_assigner.hpp"
#include "sources/logs/log_lines.hpp"
#include "sources/logs/options.hpp"

namespace gpusol {

/// The frames of one log or recording, whose kind is known by its content. Errors name the file.
class LogFile final : public FrameSource {
 public:
  /// A file that `is_one_of_many` holds neither a descriptor nor a thread.
  static Result<std::unique_ptr<LogFile>> open(const std::string& path, const LogOptions& options,
                                               bool is_one_of_many = false);

  LogFile(std::string name, Input input, LogOptions options)
      : options_{std::move(options)}, lines_{std::move(input)}, issues_{std::move(name)} {}

  /// A file without a single sample is an error. After the end or an error, it must not be called again.
  Result<bool> next(Frame& frame) override;

  [[nodiscard]] const std::string& name() const { return issues_.source(); }
  [[nodiscard]] const InputState& state() const { return *state_; }

  /// Whether gpusol worked out its samples' intervals, which a recording states itself.
  [[nodiscard]] bool has_rows() const { return assigner_ != nullptr; }
  /// Once there has been a frame, and until the end: whether it has a single time.
  [[nodiscard]] bool is_snapshot() const { return assigner_ != nullptr && assigner_->is_snapshot(); }

  /// With LogOptions::read_to_end, only once `next` has returned false.
  void add_to(Notices& notices) const { issues_.add_to(notices); }

 private:
  Result<> open_reader(const std::string& path, bool is_one_of_many);
  Result<> check_lost_rows();
  [[nodiscard]] Warning commonest_warning() const;
  [[nodiscard]] std::unexpected<std::string> cannot_read(std::string_view cause) const;

  LogOptions options_;  ///< With what the file's content has settled.
  LineReader lines_;
  std::optional<LogLines> log_lines_;
  ReadIssues issues_;
  // The members above can belong to the thread that reads ahead, and must not share a cache line with these.
  alignas(64) const InputState* state_ = &lines_.state();
  std::optional<ReadIssues> assigner_issues_;  ///< While `issues_` belongs to that thread.
  const IntervalAssigner* assigner_ = nullptr;
  std::unique_ptr<FrameSource> frames_;
  std::string_view when_empty_;
  bool any_frame_ = false;
  std::uint64_t samples_ = 0;
};

}  // namespace gpusol
