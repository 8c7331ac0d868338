#pragma once

#include <span>

#include "analysis/profile/chip.hpp"

namespace gpusol::profiling {

struct ElementType {
  std::string_view name;  ///< Such as "bf16". Empty for what is no tensor.
  double bytes = 0;
  Precision precision = Precision::Unknown;
};

/// From PyTorch's names for a type: "c10::BFloat16" for an operator's input, "BFloat16" for a collective.
ElementType element_type(std::string_view name);

/// One input of an operator.
struct Operand {
  std::vector<double> dims, strides;  ///< Empty for a scalar, and for a list of tensors.
  ElementType type;
  std::string_view value;  ///< Of a scalar or a list of scalars, where the trace has it.

  [[nodiscard]] double elements() const;

  /// What is stored, which is less than its elements for a broadcast view.
  [[nodiscard]] double bytes() const;
};

/// They point into `names`.
std::vector<Operand> operands_of(const Details& details, const Names& names);

/// The numbers in a text such as "[1, 1]".
std::vector<double> numbers_in(std::string_view text);

/// Such as "bf16 512×768, 768×3072". Empty if no input has dimensions.
std::string shapes_text(std::span<const Operand> operands);

}  // namespace gpusol::profiling
