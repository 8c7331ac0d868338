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

  GPUSOL_BUNDLED_FUNCTION(global_init, curl_global_init);
  GPUSOL_BUNDLED_FUNCTION(easy_init, curl_easy_init);
  GPUSOL_BUNDLED_FUNCTION(easy_setopt, curl_easy_setopt);
  GPUSOL_BUNDLED_FUNCTION(easy_getinfo, curl_easy_getinfo);
  GPUSOL_BUNDLED_FUNCTION(easy_strerror, curl_easy_strerror);
  GPUSOL_BUNDLED_FUNCTION(easy_cleanup, curl_easy_cleanup);
  GPUSOL_BUNDLED_FUNCTION(multi_init, curl_multi_init);
  GPUSOL_BUNDLED_FUNCTION(multi_add_handle, curl_multi_add_handle);
  GPUSOL_BUNDLED_FUNCTION(multi_perform, curl_multi_perform);
  GPUSOL_BUNDLED_FUNCTION(multi_poll, curl_multi_poll);
  GPUSOL_BUNDLED_FUNCTION(multi_wakeup, curl_multi_wakeup);
  GPUSOL_BUNDLED_FUNCTION(multi_info_read, curl_multi_info_read);
  GPUSOL_BUNDLED_FUNCTION(multi_remove_handle, curl_multi_remove_handle);
  GPUSOL_BUNDLED_FUNCTION(multi_cleanup, curl_multi_cleanup);
  GPUSOL_BUNDLED_FUNCTION(slist_append, curl_slist_append);
  GPUSOL_BUNDLED_FUNCTION(slist_free_all, curl_slist_free_all);
};

}  // namespace gpusol
