#include "os/net/tls_library.hpp"

namespace gpusol {

const Result<TlsLibrary>& TlsLibrary::get() {
  static const auto loaded = [] -> Result<TlsLibrary> {
    const auto opened = SharedLibrary::open("libssl.so.3");
    if (!opened) return failure("OpenSSL cannot be loaded: {}. Install gpusol again", opened.error());
    const TlsLibrary tls{*opened};
    // It would else read settings from the folder where it was built.
    tls.init(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
    return tls;
  }();
  return loaded;
}

}  // namespace gpusol
