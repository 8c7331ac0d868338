#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpusol {

/// Splits the lines of a table. The cells point into the line or the splitter, until the next call.
class CellSplitter {
 public:
  /// The separator ' ' stands for any run of white space. With any other, cells can be quoted.
  /// Cells come without quotes and without the white space around them.
  std::vector<std::string_view>& split(std::string_view line, char separator);

  /// Whether the last line ended inside quotes.
  [[nodiscard]] bool quote_left_open() const { return quote_left_open_; }

 private:
  bool split_without_quotes(std::string_view line, char separator);
  std::string_view take_quoted(std::string_view& line);

  std::vector<std::string_view> cells_;
  std::string unquoted_;
  bool quote_left_open_ = false;
};

}  // namespace gpusol
