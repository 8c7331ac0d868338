#include "os/fs/line_reader.hpp"

#include <cstring>
#include <utility>

namespace gpusol {
namespace {

constexpr std::size_t chunk_size = 64U << 10U;

std::size_t find_line_end(std::string_view text) {
  // Searching a piece at a time keeps a file of bare CRs from being scanned whole for each line.
  for (std::size_t start = 0; start < text.size(); start += 1024) {
    const auto piece = text.substr(start, 1024);
    const auto feed = piece.find('\n');
    const auto end = std::min(feed, piece.substr(0, feed).find('\r'));
    if (end != std::string_view::npos) return start + end;
  }
  return std::string_view::npos;
}

// Returns the size that is left.
std::size_t remove_nul_runs(char* bytes, std::size_t size) {
  constexpr std::string_view shortest_run{"\0\0\0\0", 4};
  std::size_t kept = 0;
  for (std::string_view rest{bytes, size}; !rest.empty();) {
    const auto text = rest.substr(0, rest.find(shortest_run));
    if (text.data() != bytes + kept) std::memmove(bytes + kept, text.data(), text.size());
    kept += text.size();
    rest.remove_prefix(std::min(rest.find_first_not_of('\0', text.size()), rest.size()));
  }
  return kept;
}

}  // namespace

bool LineReader::fill() {
  if (at_end_) return false;
  if (begin_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
  if (buffer_.size() < end_ + chunk_size) buffer_.resize(end_ + chunk_size);
  const auto size = input_.read({buffer_.data() + end_, chunk_size});
  if (!size) error_ = size.error();
  has_carriage_returns_ =
      has_carriage_returns_ || std::string_view{buffer_.data() + end_, size.value_or(0)}.contains('\r');
  end_ += skips_nul_runs_ ? remove_nul_runs(buffer_.data() + end_, size.value_or(0)) : size.value_or(0);
  at_end_ = size.value_or(0) == 0;
  return !at_end_;
}

std::optional<Line> LineReader::next() {
  if (std::exchange(after_carriage_return_, false) && peek(1).starts_with('\n')) ++begin_;
  for (std::size_t searched = 0; error_.empty();) {
    const auto text = unread();
    const auto rest = text.substr(searched);
    if (const auto end = has_carriage_returns_ ? find_line_end(rest) : rest.find('\n');
        end != std::string_view::npos) {
      after_carriage_return_ = text[searched + end] == '\r';
      begin_ += searched + end + 1;
      return Line{.text = {text.data(), searched + end}, .number = ++line_number_};
    }
    searched = text.size();
    if (searched > longest_line_ && !long_line_error_.empty()) {
      error_ = long_line_error_;
    } else if (searched > longest_line_) {
      error_ =
          fmt::format("line {} is longer than {} MiB, which no log has. Check that this is the right file",
                      line_number_ + 1, longest_line >> 20U);
    } else if (!fill() && error_.empty()) {
      if (searched == 0) break;
      const auto last = unread();
      begin_ = end_;
      return Line{.text = last, .number = ++line_number_, .ended = false};
    }
  }
  return std::nullopt;
}

std::string_view LineReader::peek(std::size_t size) {
  while (unread().size() < size && fill()) {
  }
  return unread();
}

std::size_t LineReader::read(std::span<char> into) {
  if (const auto size = unread().copy(into.data(), into.size()); size > 0 || at_end_) {
    begin_ += size;
    return size;
  }
  const auto size = input_.read(into);
  if (!size) error_ = size.error();
  at_end_ = size.value_or(0) == 0;
  return size.value_or(0);
}

std::optional<std::string> LineReader::take_rest(std::size_t limit, std::size_t padding) {
  if (state().size > limit || peek(limit + 1).size() > limit) return std::nullopt;
  buffer_.resize(std::exchange(end_, 0));
  buffer_.erase(0, std::exchange(begin_, 0));
  buffer_.reserve(buffer_.size() + padding);
  return std::exchange(buffer_, {});
}

}  // namespace gpusol
