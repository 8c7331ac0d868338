#include "analysis/profile/operator_costs.hpp"

#include <array>
#include <ranges>

#include "base/strings.hpp"

namespace gpusol::profiling {
namespace {

using Operands = std::span<const Operand>;

bool is_among(std::string_view words, std::string_view name) {
  for (auto word = take_word(words); !word.empty(); word = take_word(words)) {
    if (word == name) return true;
  }
  return false;
}

std::string_view value_at(Operands operands, std::size_t at) {
  return at < operands.size() ? operands[at].value : "";
}

double stored_bytes(Operands operands) {
  double bytes = 0;
  for (const Operand& operand : operands) bytes += operand.dims.empty() ? 0 : operand.bytes();
  return bytes;
}

Reading bytes_if_typed(const Operand& operand, double bytes) {
  return operand.type.bytes > 0 ? Reading{bytes} : Reading{};
}

// The distance from one row of a matrix to the next, as it lies in memory.
double row_length(const Operand& matrix) {
  const auto rank = matrix.dims.size();
  if (matrix.strides.size() != rank) return matrix.dims.back();
  return std::max(matrix.strides[rank - 1], matrix.strides[rank - 2]);
}

OperatorCost gemm_cost(std::string_view name, Operands operands) {
  const std::size_t first = name.contains("add") ? 1 : 0;  // After the bias.
  if (operands.size() < first + 2) return {};
  const Operand& a = operands[first];
  const Operand& b = operands[first + 1];
  if (a.dims.size() < 2 || b.dims.size() != a.dims.size()) return {};
  const double n = b.dims.back();
  const double k = a.dims.back();
  const double outputs = k > 0 ? a.elements() / k * n : 0;
  // Products of 8-bit inputs give 16-bit floats or 32-bit integers.
  const double output_bytes = a.type.precision == Precision::Int8 ? 4 : std::max(2.0, a.type.bytes);
  const auto fits = [&](double length) { return std::fmod(length * a.type.bytes, 16) == 0; };
  return {.flops = 2 * outputs * k,
          .bytes = bytes_if_typed(a, stored_bytes(operands.first(first + 2)) + (outputs * output_bytes)),
          .precision = a.type.precision,
          .is_product = true,
          .is_misaligned = std::min({a.dims[a.dims.size() - 2], n, k}) >= 16 &&
                           !(fits(row_length(a)) && fits(row_length(b)) && fits(n))};
}

// The positions of a convolution's settings among its inputs.
struct ConvolutionForm {
  std::string_view names;
  std::size_t stride, padding, dilation;
};

constexpr auto convolution_forms = std::to_array<ConvolutionForm>({
    {"cudnn_convolution", 3, 2, 4},
    {"miopen_convolution miopen_depthwise_convolution", 4, 3, 5},
    {"_conv_depthwise2d conv_depthwise3d", 4, 5, 6},
    {"convolution _convolution", 3, 4, 5},
});

// Each element on the side of the weight's first axis takes one filter.
double pass_flops(double elements, const Operand& weight) {
  return 2 * elements * weight.elements() / weight.dims.front();
}

OperatorCost convolution_cost(const ConvolutionForm& form, Operands operands) {
  const bool is_transposed = form.names.starts_with("convolution") && value_at(operands, 6) == "True";
  if (operands.size() < 2 || is_transposed) return {};
  const Operand& input = operands[0];
  const Operand& weight = operands[1];
  const auto strides = numbers_in(value_at(operands, form.stride));
  const auto paddings = numbers_in(value_at(operands, form.padding));
  const auto dilations = numbers_in(value_at(operands, form.dilation));
  const std::size_t axes = strides.size();
  if (axes == 0 || paddings.size() != axes || dilations.size() != axes || input.dims.size() != axes + 2 ||
      weight.dims.size() != axes + 2)
    return {};
  double outputs = input.dims[0] * weight.dims[0];
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const double reach = (dilations[axis] * (weight.dims[axis + 2] - 1)) + 1;
    outputs *=
        std::max(0.0, std::floor((input.dims[axis + 2] + (2 * paddings[axis]) - reach) / strides[axis]) + 1);
  }
  return {.flops = pass_flops(outputs, weight),
          .bytes = bytes_if_typed(input, input.bytes() + weight.bytes() + (outputs * input.type.bytes)),
          .precision = input.type.precision,
          .is_product = true};
}

// The gradients of the input and of the weight each take the forward pass's arithmetic.
OperatorCost convolution_backward_cost(std::string_view name, Operands operands) {
  if (operands.size() < 3 || operands[2].dims.size() < 3) return {};
  const bool is_old = name == "cudnn_convolution_backward";  // Its two halves each launch their own kernels.
  const Operand& gradient = operands[is_old ? 1 : 0];
  const Operand& input = operands[is_old ? 0 : 1];
  const Operand& weight = operands[2];
  const auto wanted = split(value_at(operands, 10), ',');
  if (!is_old && wanted.size() != 3) return {};
  const double passes = is_old ? 1
                               : static_cast<double>(wanted[0].contains("True")) +
                                     static_cast<double>(wanted[1].contains("True"));
  const bool is_transposed = !is_old && value_at(operands, 7) == "True";
  return {.flops = passes * pass_flops((is_transposed ? input : gradient).elements(), weight),
          .bytes = bytes_if_typed(input, gradient.bytes() + (passes * (input.bytes() + weight.bytes()))),
          .precision = input.type.precision,
          .is_product = true};
}

struct AttentionForm {
  std::string_view name;
  std::size_t causal;  ///< The position of that flag.
  bool has_heads_first;
};

constexpr auto attention_forms = std::to_array<AttentionForm>({
    {"_scaled_dot_product_flash_attention", 4, true},
    {"_scaled_dot_product_efficient_attention", 6, true},
    {"_scaled_dot_product_cudnn_attention", 6, true},
    {"_scaled_dot_product_flash_attention_backward", 11, true},
    {"_scaled_dot_product_efficient_attention_backward", 11, true},
    {"_scaled_dot_product_cudnn_attention_backward", 14, true},
    {"_flash_attention_forward", 8, false},
    {"flash_attn::_flash_attn_forward", 5, false},
    {"flash_attn::_flash_attn_backward", 11, false},
});

// Forward is two products. Backward is five, as it computes the scores again.
OperatorCost attention_cost(const AttentionForm& form, Operands operands) {
  const bool is_backward = form.name.ends_with("backward");
  const auto causal = value_at(operands, form.causal);
  if (causal != "True" && causal != "False") return {};
  if (form.name.starts_with("flash_attn::") && value_at(operands, form.causal + 1) != "-1")
    return {};  // A window.
  const Operands inputs = operands.subspan(is_backward ? 1 : 0, 3);
  if (!std::ranges::all_of(inputs, [](const Operand& input) { return input.dims.size() == 4; })) return {};
  const Operand& query = inputs[0];
  const std::size_t length_axis = form.has_heads_first ? 2 : 1;
  const double keys = inputs[1].dims[length_axis];
  // Libraries differ in which corner the mask of an oblong matrix starts at.
  if (causal == "True" && query.dims[length_axis] != keys) return {};
  const double rows = query.elements() / query.dims[3];
  const double forward = 2 * rows * keys * (query.dims[3] + inputs[2].dims[3]) * (causal == "True" ? 0.5 : 1);
  const double bytes = stored_bytes(inputs) + (rows * inputs[2].dims[3] * query.type.bytes);
  return {.flops = forward * (is_backward ? 2.5 : 1),
          .bytes = bytes_if_typed(query, bytes * (is_backward ? 2 : 1)),
          .precision = query.type.precision,
          .is_product = true};
}

constexpr std::string_view comparisons = "eq ne lt le gt ge isnan isinf logical_and logical_or logical_not";
constexpr std::string_view maps =
    "abs add addcdiv addcmul bitwise_and bitwise_not bitwise_or clamp clamp_max clamp_min cos div elu erf "
    "exp "
    "gelu gelu_backward hardswish hardtanh hardtanh_backward leaky_relu leaky_relu_backward lerp log log1p "
    "masked_fill maximum minimum mul neg pow reciprocal relu rsqrt rsub sigmoid sigmoid_backward sign silu "
    "silu_backward sin softplus sqrt sub tanh tanh_backward threshold threshold_backward where";
// These write as much as their first input holds, and do more than one operation for each element.
constexpr std::string_view normalizations =
    "_softmax _log_softmax _softmax_backward_data _log_softmax_backward_data native_layer_norm "
    "native_layer_norm_backward native_group_norm native_batch_norm native_batch_norm_backward "
    "cudnn_batch_norm "
    "cudnn_batch_norm_backward miopen_batch_norm miopen_batch_norm_backward _fused_rms_norm native_dropout";
constexpr std::string_view reductions = "sum mean amax amin argmax linalg_vector_norm";

double broadcast_elements(Operands operands) {
  std::vector<double> shape;
  for (const Operand& operand : operands) {
    shape.resize(std::max(shape.size(), operand.dims.size()), 1);
    for (auto [size, own] : std::views::zip(shape, operand.dims | std::views::reverse))
      size = size == 1 ? own : size;
  }
  return std::ranges::fold_left(shape, 1.0, std::multiplies{});
}

// The type that arithmetic on these gives: the widest, with floats before integers.
double result_bytes(Operands operands) {
  std::pair<bool, double> widest{};
  for (const Operand& operand : operands) {
    if (!operand.dims.empty())
      widest = std::max(widest, {operand.type.precision != Precision::Unknown, operand.type.bytes});
  }
  return widest.second;
}

OperatorCost elementwise_cost(std::string_view name, Operands operands) {
  const auto typed = [](const Operand& operand) { return operand.dims.empty() || operand.type.bytes > 0; };
  if (operands.empty() || !std::ranges::all_of(operands, typed)) return {};
  if (stored_bytes(operands) == 0 && operands.front().type.bytes == 0) return {};
  const Operand& first = operands.front();
  const Precision precision = first.type.precision == Precision::Fp64 ? Precision::Fp64 : Precision::Fp32;
  if (name == "copy_" || name == "fill_" || name == "zero_") return {0.0, stored_bytes(operands), precision};
  if (is_among(reductions, name)) return {first.elements(), first.bytes(), precision};
  if (is_among(normalizations, name)) return {.bytes = stored_bytes(operands) + first.bytes()};
  const bool is_in_place = name.ends_with('_');
  if (is_in_place) name.remove_suffix(1);
  const bool compares = is_among(comparisons, name);
  if (!compares && !is_among(maps, name)) return {};
  // A call with `out=` lists its result last, after the scalars.
  const bool lists_result = operands.size() > 2 && !operands.back().dims.empty() && name != "where" &&
                            name != "lerp" && name != "clamp" && name != "masked_fill";
  const Operands inputs = operands.first(operands.size() - (lists_result ? 1 : 0));
  const double outputs = broadcast_elements(inputs);
  double element_bytes = compares ? 1 : result_bytes(inputs);
  if (is_in_place) element_bytes = first.type.bytes;
  return {outputs, stored_bytes(inputs) + (outputs * element_bytes), precision};
}

// A kernel from torch.compile lists its outputs too. One that picks from a tensor need not touch all of it.
OperatorCost triton_cost(std::string_view name, Operands operands) {
  const bool picks = std::ranges::any_of(
      std::array{"index", "embedding", "gather", "scatter", "slice", "select", "split", "nll"},
      [&](std::string_view word) { return name.contains(word); });
  return {.bytes = picks || stored_bytes(operands) == 0 ? Reading{} : Reading{stored_bytes(operands)}};
}

}  // namespace

bool is_gemm(std::string_view name) {
  return name.contains("mm") && take_prefix(name, "aten::") &&
         is_among("mm bmm addmm baddbmm _addmm_activation _scaled_mm _int_mm", name);
}

bool is_costed_by_caller(std::string_view name, std::string_view caller) {
  if (caller == "aten::cudnn_convolution_backward") return name.starts_with(caller);
  return caller.starts_with("aten::_scaled_dot_product_") && name.contains("attention");
}

OperatorCost operator_cost(std::string_view name, Operands operands) {
  if (is_gemm(name)) return gemm_cost(name, operands);
  if (name.starts_with("triton_") && name.contains("_fused_") && !name.starts_with("triton_tem"))
    return triton_cost(name, operands);
  const bool is_aten = take_prefix(name, "aten::");
  if (const auto* form = std::ranges::find(attention_forms, name, &AttentionForm::name);
      form != attention_forms.end())
    return attention_cost(*form, operands);
  if (!is_aten) return {};
  if (name == "convolution_backward" || name == "cudnn_convolution_backward")
    return convolution_backward_cost(name, operands);
  for (const ConvolutionForm& form : convolution_forms) {
    if (is_among(form.names, name)) return convolution_cost(form, operands);
  }
  if ((name == "mv" || name == "addmv" || name == "addmv_") && operands.size() > 1) {
    const Operand& matrix = operands[name == "mv" ? 0 : 1];
    if (matrix.dims.size() == 2)
      return {2 * matrix.elements(), bytes_if_typed(matrix, stored_bytes(operands)), Precision::Unknown};
  }
  return elementwise_cost(name, operands);
}

}  // namespace gpusol::profiling
