#pragma once

#include <memory>

#include "os/fs/line_reader.hpp"
#include "sources/logs/options.hpp"
#include "sources/logs/read_ahead.hpp"
#include "store/frame_source.hpp"
#include "store/read_issues.hpp"

namespace gpusol {

/// The frames of one log or recording, whose kind is known by its content. Errors name the file.
class LogFile final : public FrameSource {
 public:
  /// `options` must outlive the file.
  static Result<std::unique_ptr<LogFile>> open(const std::string& path, const LogOptions& options);

  LogFile(std::string name, Input input) : lines_{std::move(input)}, issues_{std::move(name)} {}

  /// A file without a single sample is an error. After the end or an error, it must not be called again.
  Result<bool> next(Frame& frame) override;

  [[nodiscard]] const std::string& name() const { return issues_.source(); }
  [[nodiscard]] const InputState& state() const {
    return ahead_ != nullptr ? ahead_->state() : lines_.state();
  }

  /// With LogOptions::read_to_end, only once `next` has returned false.
  void add_to(Notices& notices) const;

 private:
  Result<> open_reader(const LogOptions& options);
  [[nodiscard]] std::unexpected<std::string> cannot_read(std::string_view cause) const;

  LineReader lines_;
  ReadIssues issues_;
  ReadIssues row_issues_{issues_.source()};  ///< Apart, since rows may be read in another thread.
  const ReadAhead* ahead_ = nullptr;
  std::unique_ptr<FrameSource> frames_;
  std::string_view when_empty_;
  bool any_frame_ = false;
};

}  // namespace gpusol
