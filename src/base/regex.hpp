#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

struct pcre2_real_code_8;
struct pcre2_real_match_data_8;
struct pcre2_real_match_context_8;

namespace gpusol {

/// A Perl-style regular expression over bytes. A search that backtracks too much finds nothing.
class Regex {
 public:
  static Result<Regex> compile(std::string_view text);

  /// The subject must outlive the use of its groups.
  bool search(std::string_view subject);

  /// What a group of the last match holds. Empty for one that took no part or is not there.
  [[nodiscard]] std::string_view group(const char* name) const;
  [[nodiscard]] std::string_view group(int number) const;

  [[nodiscard]] std::vector<std::string> group_names() const;

 private:
  struct Free {
    void operator()(pcre2_real_code_8* code) const;
    void operator()(pcre2_real_match_data_8* match) const;
    void operator()(pcre2_real_match_context_8* context) const;
  };

  std::unique_ptr<pcre2_real_code_8, Free> code_;
  std::unique_ptr<pcre2_real_match_data_8, Free> match_;
  std::unique_ptr<pcre2_real_match_context_8, Free> context_;
  std::string_view subject_;
  int groups_set_ = 0;
};

}  // namespace gpusol
