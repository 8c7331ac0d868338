#include "sources/logs/values.hpp"

#include "base/strings.hpp"
#include "model/throttle.hpp"

namespace gpusol {
namespace {

constexpr std::size_t longest_bare_marker = std::string_view{"Not Supported"}.size();
constexpr Value not_a_number{.reading = Missing::OutOfRange, .why = LeftOut::NotANumber};

Value absent_or_garbage(std::string_view cell) {
  const auto reason = absence_marker(cell);
  return reason ? Value{.reading = *reason} : not_a_number;
}

// NVIDIA's tools write memory and clocks as whole numbers.
bool is_whole(const Column& column) {
  return column.from_vendor && (column.unit == Unit::Megahertz || column.scale == mebibyte);
}

// Whether the column's figure can be a thousand times `number`.
bool fits_as_thousands(double number, const Column& column) {
  const double value = number * 1000 * column.scale;
  switch (column.unit) {
    case Unit::OpenPercent:
    case Unit::Percent:
    case Unit::Celsius: return false;
    case Unit::Bytes: return value < 300 * gibibyte || column.unit_from_range;
    case Unit::Watts: return value < 3000;
    case Unit::Megahertz: return value < 20'000;
    default: return true;
  }
}

// The character that the number shows to be its decimal mark. 0 for "1,094", which could be either.
char evident_decimal_mark(std::string_view digits, const Column& column) {
  const auto last = digits.find_last_of(".,");
  const char mark = digits[last];
  const char other = mark == '.' ? ',' : '.';
  if (digits.find(mark) != last) return other;
  const bool could_group = digits.size() - last == 4 && last >= 1 && last <= 3 && digits.front() != '0';
  if (digits.contains(other) || !could_group) return mark;
  if (is_whole(column) && mark == ',') return '.';
  const bool is_share = column.unit == Unit::Percent || column.unit == Unit::Celsius;
  const bool may_group = mark == ',' ? !is_share : fits_as_thousands(to_number(digits).value_or(0), column);
  return may_group ? '\0' : mark;
}

// Three digits follow each mark for thousands. "90 10" and "90,10,5" are lists, and no numbers.
bool is_grouped_well(std::string_view digits, std::string_view marks) {
  for (auto at = digits.find_first_of(marks); at != std::string_view::npos;
       at = digits.find_first_of(marks)) {
    const bool follows_digit = at > 0 && is_digit(digits[at - 1]);
    if (follows_digit && (at > 3 || digits.starts_with("0 "))) return false;
    digits.remove_prefix(at + 1);
    auto after = digits;
    if (follows_digit && take_while(after, is_digit).size() != 3) return false;
  }
  return true;
}

}  // namespace

std::optional<Missing> absence_marker(std::string_view cell) {
  if (cell.empty()) return Missing::NotInSource;
  if (is_digit(cell.front()) || (is_letter(cell.front()) && cell.size() > longest_bare_marker))
    return std::nullopt;
  if (cell == "-") return Missing::NotSupported;
  const auto is = [cell](std::string_view marker) { return equals_ignoring_case(cell, marker); };
  if (is("[Insufficient Permissions]")) return Missing::NoPermission;
  if (is("[GPU is lost]")) return Missing::GpuLost;
  if (is("[GPU requires reset]")) return Missing::NeedsReset;
  if (is("[Unknown Error]") || is("ERR!")) return Missing::ReadFailed;
  if (is("N/A") || is("Not Supported") || (cell.starts_with('[') && cell.ends_with(']')))
    return Missing::NotSupported;
  if (is("NA") || is("NaN") || is("null") || is("None") || is("#N/A") || cell.starts_with("<<<"))
    return Missing::NotInSource;
  return std::nullopt;
}

char decimal_mark_in(std::string_view cell, const Column& column) {
  const auto digits = take_while(cell, [](char c) { return is_digit(c) || c == '.' || c == ','; });
  const auto marks = std::ranges::count_if(digits, [](char c) { return !is_digit(c); });
  if (marks != 1 || !is_digit(digits.front()) || !is_digit(digits.back()) ||
      std::ranges::any_of(cell, is_digit))
    return 0;
  return evident_decimal_mark(digits, column);
}

std::string_view unit_in(std::string_view rest) {
  const auto slash = rest.find('/');
  auto second = slash == std::string_view::npos ? std::string_view{} : trim(rest.substr(slash + 1));
  if (!take_number(second)) return trim(rest);
  const auto own = trim(rest.substr(0, slash));
  return own.empty() ? trim(second) : own;
}

Value value_of(double raw, const Column& column, double scale) {
  if (std::isnan(raw)) return {};
  if (is_dcgm_blank(raw)) return {.reading = Missing::NotSupported, .why = LeftOut::BlankMarker};
  Reading reading = plausible(raw * scale, column.unit);
  if (reading && column.role == Role::ThrottleMask)
    reading = throttle_from_mask(static_cast<std::uint64_t>(*reading));
  if (raw == 0 && column.field == &GpuReadings::last_xid)
    return {.reading = Missing::NoneSeen, .is_good = true};
  return {.reading = reading, .why = LeftOut::OutOfRange};
}

// Nothing for a 1 that could still be 1% or 100%.
std::optional<double> DcgmValues::scale_of(const DcgmField& field, double raw) {
  if (field.scale != scale_by_version) {
    if (field.id == 0) learned_scale_ = 100;
    return field.scale;
  }
  if (raw > 0 && raw < 1) learned_scale_ = 100;
  if (raw > 1 && raw <= 100) learned_scale_ = 1;
  return raw == 1 ? learned_scale_ : learned_scale_.value_or(1);
}

Value DcgmValues::store(const DcgmField& field, std::string_view text, Row& row) {
  Column column = reading_column(field.field);
  if (column.sol_source != SolSource::None) column.sol_source = SolSource::Dcgm;
  const auto raw = to_number(text);
  const auto scale = scale_of(field, raw.value_or(0));
  if (!scale) return {.why = LeftOut::UnknownUnit};
  const Value value = raw ? value_of(*raw, column, *scale) : absent_or_garbage(text);
  gpusol::store(column, value.reading, row);
  if (raw && field.scale == 100) {
    ++ratios_;
    ratios_over_one_ += *raw > 1.05 && *raw <= 100 ? 1 : 0;
  }
  return value;
}

Result<> DcgmValues::check_ratios() const {
  if (ratios_over_one_ <= 2 || ratios_over_one_ * 50 <= ratios_) return {};
  return failure(
      "{} of its {} values of DCGM's ratios lie above 1, so they seem to be in percent. Save them as DCGM "
      "gives "
      "them, from 0 to 1",
      ratios_over_one_, ratios_);
}

Value CellReader::accept(double raw, std::size_t size, const Column& column) {
  last_size_ = size;
  highest_ = std::max(highest_, raw);
  saw_fraction_ = saw_fraction_ || (raw > 0 && raw < 1);
  const Value value = value_of(raw, column, scale_);
  ++count_;
  if (value.reading == raw * scale_ && raw < 2e9 && column.field != &GpuReadings::last_xid)
    highest_good_ = std::max(highest_good_, raw);
  if (!value.reading && value.why == LeftOut::OutOfRange && raw > 0) ++too_high_;
  return value;
}

Reading CellReader::read_with_last_unit(std::string_view cell, const Column& column, char decimal_mark) {
  auto rest = cell;
  double raw = 0;
  if (scale_ == 0 || !take_number(rest, raw) || rest != unit_) return {};
  return decimal_mark != '.' && cell.contains('.') ? Reading{} : accept(raw, cell.size(), column).reading;
}

Result<Value> CellReader::read(std::string_view cell, const Column& column, char& decimal_mark) {
  if (cell == "-" && column.dash_is_zero) return Value{.reading = 0.0};
  if (const auto reason = absence_marker(cell)) return Value{.reading = *reason};
  if (column.unit == Unit::Count && (cell == "Yes" || cell == "No"))
    return Value{.reading = cell == "Yes" ? 1.0 : 0.0};
  const std::string text = without_styling(cell);
  std::string_view rest = trim(text);
  std::string digits{
      take_while(rest, [](char c) { return is_digit(c) || std::string_view{"+-.,' "}.contains(c); })};
  if (!is_grouped_well(trim(digits), " '")) return not_a_number;
  std::erase_if(digits, [](char c) { return c == ' ' || c == '\''; });

  char mark = '.';
  if (digits.contains(',') || (digits.contains('.') && (decimal_mark != '.' || is_whole(column)))) {
    mark = evident_decimal_mark(digits, column);
    if (mark == 0) mark = decimal_mark;
    if (mark == 0) {
      return failure(
          "'{}' can be read in two ways. Say which mark is the decimal one, with --decimal comma or "
          "--decimal point",
          cell);
    }
    if (decimal_mark == 0 && digits.contains(mark)) decimal_mark = mark;
  }
  if (!is_grouped_well(digits, mark == '.' ? "," : ".")) return not_a_number;
  std::erase(digits, mark == '.' ? ',' : '.');
  std::ranges::replace(digits, ',', '.');

  const std::string respelt = digits.append(rest);
  rest = respelt;
  const auto raw = take_number(rest);
  if (!raw) return not_a_number;
  const auto scale = unit_in(rest).empty() ? column.scale : scale_for_unit(column, unit_in(rest));
  if (!scale) return not_a_number;
  scale_ = column.unit_stated ? column.scale : *scale;
  highest_good_ = -1;
  auto suffix = cell;
  take_number(suffix);
  unit_ = trim(suffix) == trim(rest) ? suffix : rest;
  return accept(*raw, cell.size(), column);
}

bool CellReader::looks_cut_off(std::string_view cell) const {
  if (!cell.empty() && cell != "-" && absence_marker(cell)) return false;
  return unit_.empty() ? cell.size() < last_size_ : !cell.ends_with(unit_);
}

Value read_throttle_mask(std::string_view cell) {
  auto digits = cell;
  const int base = take_prefix(digits, "0x") ? 16 : 10;
  if (const auto mask = to_integer<std::uint64_t>(digits, base)) {
    return value_of(static_cast<double>(*mask), reading_column(&GpuReadings::throttle), 1);
  }
  if (cell == "none") return {.reading = 0.0};
  std::uint64_t mask = 0;
  for (const auto name : split(cell, ' ')) mask |= throttle_bit(name);
  return mask != 0 ? Value{.reading = throttle_from_mask(mask)} : absent_or_garbage(cell);
}

Value read_throttle_flag(std::string_view cell, std::uint64_t bit) {
  const auto share = to_number(cell);
  if (equals_ignoring_case(cell, "Active") || share > 0) return {.reading = throttle_from_mask(bit)};
  if (equals_ignoring_case(cell, "Not Active") || share == 0) return {.reading = 0.0};
  return absent_or_garbage(cell);
}

}  // namespace gpusol
