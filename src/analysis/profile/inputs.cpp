#include "analysis/profile/inputs.hpp"

#include <fmt/ranges.h>

#include <array>
#include <ranges>

#include "base/strings.hpp"

namespace gpusol::profiling {
namespace {

struct TypeSpelling {
  std::string_view names;
  ElementType type;
};

constexpr auto type_spellings = std::to_array<TypeSpelling>({
    {"float", {"fp32", 4, Precision::Fp32}},
    {"bfloat16", {"bf16", 2, Precision::Half}},
    {"half", {"fp16", 2, Precision::Half}},
    {"double", {"fp64", 8, Precision::Fp64}},
    {"long int|long|long long|__int64", {"int64", 8}},
    {"int", {"int32", 4}},
    {"short int|short", {"int16", 2}},
    {"signed char|char", {"int8", 1, Precision::Int8}},
    {"unsigned char|byte", {"uint8", 1}},
    {"bool", {"bool", 1}},
});

// The items of a JSON array, as text.
std::vector<std::string_view> list_items(std::string_view list) {
  std::vector<std::string_view> items;
  int depth = 0;
  bool in_string = false;
  std::size_t start = 0;
  for (std::size_t at = 0; at < list.size(); ++at) {
    const char c = list[at];
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if (depth == 1 && (c == ',' || c == ']')) items.push_back(trim(list.substr(start, at - start)));
    if (c == '[') ++depth;
    if (c == ']') --depth;
    if (depth == 1 && (c == '[' || c == ',')) start = at + 1;
  }
  for (auto& item : items) {
    if (item.size() >= 2 && item.starts_with('"')) item = item.substr(1, item.size() - 2);
  }
  return items;
}

}  // namespace

ElementType element_type(std::string_view name) {
  const std::string bare = lower_case(name.substr(name.rfind(':') + 1));
  if (bare.starts_with("float8_")) return {"fp8", 1, Precision::Fp8};
  for (const auto& [names, type] : type_spellings) {
    if (std::ranges::contains(split(names, '|'), bare)) return type;
  }
  return {};
}

double Operand::elements() const { return std::ranges::fold_left(dims, 1.0, std::multiplies{}); }

double Operand::bytes() const {
  double stored = type.bytes;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (strides.size() != dims.size() || strides[axis] != 0) stored *= dims[axis];
  }
  return stored;
}

std::vector<double> numbers_in(std::string_view text) {
  std::vector<double> numbers;
  for (;;) {
    take_while(text, [](char c) { return !is_digit(c); });
    if (text.empty()) return numbers;
    numbers.push_back(to_number(take_while(text, is_digit)).value_or(0));
  }
}

std::vector<Operand> operands_of(const Details& details, const Names& names) {
  const auto types = list_items(names[details.types]);
  const auto strides = list_items(names[details.strides]);
  const auto values = list_items(names[details.values]);
  std::vector<Operand> operands;
  for (const auto dims : list_items(names[details.dims])) {
    const std::size_t at = operands.size();
    Operand& operand = operands.emplace_back();
    if (at < values.size()) operand.value = values[at];
    if (dims.find('[', 1) != std::string_view::npos) continue;
    operand.dims = numbers_in(dims);
    if (at < types.size()) operand.type = element_type(types[at]);
    if (at < strides.size()) operand.strides = numbers_in(strides[at]);
  }
  return operands;
}

std::string shapes_text(std::span<const Operand> operands) {
  std::string text;
  std::string_view type;
  for (const Operand& operand : operands) {
    if (operand.dims.empty()) continue;
    if (text.size() > 200) return text + ", …";
    if (!text.empty()) text += ", ";
    if (operand.type.name != type && !operand.type.name.empty()) text.append(operand.type.name).append(" ");
    type = operand.type.name;
    text += fmt::format("{:.0f}", fmt::join(operand.dims | std::views::take(8), "×"));
  }
  return text;
}

}  // namespace gpusol::profiling
