#include "os/fs/database.hpp"

#include <sqlite3.h>

#include <cerrno>

namespace gpusol {
namespace {

constexpr int timeout_ms = 2000;

void bind_value(sqlite3_stmt* statement, int place, const Database::Value& value) {
  if (const auto* number = std::get_if<std::int64_t>(&value)) sqlite3_bind_int64(statement, place, *number);
  if (const auto* text = std::get_if<std::string_view>(&value))
    sqlite3_bind_text64(statement, place, text->data(), text->size(), nullptr, SQLITE_UTF8);
  if (const auto* blob = std::get_if<Database::Blob>(&value))
    sqlite3_bind_blob64(statement, place, blob->bytes.data(), blob->bytes.size(), nullptr);
}

}  // namespace

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

std::int64_t Database::Row::number(int column) const { return sqlite3_column_int64(statement, column); }

std::string_view Database::Row::bytes(int column) const {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement, column));
  return {start, static_cast<std::size_t>(sqlite3_column_bytes(statement, column))};
}

Result<Database> Database::open(const std::string& path, bool writes) {
  sqlite3* connection = nullptr;
  // "./" keeps a name such as ":memory:" a file's.
  const int code =
      sqlite3_open_v2(((path.starts_with('/') ? "" : "./") + path).c_str(), &connection,
                      writes ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY, nullptr);
  Database database;
  database.connection_.reset(connection);
  if (code != SQLITE_OK) return failure("{}", sqlite3_errstr(code));
  sqlite3_busy_timeout(connection, timeout_ms);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  // The file may be anyone's, and a view or a trigger is a program.
  sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  return database.run("PRAGMA cache_size = -256").transform([&] { return std::move(database); });
}

Result<> Database::run(const std::string& sql, std::initializer_list<Value> values,
                       const std::function<void(const Row&)>& read) {
  auto& prepared = statements_[sql];
  // SQLite calls a full disk an I/O error where it meets it in its shared memory.
  const auto last_error = [this] {
    return failure("{}", sqlite3_system_errno(connection_.get()) == ENOSPC
                             ? sqlite3_errstr(SQLITE_FULL)
                             : sqlite3_errmsg(connection_.get()));
  };
  if (!prepared &&
      sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, std::out_ptr(prepared), nullptr) != SQLITE_OK)
    return last_error();
  sqlite3_stmt* statement = prepared.get();
  for (int place = 1; const Value& value : values) bind_value(statement, place++, value);
  int code = SQLITE_ROW;
  while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
    if (read) read({statement});
  }
  auto result = code == SQLITE_DONE ? Result<>{} : last_error();
  sqlite3_reset(statement);
  // Some pragmas act when they are prepared.
  if (sql.starts_with("PRAGMA")) statements_.erase(sql);
  return result;
}

bool is_full_disk(std::string_view error) { return error == sqlite3_errstr(SQLITE_FULL); }

Result<std::int64_t> Database::number(const std::string& sql, std::initializer_list<Value> values) {
  std::int64_t number = 0;
  return run(sql, values, [&](const Row& row) { number = row.number(0); }).transform([&] { return number; });
}

}  // namespace gpusol
