#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <random>
#include <system_error>

#include "limbwood/array_file.hpp"

namespace limbwood {
namespace {

// A scratch file's name is `prefix`, and then the number of the process that is writing it.
void remove_leftovers(const std::filesystem::path& folder, const std::string& prefix) {
  std::error_code ignored;
  std::filesystem::directory_iterator entry(folder, ignored);
  for (; entry != end(entry); entry.increment(ignored)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(prefix)) continue;
    const auto process = static_cast<pid_t>(std::strtol(name.c_str() + prefix.size(), nullptr, 10));
    // Signal 0 only asks whether the process lives.
    if (process > 0 && kill(process, 0) != 0 && errno == ESRCH)
      std::filesystem::remove(*entry, ignored);
  }
}

}  // namespace

std::filesystem::path scratch_beside(const std::filesystem::path& path) {
  std::array<char, 65> host{};
  gethostname(host.data(), host.size() - 1);
  const std::string prefix = ".part-" + std::string(host.data()) + "+";
  remove_leftovers(path.parent_path() / ".", prefix);
  // The file's own name may be near the limit. Its extension is kept, as it may choose a format.
  const std::string extension = path.extension().string().substr(0, 16);
  return path.parent_path() / (prefix + std::to_string(getpid()) + "+" +
                               std::to_string(std::random_device()()) + extension);
}

}  // namespace limbwood
