#include "commands/common/progress_bar.hpp"

#include <unistd.h>

#include <utility>

#include "views/text/format.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view clear_line = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar(const Log& log)
    : log_{&log},
      on_terminal_{::isatty(STDERR_FILENO) == 1},
      due_at_{std::chrono::steady_clock::now() + (on_terminal_ ? 300ms : 2s)} {}

ProgressBar::~ProgressBar() {
  if (drawn_) std::ignore = write_all(STDERR_FILENO, clear_line);
}

bool ProgressBar::is_due() {
  const auto now = std::chrono::steady_clock::now();
  if (now < due_at_ || !log_->shows(LogLevel::Info)) return false;
  due_at_ = now + (on_terminal_ ? 100ms : 10s);
  return true;
}

void ProgressBar::update(double share) {
  if (is_due())
    show(fmt::format("reading: {}{:.0f}%", on_terminal_ ? '[' + bar(100 * share, 40) + "] " : "",
                     100 * share));
}

void ProgressBar::update(const InputState& state) {
  if (std::exchange(position_, state.position) == state.position || !is_due()) return;
  const auto megabytes = [](std::uint64_t bytes) { return bytes / 1'000'000; };
  const auto text = state.size == 0 ? fmt::format("reading: {} MB", megabytes(state.position))
                                    : fmt::format("reading: {}% of {} MB",
                                                  std::min(state.position, state.size) * 100 / state.size,
                                                  megabytes(state.size));
  show(text);
}

void ProgressBar::show(const std::string& text) {
  if (on_terminal_) {
    std::ignore = write_all(STDERR_FILENO, fmt::format("{}gpusol: {}", clear_line, text));
    drawn_ = true;
  } else {
    log_->write(LogLevel::Info, text);
  }
}

}  // namespace gpusol
