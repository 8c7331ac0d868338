#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <random>
#include <span>

#include "base/strings.hpp"
#include "os/fs/file.hpp"
#include "os/machine.hpp"

namespace gpusol {

using testing::HasSubstr;
using testing::Not;

/// Damages a valid input in a few places. Half the changes keep its form, to get past the first checks.
class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_{seed} {}

  std::string mutate(std::string text) {
    for (std::size_t changes = 1 + below(4); changes > 0 && !text.empty(); --changes) change(text);
    return text;
  }

 private:
  std::size_t below(std::size_t end) { return random_() % end; }

  void change(std::string& text) {
    static constexpr std::array numbers{"0",
                                        "-1",
                                        "1e308",
                                        "-1e308",
                                        "1e-320",
                                        "2147483648",
                                        "9223372036854775807",
                                        "18446744073709551616",
                                        "99999",
                                        "nan",
                                        "0.5",
                                        "null",
                                        "1e18"};
    static constexpr std::array marks{"\n", "\r", ",", ";", "\t", " ", "\"", "\\",    "{",    "}",       "[",
                                      "]",  ":",  "=", "/", "-",  "%", "|",  "\x1b[", "\xff", "\xe2\x82"};
    const std::size_t at = below(text.size());
    const std::size_t digits = std::min(text.find_first_of("0123456789", at), text.size());
    switch (below(12)) {
      case 0: text[at] = static_cast<char>(random_()); break;
      case 1: text.erase(at, below(24)); break;
      case 2: text.insert(below(text.size()), text.substr(at, below(200))); break;
      case 3: text.resize(at); break;
      case 4:
      case 5: text.insert(at, marks.at(below(marks.size()))); break;
      case 6: text.replace(digits, 1, std::to_string(below(10))); break;
      default:
        text.replace(digits, text.find_first_not_of("0123456789.", digits) - digits,
                     numbers.at(below(numbers.size())));
    }
  }

  std::mt19937 random_;
};

inline std::string sample_file(const std::string& name) {
  return read_file(GPUSOL_SOURCE_DIR "/tests/data/fuzz/" + name).value_or("");
}

/// `parse` says whether it made sense of the text, which it must of each sample. GPUSOL_FUZZ_SEED picks other
/// inputs, and GPUSOL_FUZZ_TIMES multiplies `rounds`.
inline void fuzz(std::initializer_list<std::string> samples, int rounds,
                 const std::function<bool(const std::string&)>& parse) {
  Mutator mutator{to_integer<unsigned>(variable("GPUSOL_FUZZ_SEED")).value_or(1)};
  rounds *= to_integer(variable("GPUSOL_FUZZ_TIMES")).value_or(1);
  for (const std::string& sample : samples) {
    ASSERT_TRUE(parse(sample)) << sample;
    for (int round = 0; round < rounds; ++round) {
      const std::string text = mutator.mutate(sample);
      parse(text);
      ASSERT_FALSE(testing::Test::HasFailure()) << testing::PrintToString(text);
    }
  }
}

}  // namespace gpusol
