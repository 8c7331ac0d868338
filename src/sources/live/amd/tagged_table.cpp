#include "sources/live/amd/tagged_table.hpp"

namespace gpusol::amd {

// A count of fields follows the header. A tag has the number of values in bits 0-9, the id in 10-19 and the
// type in 20-23. The types are the unsigned and the signed one of each width, from one byte to eight.
std::map<Tag, TaggedField> find_tagged_fields(std::string_view table) {
  std::map<Tag, TaggedField> fields;
  std::int32_t left = 0;
  std::size_t offset = 4 + sizeof left;
  if (table.size() >= offset) table.copy(reinterpret_cast<char*>(&left), sizeof left, 4);
  for (std::uint64_t tag = 0; left > 0 && offset + sizeof tag <= table.size(); --left) {
    offset += table.copy(reinterpret_cast<char*>(&tag), sizeof tag, offset);
    const auto type = tag >> 20U & 0xfU;
    const TaggedField field{.offset = offset, .count = tag & 0x3ffU, .width = std::size_t{1} << (type / 2)};
    offset += field.count * field.width;
    if (type > 7 || offset > table.size()) break;
    if (const auto id = tag >> 10U & 0x3ffU; id <= UINT8_MAX) fields.emplace(static_cast<Tag>(id), field);
  }
  return fields;
}

}  // namespace gpusol::amd
