#include "sources/logs/tables/row_splitter.hpp"

#include "base/strings.hpp"
#include "sources/logs/column.hpp"
#include "sources/logs/columns/header_words.hpp"

namespace gpusol {
namespace {

using Cells = std::vector<std::string_view>;

std::string_view spanning(std::string_view first, std::string_view last) {
  return {first.begin(), last.end()};
}

// amd-smi writes "126 W" and "8.8/ 24.0 GB" among cells that are separated by spaces.
void join_units(Cells& cells) {
  for (std::size_t at = 1; at < cells.size(); ++at) {
    const auto word = cells[at];
    const bool is_unit = word == "%" || word == "W" || word == "°C" || word == "MHz" ||
                         word.ends_with("b/s") || word == "MB" || word == "GB" || word == "MiB" ||
                         word == "GiB";
    const auto before = cells[at - 1];
    if (!before.ends_with('/') && !(is_unit && (is_digit(before.back()) || before == "N/A"))) continue;
    cells[at - 1] = spanning(cells[at - 1], word);
    cells.erase(cells.begin() + static_cast<std::ptrdiff_t>(at--));
  }
}

// amd-smi writes a list such as [0, 0] without quotes. No figure is one, so its first piece will do.
void drop_rests_of_lists(Cells& cells) {
  bool in_list = false;
  std::erase_if(cells, [&](std::string_view cell) {
    const bool is_rest = in_list;
    in_list = (in_list || cell.starts_with('[')) && !cell.ends_with(']');
    return is_rest;
  });
}

// Python's logging and `date -Ins` put a comma before the fraction of a second.
void join_fraction_of_time(Cells& cells) {
  const auto time = cells[0];
  auto zone = cells[1];
  const auto digits = take_while(zone, is_digit).size();
  if (time.size() < 8 || time[time.size() - 3] != ':' || time.end() + 1 != cells[1].begin() ||
      (digits != 9 && (digits != 3 || !zone.empty())))
    return;
  cells[1] = spanning(time, cells[1]);
  cells.erase(cells.begin());
}

}  // namespace

RowSplitter::RowSplitter(const TableHeader& header)
    : separator_{header.separator}, width_{header.names.size()} {
  if (header.names.empty()) return;
  has_entity_ = std::ranges::any_of(header.names,
                                    [](const auto& name) { return equals_ignoring_case(name, "entity"); });
  ends_with_command_ = header.names.back() == "command";
  starts_with_time_ = words_of(header.names.front()).has(tag::time);
}

const Cells* RowSplitter::split(std::string_view line) {
  Cells& cells = splitter_.split(line, separator_);
  words_before_ = {};
  const bool starts_with_word = !cells.empty() && !cells.front().empty() && is_letter(cells.front().front());
  if (splitter_.quote_left_open() || (starts_with_word && titles_summary(cells.front()))) return nullptr;
  const bool fits = separator_ == ' ' ? fit_words(cells) : fit_cells(cells);
  return fits ? &cells : nullptr;
}

bool RowSplitter::fit_cells(Cells& cells) {
  while (cells.size() > width_ && cells.back().empty()) cells.pop_back();
  if (cells.size() > width_) drop_rests_of_lists(cells);
  if (!starts_with_time_) return cells.size() == width_;
  if (cells.size() == width_ + 1 && separator_ == ',') join_fraction_of_time(cells);
  // `echo "$(date),$(nvidia-smi …)"` gives only the first GPU's line a time.
  const auto first = cells.front();
  if (cells.size() + 1 == width_ && width_ > 2 && last_time_.size() >= 8 && !first.contains(':') &&
      (first.size() + 2 < last_time_.size() || is_letter(first.front()))) {
    cells.insert(cells.begin(), last_time_);
    return true;
  }
  if (cells.size() == width_) last_time_ = first;
  return cells.size() == width_;
}

bool RowSplitter::fit_words(Cells& cells) {
  if (has_entity_) {
    const auto kind = std::ranges::find_if(cells, [](auto cell) { return cell.starts_with("GPU"); });
    if (cells.end() - kind < 2) return false;
    kind[0] = spanning(kind[0], kind[1]);
    cells.erase(kind + 1);
  }
  if (cells.size() > width_) join_units(cells);
  if (cells.size() <= width_) return cells.size() == width_;
  if (ends_with_command_ && (starts_with_time_ || to_integer<short>(cells.front()))) {
    cells.resize(width_);
    return true;
  }
  // Surplus words at the start are a time with spaces in it.
  const auto surplus = std::ssize(cells) - static_cast<std::ptrdiff_t>(width_);
  if (starts_with_time_) {
    cells[surplus] = spanning(cells.front(), cells[surplus]);
  } else {
    words_before_ = spanning(cells.front(), cells[surplus - 1]);
  }
  cells.erase(cells.begin(), cells.begin() + surplus);
  return true;
}

}  // namespace gpusol
