#include "analysis/usage/prices.hpp"

#include "base/number_format.hpp"
#include "base/strings.hpp"

namespace gpusol {
namespace {

std::vector<std::string> words_of_gpu_name(std::string_view name) {
  const auto is_in_word = [](char c) { return is_letter(c) || is_digit(c); };
  std::vector<std::string> words;
  while (!name.empty()) {
    if (const auto word = take_while(name, is_in_word); !word.empty()) words.push_back(lower_case(word));
    take_while(name, std::not_fn(is_in_word));
  }
  return words;
}

}  // namespace

Reading Prices::of(std::string_view gpu_name) const {
  if (by_model.empty()) return usual;
  const auto own = words_of_gpu_name(gpu_name);
  Reading best = usual;
  std::size_t best_words = 1;
  for (const auto& [model, price] : by_model) {
    const auto words = words_of_gpu_name(model);
    if (words.size() < best_words || !std::ranges::all_of(words, [&](const std::string& word) {
          return std::ranges::contains(own, word);
        }))
      continue;
    best = price;
    best_words = words.size();
  }
  return best;
}

std::string Prices::money(Reading amount) const {
  if (!amount) return dash;
  const double size = std::abs(*amount);
  const auto* known = std::ranges::find(currency_signs, currency, &CurrencySign::code);
  const int decimals = size > 0 && size < 0.1 ? 4 : 2;
  return (known != currency_signs.end() ? std::string{known->sign} : currency + ' ') +
         (size >= 100 || size == 0 ? whole_number(amount) : fixed(amount, decimals));
}

}  // namespace gpusol
