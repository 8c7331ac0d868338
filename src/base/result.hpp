#pragma once

#include <fmt/format.h>

#include <expected>
#include <string>

namespace gpusol {

/// A value, or a message for the user that names the thing, the cause and the next step.
template <class T = void>
using Result = std::expected<T, std::string>;

template <class... Args>
std::unexpected<std::string> failure(fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected{fmt::format(format, std::forward<Args>(args)...)};
}

/// Hands on the error of a result of another type.
template <class T>
std::unexpected<std::string> error_of(const Result<T>& result) {
  return std::unexpected{result.error()};
}

}  // namespace gpusol
