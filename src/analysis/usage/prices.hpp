#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/reading.hpp"

namespace gpusol {

/// What a GPU-hour costs.
struct Prices {
  Prices() = default;
  Prices(Reading price) : usual{price} {}
  Prices(double price) : usual{price} {}

  Reading usual;                                         ///< Of a GPU that `by_model` does not name.
  std::vector<std::pair<std::string, double>> by_model;  ///< By words of the GPU's name, such as "A100 80GB".
  std::string currency = "USD";                          ///< Three capitals, as in ISO 4217.

  [[nodiscard]] bool empty() const { return !usual && by_model.empty(); }

  /// The entry with the most words, all of which are words of the name: "A10" is no A100. Else `usual`.
  [[nodiscard]] Reading of(std::string_view gpu_name) const;

  /// "$1,028", "€0.25" or "CHF 689", and a dash for a missing amount.
  [[nodiscard]] std::string money(Reading amount) const;
};

/// The signs that stand for a currency, in what is read and what is written.
struct CurrencySign {
  std::string_view code, sign;
};
inline constexpr auto currency_signs =
    std::to_array<CurrencySign>({{"USD", "$"}, {"EUR", "€"}, {"GBP", "£"}, {"JPY", "¥"}, {"INR", "₹"}});

}  // namespace gpusol
