#pragma once

#include <memory>

#include "platform/line_reader.hpp"
#include "sources/logs/options.hpp"
#include "store/frame_source.hpp"
#include "store/ledger.hpp"

namespace gpusol {

/// The frames of one log or recording, whose kind is known by its content. Errors name the file.
class LogFile final : public FrameSource {
 public:
  /// `options` must outlive the file.
  static Result<std::unique_ptr<LogFile>> open(const std::string& path, const LogOptions& options);

  LogFile(std::string name, Input input) : lines_{std::move(input)}, ledger_{std::move(name)} {}

  /// A file without a single sample is an error.
  Result<bool> next(Frame& frame) override;

  [[nodiscard]] const Ledger& ledger() const { return ledger_; }
  [[nodiscard]] const InputState& state() const { return lines_.state(); }

 private:
  Result<> choose_reader(const LogOptions& options);
  [[nodiscard]] std::unexpected<std::string> cannot_read(std::string_view cause) const;

  LineReader lines_;
  Ledger ledger_;
  std::unique_ptr<FrameSource> frames_;
  bool any_frame_ = false;
};

}  // namespace gpusol
