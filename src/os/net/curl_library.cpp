#include "os/net/curl_library.hpp"

#include "os/net/tls_library.hpp"

namespace gpusol {

const Result<CurlLibrary>& CurlLibrary::get() {
  static const auto loaded = [] -> Result<CurlLibrary> {
    const auto opened = SharedLibrary::open("libcurl.so.4");
    if (!opened) return failure("libcurl cannot be loaded: {}. Install gpusol again", opened.error());
    const CurlLibrary curl{*opened};
    // It is the newest of the functions.
    if (curl.multi_wakeup == nullptr) return failure("{} is too old. Install gpusol again", opened->path());
    if (const auto& tls = TlsLibrary::get(); !tls) return error_of(tls);
    if (const CURLcode code = curl.global_init(CURL_GLOBAL_DEFAULT); code != CURLE_OK)
      return failure("libcurl cannot start: {}", curl.easy_strerror(code));
    return curl;
  }();
  return loaded;
}

}  // namespace gpusol
