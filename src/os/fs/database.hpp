#pragma once

#include <functional>
#include <map>
#include <memory>
#include <variant>

#include "base/result.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace gpusol {

/// A connection to SQLite, for one thread at a time.
class Database {
 public:
  struct Blob {
    std::string_view bytes;
  };
  using Value = std::variant<std::int64_t, std::string_view, Blob>;

  /// Valid during the call that it is given to. NULL reads as 0 or empty.
  struct Row {
    sqlite3_stmt* statement;

    [[nodiscard]] std::int64_t number(int column) const;
    [[nodiscard]] std::string_view bytes(int column) const;
  };

  /// With `writes`, it creates the file. Nothing is changed in it before a statement does so.
  static Result<Database> open(const std::string& path, bool writes);

  /// One statement, which is prepared only the first time.
  Result<> run(const std::string& sql, std::initializer_list<Value> values = {},
               const std::function<void(const Row&)>& read = {});

  /// The first column of the last row.
  Result<std::int64_t> number(const std::string& sql, std::initializer_list<Value> values = {});

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  std::unique_ptr<sqlite3, Close> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

/// Whether an error of a Database says that.
bool is_full_disk(std::string_view error);

/// What a file of SQLite's starts with.
inline constexpr std::string_view database_mark{"SQLite format 3\0", 16};

}  // namespace gpusol
