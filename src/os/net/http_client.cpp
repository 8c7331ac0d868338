#include "os/net/http_client.hpp"

#include <sys/socket.h>

#include <array>

#include "base/strings.hpp"
#include "os/machine.hpp"
#include "os/net/curl_library.hpp"
#include "os/net/socket.hpp"

namespace gpusol {
namespace {

// libcurl takes these as long, and its older headers give them as enumerators.
constexpr long http_version = CURL_HTTP_VERSION_1_1, min_tls_version = CURL_SSLVERSION_TLSv1_2;

using namespace std::chrono_literals;

// This includes the look-up of the name, which turns to the second name server after 5 s.
constexpr std::chrono::milliseconds max_connect_time = 6s;

/// The authorities that this machine trusts. libcurl and OpenSSL would look where they were built.
std::string system_ca_file() {
  if (std::string named = variable("SSL_CERT_FILE"); !named.empty()) return named;
  // Of Debian, RHEL, SUSE and Alpine.
  constexpr std::array bundles{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                               "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
  for (const char* bundle : bundles) {
    if (exists(bundle)) return bundle;
  }
  return bundles.front();
}

/// One request and its reply. It uses libcurl's multi interface, since only that can be woken for a stop.
class HttpTransfer {
 public:
  HttpTransfer(const CurlLibrary& curl, const HttpCall& call) : curl_{&curl}, call_{&call} {}
  HttpTransfer(const HttpTransfer&) = delete;
  HttpTransfer& operator=(const HttpTransfer&) = delete;

  ~HttpTransfer() {
    curl_->multi_remove_handle(multi_, easy_);
    curl_->easy_cleanup(easy_);
    curl_->multi_cleanup(multi_);
    curl_->slist_free_all(headers_);
  }

  HttpResult run() {
    set_connection();
    set_request();
    set_callbacks();
    if (code_ == CURLE_OK) perform();
    if (own_error_) return std::unexpected{*own_error_};
    if (code_ != CURLE_OK && !has_enough_) return std::unexpected{curl_error()};
    return HttpReply{status(), std::move(body_), retry_after()};
  }

 private:
  using Kind = HttpError::Kind;

  void set(CURLoption option, auto value) {
    if (code_ == CURLE_OK) code_ = curl_->easy_setopt(easy_, option, value);
  }

  // libcurl reads https_proxy, all_proxy and no_proxy in either case, but http_proxy only in this one.
  void set_proxy() {
    if (!call_->uses_proxy || call_->url.is_loopback()) {
      set(CURLOPT_PROXY, "");
    } else if (const std::string named = variable("HTTP_PROXY");
               !call_->url.uses_tls && !named.empty() && variable("http_proxy").empty()) {
      set(CURLOPT_PROXY, named.c_str());
    }
  }

  // By default libcurl follows no redirect and reads no .netrc.
  void set_connection() {
    set(CURLOPT_ERRORBUFFER, detail_.data());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set_proxy();
    set(CURLOPT_HTTP_VERSION, http_version);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);  // Else the end of a call waits for the look-up of a name.
    set(CURLOPT_CONNECTTIMEOUT_MS, long{max_connect_time.count()});
    if (!call_->socket.empty()) set(CURLOPT_UNIX_SOCKET_PATH, call_->socket.c_str());
    if (!call_->url.uses_tls) return;
    const bool trusts_system = call_->ca_file.empty();
    const std::string folder = trusts_system ? variable("SSL_CERT_DIR") : "";
    set(CURLOPT_CAINFO, (trusts_system ? system_ca_file() : call_->ca_file).c_str());
    set(CURLOPT_CAPATH, folder.empty() ? nullptr : folder.c_str());
    set(CURLOPT_SSLVERSION, min_tls_version);
    if (!call_->certificate_file.empty()) set(CURLOPT_SSLCERT, call_->certificate_file.c_str());
    if (!call_->key_file.empty()) set(CURLOPT_SSLKEY, call_->key_file.c_str());
  }

  void set_request() {
    set(CURLOPT_URL, call_->url.text().c_str());
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_USERAGENT, "gpusol");
    if (call_->posts) set(CURLOPT_POSTFIELDS, call_->body.c_str());
    if (!call_->login.empty()) set(CURLOPT_USERPWD, call_->login.c_str());
    if (!call_->token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, call_->token.c_str());
    }
    for (const auto& [name, value] : call_->headers) {
      curl_slist* longer = curl_->slist_append(headers_, fmt::format("{}: {}", name, value).c_str());
      if (longer == nullptr) throw std::bad_alloc{};
      headers_ = longer;
    }
    set(CURLOPT_HTTPHEADER, headers_);
  }

  void set_callbacks() {
    set(CURLOPT_OPENSOCKETDATA, this);
    set(
        CURLOPT_OPENSOCKETFUNCTION, +[](void* self, curlsocktype, curl_sockaddr* address) {
          return static_cast<HttpTransfer*>(self)->socket_ =
                     ::socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
        });
    set(CURLOPT_PREREQDATA, this);
    set(
        CURLOPT_PREREQFUNCTION, +[](void* self, char*, char*, int, int) {
          return static_cast<HttpTransfer*>(self)->may_send() ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
        });
    set(CURLOPT_WRITEDATA, this);
    set(
        CURLOPT_WRITEFUNCTION, +[](char* bytes, std::size_t, std::size_t size, void* self) -> std::size_t {
          return static_cast<HttpTransfer*>(self)->take({bytes, size}) ? size : CURL_WRITEFUNC_ERROR;
        });
  }

  void perform() {
    const std::stop_callback on_stop{call_->stop, [this] { curl_->multi_wakeup(multi_); }};
    CURLMcode state = curl_->multi_add_handle(multi_, easy_);
    for (int running = 0; state == CURLM_OK && !call_->stop.stop_requested();) {
      if (curl_->multi_perform(multi_, &running) != CURLM_OK) break;
      if (const CURLMsg* end = curl_->multi_info_read(multi_, &running)) {
        code_ = end->data.result;
        return;
      }
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - steady_now());
      if (left <= 0ms) {
        code_ = CURLE_OPERATION_TIMEDOUT;
        return;
      }
      if (call_->stop.stop_requested()) break;
      state = curl_->multi_poll(multi_, nullptr, 0, static_cast<int>(left.count()), nullptr);
    }
    own_error_ = call_->stop.stop_requested()
                     ? HttpError{Kind::Stopped, "the request was stopped"}
                     : HttpError{Kind::Other, "gpusol is out of memory or of descriptors"};
  }

  /// Called between connecting and sending.
  bool may_send() {
    if (!call_->trusts) return true;
    // libcurl takes a Unix socket for connected when its listener's queue is full.
    if (const auto peer = peer_of(socket_); !peer) {
      own_error_ = {Kind::Other, "it accepts no connections"};
    } else if (!call_->trusts(peer->user)) {
      own_error_ = {Kind::UntrustedUser, "it belongs to another user, who could give any figures"};
    }
    return !own_error_;
  }

  /// Whether more of the body is wanted.
  bool take(std::string_view bytes) {
    if (call_->receive && status() == 200) {
      has_enough_ = !call_->receive(bytes) || call_->stop.stop_requested();
      deadline_ = steady_now() + call_->timeout;
      return !has_enough_;
    }
    // Room that is never written costs nothing, and doubling would write a large body twice.
    if (const std::size_t size = body_.size() + bytes.size(); size > body_.capacity())
      body_.reserve(std::max(size, std::min(8 * size, call_->max_bytes)));
    if (body_.append(bytes).size() > call_->max_bytes)
      own_error_ = {Kind::TooLarge, fmt::format("the reply is over {} MiB", call_->max_bytes >> 20U)};
    return !own_error_;
  }

  [[nodiscard]] int number(CURLINFO which) const {
    long value = 0;
    curl_->easy_getinfo(easy_, which, &value);
    return static_cast<int>(value);
  }

  [[nodiscard]] int status() const { return number(CURLINFO_RESPONSE_CODE); }

  [[nodiscard]] std::chrono::seconds retry_after() const {
    curl_off_t seconds = 0;
    curl_->easy_getinfo(easy_, CURLINFO_RETRY_AFTER, &seconds);
    return std::chrono::seconds{std::max<curl_off_t>(seconds, 0)};
  }

  [[nodiscard]] HttpError curl_error() const {
    const std::string_view detail =
        trim(detail_.front() != '\0' ? detail_.data() : curl_->easy_strerror(code_));
    switch (code_) {
      case CURLE_COULDNT_CONNECT: {
        const int error = number(CURLINFO_OS_ERRNO);
        return {Kind::NoListener,
                error != 0 ? describe_errno(error) : std::string{"no connection could be made"}};
      }
      case CURLE_COULDNT_RESOLVE_HOST:
        return {Kind::UnknownHost, fmt::format("no host named {} was found", call_->url.host)};
      case CURLE_OPERATION_TIMEDOUT: return {Kind::TimedOut, "the request timed out"};
      case CURLE_PEER_FAILED_VERIFICATION:
      case CURLE_SSL_CACERT_BADFILE:
        return {Kind::UntrustedCertificate, fmt::format("its certificate cannot be verified ({})", detail)};
      case CURLE_SSL_CONNECT_ERROR:
        return {Kind::Other, fmt::format("the TLS handshake failed ({})", detail)};
      case CURLE_GOT_NOTHING: return {Kind::Other, "it closed the connection without a reply"};
      case CURLE_PARTIAL_FILE: return {Kind::Other, "it closed the connection before the end of its reply"};
      case CURLE_UNSUPPORTED_PROTOCOL:
      case CURLE_WEIRD_SERVER_REPLY: return {Kind::Other, "its reply is not HTTP"};
      default: return {Kind::Other, fmt::format("the request failed ({})", detail)};
    }
  }

  const CurlLibrary* curl_;
  const HttpCall* call_;
  CURL* easy_ = curl_->easy_init();
  CURLM* multi_ = curl_->multi_init();
  curl_slist* headers_ = nullptr;
  int socket_ = -1;
  Deadline deadline_ = steady_now() + call_->timeout;
  std::string body_;
  bool has_enough_ = false;
  CURLcode code_ = CURLE_OK;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  std::optional<HttpError> own_error_;  ///< Why this class ended the transfer, which libcurl cannot know.
};

}  // namespace

HttpResult http_call(const HttpCall& call) {
  const auto& curl = CurlLibrary::get();
  if (!curl) return std::unexpected{HttpError{HttpError::Kind::Other, curl.error()}};
  return HttpTransfer{*curl, call}.run();
}

Result<std::string> http_get(const Url& url, std::chrono::milliseconds timeout, std::size_t max_bytes) {
  auto reply = http_call({.url = url, .timeout = timeout, .max_bytes = max_bytes});
  if (!reply) return std::unexpected{reply.error().message};
  if (reply->status != 200) return failure("HTTP status {}", reply->status);
  return std::move(reply->body);
}

}  // namespace gpusol
