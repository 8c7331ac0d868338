#pragma once

#include "analysis/usage/prices.hpp"
#include "base/result.hpp"

// Prices as people type them.
namespace gpusol {

/// Three letters or a sign, to the code.
Result<std::string> parse_currency(std::string_view text);

/// Adds "2.50", "$2.50" or "H100=4,L4=0.80 EUR". The currency is empty until one has been named.
Result<> add_prices(std::string_view text, Prices& prices);

/// The lists that give those prices, with a semicolon between them. Empty for none.
std::string price_lists(const Prices& prices);

}  // namespace gpusol
