#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "base/time.hpp"

namespace gpusol {

/// One large value under its key, which is freed when its time is over even if nobody comes for it. One
/// thread at a time may call it.
template <class T>
class KeptValue {
 public:
  /// Null unless it has that key's. Another key's is freed, to make room for the new one.
  std::shared_ptr<T> find(const std::string& key) {
    if (key != key_) keeper_ = {};
    return value_.lock();
  }

  void keep(std::string key, std::shared_ptr<T> value, Seconds life) {
    key_ = std::move(key);
    value_ = value;
    keeper_ = std::jthread{[held = std::move(value), life](const std::stop_token& stop) mutable {
      std::mutex idle;
      std::unique_lock lock{idle};
      std::condition_variable_any{}.wait_for(lock, stop, life, [] { return false; });
      held.reset();
    }};
  }

 private:
  std::string key_;
  std::weak_ptr<T> value_;
  std::jthread keeper_;
};

}  // namespace gpusol
