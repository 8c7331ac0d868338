#include "analysis/profile/kernel_names.hpp"

#include <fmt/format.h>

#include "base/strings.hpp"

namespace gpusol::profiling {
namespace {

Regex own_pattern(std::string_view text) { return Regex::compile(text).value(); }

bool is_name_letter(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

// The text outside all brackets.
std::string without_arguments(std::string_view name) {
  std::string outer;
  int depth = 0;
  for (const char c : name) {
    if (c == '<' || c == '(' || c == '[') ++depth;
    if (depth == 0) outer += c;
    if ((c == '>' || c == ')' || c == ']') && depth > 0) --depth;
  }
  return outer;
}

std::string_view last_component(std::string_view name) { return name.substr(name.find_last_of(": ") + 1); }

// "_ZN7cutlass6KernelI…" begins with its names, each after its length.
std::string mangled_names(std::string_view name) {
  std::string names;
  for (name.remove_prefix(2); !name.empty() && names.size() < 60;) {
    const auto size = to_integer<std::size_t>(take_while(name, is_digit)).value_or(0);
    if (size > 0) names.append(names.empty() ? "" : "::").append(name.substr(0, size));
    name.remove_prefix(std::min(std::max<std::size_t>(size, 1), name.size()));
  }
  return names;
}

// PyTorch runs most operators through a few templates, in whose arguments the operation's name stands.
std::string_view operation_in(std::string_view arguments) {
  while (!arguments.empty()) {
    take_while(arguments, [](char c) { return !is_name_letter(c); });
    const auto word = take_while(arguments, is_name_letter);
    if (word.ends_with("aryFunctor") || word.starts_with("gpu_kernel") || word.contains("elementwise"))
      continue;
    if (word.contains("Functor") || word.contains("_kernel") || word.contains("Kernel") ||
        word.ends_with("Ops") || word.ends_with("_functor") || word.starts_with("launch_"))
      return word;
  }
  return {};
}

}  // namespace

KernelClassifier::KernelClassifier()
    : communication_{
          own_pattern("(?i)nccl|rccl|cross_device_reduce|(multimem|one_shot|two_shot)_all_(reduce|gather)|"
                      "allreduce_fusion|quickreduce|deep_ep::|::ep::(inter|intra)node")},
      tensor_{
          own_pattern("tf32|tensorop|TensorOp|nvjet|wmma|xmma(?!.*ffma)|[hsi](884|1688|16816|16832)|_S_MX_")},
      plain_{own_pattern(
          "(?<![a-z])(sgemm|ffma|scudnn)|[dw]grad(2d)?_(alg[01]_)?engine|^Cijk_[A-Za-z]+_[A-Za-z]+_S_?B_")},
      half_{own_pattern("fp16|bf16|__half|bfloat16|f16f16")},
      double_{own_pattern("<double|f64f64")},
      misaligned_{own_pattern("_align[12](?![0-9])")},
      elementwise_{own_pattern("elementwise_kernel|CatArrayBatchedCopy|native::reduce_kernel|^cupy_")} {}

KernelTraits KernelClassifier::traits_of(std::string_view name) {
  if (communication_.search(name)) return {.communicates = true};
  const bool tensor = tensor_.search(name);
  const bool plain = !tensor && plain_.search(name) && !double_.search(name);
  // A library leaves the tensor cores out for 16-bit inputs only when their sizes do not fit.
  const bool half = plain && half_.search(name);
  return {.uses_tensor_cores = tensor,
          .is_fp32_product = plain && !half,
          .is_misaligned = half || (tensor && misaligned_.search(name)),
          .is_elementwise = elementwise_.search(name),
          .is_matrix_vector = name.contains("gemv") || name.contains("Gemv")};
}

std::string short_kernel_name(std::string_view name) {
  if (name.starts_with("_Z")) return mangled_names(name);
  if (const auto tile = name.find("_MT"); name.starts_with("Cijk_") && tile != std::string_view::npos) {
    auto rest = name.substr(tile + 1);
    return fmt::format("Tensile GEMM {} {}", name.substr(5, 9), take_until(rest, '_'));
  }
  const std::string outer = without_arguments(name);
  const auto whole = trim(outer);
  const auto last = last_component(whole);
  const auto arguments = name.substr(std::min(name.find('<'), name.size()));
  if (last.contains("elementwise") || last == "reduce_kernel" || last == "multi_tensor_apply_kernel") {
    const auto operation = operation_in(arguments);
    if (!operation.empty())
      return fmt::format("{}: {}", last.contains("elementwise") ? "elementwise" : last, operation);
  }
  if ((last.starts_with("Kernel") || last == "device_kernel") && arguments.size() > 1) {
    auto first = arguments.substr(1);
    const auto inner =
        last_component(take_while(first, [](char c) { return is_name_letter(c) || c == ':'; }));
    if (inner.size() > last.size()) return std::string{inner};
  }
  if (const auto library = name.find("cublas");
      last == "kernel" && !whole.contains("::kernel") && library != std::string_view::npos) {
    auto rest = name.substr(library);
    return fmt::format("kernel<{}>", take_while(rest, is_name_letter));
  }
  if (last == "kernel") return std::string{whole.substr(whole.rfind(' ') + 1)};
  return std::string{last.empty() ? name : last};
}

}  // namespace gpusol::profiling
