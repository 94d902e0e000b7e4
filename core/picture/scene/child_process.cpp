#include "core/picture/scene/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <vector>

#include "core/base/descriptor.h"

namespace stagecut {
namespace {

constexpr size_t kMostOutputBytes = size_t{256} << 20;

/// A process that does not outlive this object.
class Child {
 public:
  /// `channel` becomes its standard input and output.
  Child(Strings& command, int channel) {
    std::vector<char*> arguments;
    for (std::string& word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, channel, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (posix_spawnp(&id_, arguments[0], &actions, nullptr, arguments.data(), environ) != 0) id_ = 0;
    posix_spawn_file_actions_destroy(&actions);
  }
  ~Child() {
    if (id_ == 0) return;
    kill(id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  bool started() const { return id_ != 0; }

  /// Whether it succeeded, or nothing while it runs.
  std::optional<bool> outcome() {
    int status = 0;
    if (waitpid(id_, &status, WNOHANG) == 0) return std::nullopt;
    id_ = 0;
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
  }

 private:
  pid_t id_ = 0;
};

}  // namespace

std::optional<std::string> run_filter(Strings command, std::string_view input, std::chrono::milliseconds patience,
                                      const Progress& progress) {
  // A socket, unlike a pipe, can be written without SIGPIPE after the child has died.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return std::nullopt;
  const Descriptor ours(ends[0]);
  Descriptor theirs(ends[1]);
  Child child(command, theirs.get());
  theirs.reset();
  if (!child.started()) return std::nullopt;

  std::string output;
  std::array<char, 16384> buffer{};
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (std::chrono::steady_clock::now() < deadline && output.size() < kMostOutputBytes) {
    progress.check();
    if (input.empty()) shutdown(ours.get(), SHUT_WR);
    pollfd watch{.fd = ours.get(), .events = static_cast<short>(input.empty() ? POLLIN : POLLIN | POLLOUT)};
    if (poll(&watch, 1, 20) <= 0) continue;
    if ((watch.revents & POLLOUT) != 0) {
      const ssize_t sent = send(ours.get(), input.data(), input.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (sent > 0) input.remove_prefix(sent);
    }
    const ssize_t received = recv(ours.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (received == 0) {
      // It may have closed its output and still hang.
      if (const auto succeeded = child.outcome()) return *succeeded ? std::optional(output) : std::nullopt;
      poll(nullptr, 0, 1);
    }
    if (received > 0) output.append(buffer.data(), received);
    if (received < 0 && errno != EAGAIN && errno != EINTR) break;
  }
  return std::nullopt;
}

}  // namespace stagecut
