#pragma once

#include <stdexcept>

namespace limbwood {

// Input that the user can correct. The message names the cause and the remedy.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

// Throws InputError(message) unless `holds`.
inline void require(bool holds, const char* message) {
  if (!holds) throw InputError(message);
}

}  // namespace limbwood
