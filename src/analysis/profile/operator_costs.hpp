#pragma once

#include "analysis/profile/inputs.hpp"

namespace gpusol::profiling {

/// The least that one call must do: its arithmetic, and each input read and each output written once.
struct OperatorCost {
  Reading flops, bytes;
  Precision precision = Precision::Unknown;
  bool is_product = false;     ///< A matrix product, a convolution or attention.
  bool is_misaligned = false;  ///< A matrix's rows are no multiple of 16 bytes long.
};

/// Whether it is one of the matrix products that the `gemm` totals count.
bool is_gemm(std::string_view name);

/// Whether this operator's caller has the inputs that its cost follows from.
bool is_costed_by_caller(std::string_view name, std::string_view caller);

/// Missing for an operator without a formula, and where the trace lacks an input that it needs.
OperatorCost operator_cost(std::string_view name, std::span<const Operand> operands);

}  // namespace gpusol::profiling
