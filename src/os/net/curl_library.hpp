#pragma once

#include <curl/curl.h>

#include "os/process/shared_library.hpp"

namespace gpusol {

/// The functions of libcurl that gpusol calls. The library is loaded at the first request: with Kerberos and
/// the others that it links, it would slow the start of every command and worker, and add to their memory.
struct CurlLibrary {
  /// Loads and sets it up once, from the folder of the libraries that the program links. Any thread may ask.
  static const Result<CurlLibrary>& get();

  SharedLibrary library;

// NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them.
#define GPUSOL_CURL_FUNCTION(name) \
  decltype(&::curl_##name) name = library.function<decltype(::curl_##name)>("curl_" #name)
  // NOLINTEND(bugprone-macro-parentheses)
  GPUSOL_CURL_FUNCTION(global_init);
  GPUSOL_CURL_FUNCTION(easy_init);
  GPUSOL_CURL_FUNCTION(easy_setopt);
  GPUSOL_CURL_FUNCTION(easy_getinfo);
  GPUSOL_CURL_FUNCTION(easy_strerror);
  GPUSOL_CURL_FUNCTION(easy_cleanup);
  GPUSOL_CURL_FUNCTION(multi_init);
  GPUSOL_CURL_FUNCTION(multi_add_handle);
  GPUSOL_CURL_FUNCTION(multi_perform);
  GPUSOL_CURL_FUNCTION(multi_poll);
  GPUSOL_CURL_FUNCTION(multi_wakeup);
  GPUSOL_CURL_FUNCTION(multi_info_read);
  GPUSOL_CURL_FUNCTION(multi_remove_handle);
  GPUSOL_CURL_FUNCTION(multi_cleanup);
  GPUSOL_CURL_FUNCTION(slist_append);
  GPUSOL_CURL_FUNCTION(slist_free_all);
#undef GPUSOL_CURL_FUNCTION
};

}  // namespace gpusol
