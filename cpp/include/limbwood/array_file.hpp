#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "limbwood/error.hpp"

namespace limbwood {

// A row-major array. Text is an array of bytes.
struct Array {
  std::vector<std::size_t> shape;
  std::variant<std::vector<std::uint8_t>, std::vector<std::uint16_t>, std::vector<std::int64_t>,
               std::vector<float>, std::vector<double>>
      values;
};

// Named arrays in one flat, checksummed file: the container of everything that C++ stores.
// `kind` says what the file holds, and `version` is the version of that kind's layout.
struct ArrayFile {
  std::string kind;
  std::uint32_t version = 1;
  std::map<std::string, Array> arrays;

  // Throws InputError, naming the file, if it is damaged.
  static ArrayFile read(const std::filesystem::path& path);

  // The same, and if it is of another kind or too new.
  static ArrayFile read(const std::filesystem::path& path, const std::string& kind,
                        std::uint32_t newest_version);

  // Replaces `path` atomically: a failed or interrupted write leaves the old file whole.
  void write(const std::filesystem::path& path) const;

  template <class T>
  void set(const std::string& name, std::vector<T> values, std::vector<std::size_t> shape = {}) {
    if (shape.empty()) shape = {values.size()};
    arrays[name] = {std::move(shape), std::move(values)};
  }

  template <class T>
  const std::vector<T>& get(const std::string& name) const {
    const auto found = arrays.find(name);
    if (found == arrays.end() || !std::holds_alternative<std::vector<T>>(found->second.values)) {
      throw InputError("the " + kind + " file has no array '" + name + "' of the expected type");
    }
    return std::get<std::vector<T>>(found->second.values);
  }

  void set_text(const std::string& name, const std::string& text) {
    set(name, std::vector<std::uint8_t>(text.begin(), text.end()));
  }

  std::string text(const std::string& name) const {
    const auto& bytes = get<std::uint8_t>(name);
    return {bytes.begin(), bytes.end()};
  }
};

// A new hidden name in the folder of `path`, to write and then rename. It also removes the files of
// such names that were left there by killed processes of this machine.
std::filesystem::path scratch_beside(const std::filesystem::path& path);

}  // namespace limbwood
