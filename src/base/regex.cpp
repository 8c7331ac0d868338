#include "base/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>

namespace gpusol {
namespace {

PCRE2_SPTR bytes_of(const char* text) { return reinterpret_cast<PCRE2_SPTR>(text); }

}  // namespace

void Regex::Free::operator()(pcre2_code* code) const { pcre2_code_free(code); }
void Regex::Free::operator()(pcre2_match_data* match) const { pcre2_match_data_free(match); }
void Regex::Free::operator()(pcre2_match_context* context) const { pcre2_match_context_free(context); }

Result<Regex> Regex::compile(std::string_view text) {
  Regex pattern;
  int error = 0;
  PCRE2_SIZE offset = 0;
  pattern.code_.reset(pcre2_compile(bytes_of(text.data()), text.size(), 0, &error, &offset, nullptr));
  if (!pattern.code_) {
    std::array<char, 256> message{};
    pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(message.data()), message.size());
    return failure("{}, at character {}", message.data(), offset);
  }
  pattern.match_.reset(pcre2_match_data_create_from_pattern(pattern.code_.get(), nullptr));
  pattern.context_.reset(pcre2_match_context_create(nullptr));
  pcre2_set_match_limit(pattern.context_.get(), 100'000);
  return pattern;
}

bool Regex::search(std::string_view subject) {
  subject_ = subject;
  groups_set_ =
      pcre2_match(code_.get(), bytes_of(subject.data()), subject.size(), 0, 0, match_.get(), context_.get());
  return groups_set_ > 0;
}

std::string_view Regex::group(const char* name) const {
  return group(pcre2_substring_number_from_name(code_.get(), bytes_of(name)));
}

std::string_view Regex::group(int number) const {
  if (number < 0 || number >= groups_set_) return {};
  const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(match_.get()) + (2L * number);
  return ends[0] == PCRE2_UNSET || ends[0] > ends[1] ? std::string_view{}
                                                     : subject_.substr(ends[0], ends[1] - ends[0]);
}

std::vector<std::string> Regex::group_names() const {
  std::uint32_t count = 0;
  std::uint32_t entry_size = 0;
  const char* table = nullptr;
  pcre2_pattern_info(code_.get(), PCRE2_INFO_NAMECOUNT, &count);
  pcre2_pattern_info(code_.get(), PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
  pcre2_pattern_info(code_.get(), PCRE2_INFO_NAMETABLE, static_cast<void*>(&table));
  std::vector<std::string> names;
  names.reserve(count);
  // Each entry has the group's number in two bytes, and then its name.
  for (std::size_t entry = 0; entry < count; ++entry) names.emplace_back(table + (entry * entry_size) + 2);
  return names;
}

}  // namespace gpusol
