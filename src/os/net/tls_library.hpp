#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "os/process/shared_library.hpp"

namespace gpusol {

/// The functions of OpenSSL that gpusol calls. Like libcurl, it is loaded at its first use: linked, it would
/// take a megabyte in every command and worker.
struct TlsLibrary {
  /// Loads and sets it up once. Any thread may ask.
  static const Result<TlsLibrary>& get();

  SharedLibrary library;

  GPUSOL_BUNDLED_FUNCTION(init, OPENSSL_init_crypto);
  GPUSOL_BUNDLED_FUNCTION(clear_error, ERR_clear_error);
  GPUSOL_BUNDLED_FUNCTION(server_method, TLS_server_method);
  GPUSOL_BUNDLED_FUNCTION(new_context, SSL_CTX_new);
  GPUSOL_BUNDLED_FUNCTION(free_context, SSL_CTX_free);
  GPUSOL_BUNDLED_FUNCTION(control, SSL_CTX_ctrl);
  GPUSOL_BUNDLED_FUNCTION(set_password_callback, SSL_CTX_set_default_passwd_cb);
  GPUSOL_BUNDLED_FUNCTION(use_certificates, SSL_CTX_use_certificate_chain_file);
  GPUSOL_BUNDLED_FUNCTION(use_key, SSL_CTX_use_PrivateKey_file);
  GPUSOL_BUNDLED_FUNCTION(check_key, SSL_CTX_check_private_key);
  GPUSOL_BUNDLED_FUNCTION(new_session, SSL_new);
  GPUSOL_BUNDLED_FUNCTION(free_session, SSL_free);
  GPUSOL_BUNDLED_FUNCTION(set_fd, SSL_set_fd);
  GPUSOL_BUNDLED_FUNCTION(set_accept_state, SSL_set_accept_state);
  GPUSOL_BUNDLED_FUNCTION(read, SSL_read);
  GPUSOL_BUNDLED_FUNCTION(write, SSL_write);
  GPUSOL_BUNDLED_FUNCTION(get_error, SSL_get_error);
  GPUSOL_BUNDLED_FUNCTION(shutdown, SSL_shutdown);
};

}  // namespace gpusol
