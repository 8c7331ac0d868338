#include "analysis/usage/price_list.hpp"

#include <fmt/ranges.h>

#include <functional>

#include "base/strings.hpp"

namespace gpusol {
namespace {

// "2.50", "$2.50" or "2.50 EUR". `currency` has what the other amounts have named.
Result<double> parse_amount(std::string_view text, std::string& currency) {
  const auto is_in_number = [](char c) { return is_digit(c) || c == '.' || c == ',' || c == '-'; };
  const auto before = trim(take_while(text, std::not_fn(is_in_number)));
  const double amount = to_number(take_while(text, is_in_number)).value_or(0);
  if (!std::isfinite(amount) || amount <= 0) return failure("give a number above zero");
  const std::string unit = fmt::format("{}{}", before, trim(text));
  if (unit.empty()) return amount;
  const auto code = parse_currency(unit);
  if (!code) return failure("give an amount such as 2.50 or 2.50EUR");
  // Many currencies are dollars.
  if (unit == "$" && currency.ends_with('D')) return amount;
  if (!currency.empty() && currency != *code) return failure("give all prices in {}", currency);
  currency = *code;
  return amount;
}

}  // namespace

Result<std::string> parse_currency(std::string_view text) {
  const auto* known = std::ranges::find(currency_signs, text, &CurrencySign::sign);
  std::string code{known != currency_signs.end() ? known->code : text};
  if (code.size() != 3 || !std::ranges::all_of(code, is_letter))
    return failure("give a currency's three letters, such as USD or EUR");
  for (char& letter : code) letter = static_cast<char>(to_lower(letter) - 'a' + 'A');
  return code;
}

Result<> add_prices(std::string_view text, Prices& prices) {
  const bool names_gpus = text.contains('=');
  for (const std::string_view padded : names_gpus ? split(text, ',') : std::vector{text}) {
    const std::string_view entry = trim(padded);
    const std::size_t equals = entry.rfind('=');
    const auto price = parse_amount(entry.substr(equals + 1), prices.currency);
    if (!price) return error_of(price);
    if (names_gpus != entry.contains('=')) return failure("give GPU=AMOUNT for each GPU");
    if (names_gpus) {
      prices.by_model.emplace_back(entry.substr(0, equals), *price);
    } else {
      prices.usual = *price;
    }
  }
  return {};
}

std::string price_lists(const Prices& prices) {
  std::string text;
  for (const auto& [model, price] : prices.by_model)
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", model, price);
  if (prices.usual) text += fmt::format("{}{}", text.empty() ? "" : ";", *prices.usual);
  return text;
}

}  // namespace gpusol
