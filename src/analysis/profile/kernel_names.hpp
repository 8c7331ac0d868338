#pragma once

#include <string>
#include <string_view>

#include "base/regex.hpp"

// What a kernel's name tells. In a replayed graph, and in files without operators, it is all that there is.
namespace gpusol::profiling {

struct KernelTraits {
  bool communicates = false;
  bool uses_tensor_cores = false;
  bool is_fp32_product = false;  ///< A product or convolution on the plain FP32 units.
  bool is_misaligned = false;    ///< A library's fallback for sizes that its fast kernels cannot take.
  bool is_elementwise = false;
  bool is_matrix_vector = false;
};

class KernelClassifier {
 public:
  KernelClassifier();

  KernelTraits traits_of(std::string_view name);

 private:
  Regex communication_, tensor_, plain_, half_, double_, misaligned_, elementwise_;
};

/// Without its namespaces, template arguments and parameters, but with what tells it from its siblings.
std::string short_kernel_name(std::string_view name);

}  // namespace gpusol::profiling
