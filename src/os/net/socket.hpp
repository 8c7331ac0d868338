#pragma once

#include <sys/types.h>

#include <memory>
#include <span>

#include "base/result.hpp"
#include "os/fs/file.hpp"
#include "os/stop.hpp"

struct ssl_st;
struct ssl_ctx_st;

// The listening side of TCP, TLS and Unix sockets.
namespace gpusol {

/// Who is at the other end of a Unix socket, as the kernel says.
struct Peer {
  pid_t pid = 0;  ///< 0 when it is outside our PID namespace.
  uid_t user = 0;
  std::vector<gid_t> groups;
};

/// Nothing for any other kind of socket.
std::optional<Peer> peer_of(int socket);

struct ListeningSocket {
  Fd fd;
  int port = 0;
  bool is_loopback = false;
};

/// Port 0 takes any that is free. `may_be_public` is checked before anyone can connect: without it, the
/// result for an address other than loopback has no descriptor.
Result<ListeningSocket> listen_on_port(const std::string& host, int port, bool may_be_public);

/// Every user can connect. It replaces a socket that is there, but no other file.
Result<ListeningSocket> listen_on_path(const std::string& path);

/// A certificate with its key.
using TlsIdentity = std::shared_ptr<ssl_ctx_st>;
Result<TlsIdentity> load_tls_identity(const std::string& certificate_file, const std::string& key_file);

/// An accepted connection on a descriptor that does not block, and that outlives this object.
class Connection {
 public:
  /// With an identity it speaks TLS, whose handshake is part of the first read.
  Connection(int fd, const TlsIdentity& identity);

  [[nodiscard]] int fd() const { return fd_; }

  /// 0 bytes at the end or after an error, and nothing at the deadline.
  std::optional<std::size_t> read(std::span<char> buffer, Deadline deadline);

  /// All of it, or false.
  bool write(std::string_view bytes, Deadline deadline);

 private:
  struct FreeSession {
    void operator()(ssl_st* session) const;
  };

  std::optional<std::size_t> transfer(const auto& attempt, short direction, Deadline deadline);

  int fd_;
  std::unique_ptr<ssl_st, FreeSession> session_;
};

}  // namespace gpusol
