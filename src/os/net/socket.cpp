#include "os/net/socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>

#include "os/net/tls_library.hpp"

namespace gpusol {
namespace {

constexpr int backlog = 512;

bool is_loopback(const sockaddr* address) {
  if (address->sa_family == AF_INET6)
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr);
  return ::ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr) >> 24U == IN_LOOPBACKNET;
}

Fd open_socket(int family) { return Fd{::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)}; }

// Whoever has an identity or a session has loaded it.
const TlsLibrary& tls() { return *TlsLibrary::get(); }

}  // namespace

std::optional<Peer> peer_of(int socket) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0 || credentials.uid == ~uid_t{0})
    return std::nullopt;
  std::vector<gid_t> groups(1024);
  size = static_cast<socklen_t>(groups.size() * sizeof(gid_t));
  groups.resize(
      ::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) == 0 ? size / sizeof(gid_t) : 0);
  groups.push_back(credentials.gid);
  return Peer{credentials.pid, credentials.uid, std::move(groups)};
}

Result<ListeningSocket> listen_on_port(const std::string& host, int port, bool may_be_public) {
  const addrinfo wanted{.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> found{nullptr, ::freeaddrinfo};
  if (const int code =
          ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, std::out_ptr(found));
      code != 0)
    return failure("{}", ::gai_strerror(code));
  ListeningSocket listening{.is_loopback = is_loopback(found->ai_addr)};
  if (!listening.is_loopback && !may_be_public) return listening;
  listening.fd = open_socket(found->ai_family);
  const int fd = listening.fd.get();
  const int on = 1;
  sockaddr_in6 bound{};  // The port stands at the same place for both families.
  socklen_t size = sizeof bound;
  if (fd < 0 || ::setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      ::bind(fd, found->ai_addr, found->ai_addrlen) != 0 || ::listen(fd, backlog) != 0 ||
      ::getsockname(fd, reinterpret_cast<sockaddr*>(&bound), &size) != 0)
    return failure("{}", describe_errno(errno));
  listening.port = ::ntohs(bound.sin6_port);
  return listening;
}

Result<ListeningSocket> listen_on_path(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path)
    return failure("a socket's path must be under {} bytes", sizeof address.sun_path);
  path.copy(&address.sun_path[0], path.size());
  if (struct stat status{}; ::lstat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode))
    ::unlink(path.c_str());
  Fd fd = open_socket(AF_UNIX);
  if (!fd || ::bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::chmod(path.c_str(), 0666) != 0 || ::listen(fd.get(), backlog) != 0)
    return failure("{}", errno == EADDRINUSE ? "a file has that name" : describe_errno(errno));
  return ListeningSocket{.fd = std::move(fd), .is_loopback = true};
}

Result<TlsIdentity> load_tls_identity(const std::string& certificate_file, const std::string& key_file) {
  if (const auto& loaded = TlsLibrary::get(); !loaded) return error_of(loaded);
  TlsIdentity identity{tls().new_context(tls().server_method()), tls().free_context};
  tls().control(identity.get(), SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, nullptr);
  tls().control(identity.get(), SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, nullptr);
  tls().set_password_callback(identity.get(), [](char*, int, int, void*) { return 0; });
  if (tls().use_certificates(identity.get(), certificate_file.c_str()) != 1)
    return failure("{} holds no certificate that can be read. Give one in PEM format", certificate_file);
  if (tls().use_key(identity.get(), key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      tls().check_key(identity.get()) != 1)
    return failure("{} is not that certificate's key. Give it in PEM format, without a password", key_file);
  return identity;
}

void Connection::FreeSession::operator()(ssl_st* session) const {
  tls().shutdown(session);
  tls().free_session(session);
}

Connection::Connection(int fd, const TlsIdentity& identity) : fd_{fd} {
  if (!identity) return;
  session_.reset(tls().new_session(identity.get()));
  tls().set_fd(session_.get(), fd);
  tls().set_accept_state(session_.get());
}

// TLS may have to write in order to read, and the other way round.
std::optional<std::size_t> Connection::transfer(const auto& attempt, short direction, Deadline deadline) {
  for (;;) {
    if (session_) tls().clear_error();
    const auto size = attempt();
    if (size > 0) return size;
    pollfd watched{.fd = fd_, .events = direction};
    if (session_) {
      const int error = tls().get_error(session_.get(), static_cast<int>(size));
      if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) return 0;
      watched.events = error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
      return 0;
    }
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_now()).count();
    if (left <= 0 || ::poll(&watched, 1, static_cast<int>(left)) == 0) return std::nullopt;
  }
}

std::optional<std::size_t> Connection::read(std::span<char> buffer, Deadline deadline) {
  const auto attempt = [&]() -> ssize_t {
    return session_ ? tls().read(session_.get(), buffer.data(), static_cast<int>(buffer.size()))
                    : ::recv(fd_, buffer.data(), buffer.size(), 0);
  };
  return transfer(attempt, POLLIN, deadline);
}

bool Connection::write(std::string_view bytes, Deadline deadline) {
  const auto attempt = [&]() -> ssize_t {
    return session_ ? tls().write(session_.get(), bytes.data(), static_cast<int>(bytes.size()))
                    : ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  };
  while (!bytes.empty()) {
    const std::size_t size = transfer(attempt, POLLOUT, deadline).value_or(0);
    if (size == 0) return false;
    bytes.remove_prefix(size);
  }
  return true;
}

}  // namespace gpusol
