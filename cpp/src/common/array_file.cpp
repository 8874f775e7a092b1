// Layout, little-endian, with every integer a uint64 and every string a length and its bytes:
//   "limbwood", kind, version, array count,
//   per array: name, type (the index in Array::values), rank, shape, values,
//   checksum of all the bytes before it.
#include "limbwood/array_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <string_view>
#include <system_error>

namespace limbwood {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr std::string_view kMagic = "limbwood";
constexpr std::size_t kWord = sizeof(std::uint64_t);

std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t sum = bytes.size();
  for (std::size_t at = 0; at < bytes.size(); at += kWord) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min(kWord, bytes.size() - at));
    sum = (std::rotl(sum, 29) ^ word) * 0x9e3779b97f4a7c15;
  }
  return sum;
}

void put(std::string& bytes, std::uint64_t number) {
  bytes.append(reinterpret_cast<const char*>(&number), kWord);
}

void put(std::string& bytes, const std::string& text) {
  put(bytes, text.size());
  bytes += text;
}

// Takes fields off the front of a file's bytes.
struct Cursor {
  std::string_view rest;
  std::string path;

  [[noreturn]] void damaged() const {
    throw InputError(path + " is truncated or damaged; restore it or make it again");
  }

  std::string_view take(std::size_t count, std::size_t size = 1) {
    if (count > rest.size() / size) damaged();
    const std::string_view taken = rest.substr(0, count * size);
    rest.remove_prefix(taken.size());
    return taken;
  }

  std::uint64_t number() {
    std::uint64_t value = 0;
    std::memcpy(&value, take(kWord).data(), kWord);
    return value;
  }

  std::string text() { return std::string(take(number())); }

  template <std::size_t Type = 0>
  void fill(Array& array, std::uint64_t type, std::size_t count) {
    if constexpr (Type == std::variant_size_v<decltype(array.values)>) {
      damaged();
    } else if (type != Type) {
      fill<Type + 1>(array, type, count);
    } else {
      auto& values = array.values.emplace<Type>();
      const std::string_view bytes = take(count, sizeof(values[0]));
      values.resize(count);
      bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
    }
  }

  Array array() {
    Array array;
    const std::uint64_t type = number();
    std::size_t count = 1;
    for (std::uint64_t rank = number(); rank > 0; --rank) {
      array.shape.push_back(number());
      if (__builtin_mul_overflow(count, array.shape.back(), &count)) damaged();
    }
    fill(array, type, count);
    return array;
  }
};

std::string read_bytes(const std::filesystem::path& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) throw InputError("cannot read " + path.string() + ": " + error.message());
  std::ifstream stream(path, std::ios::binary);
  std::string bytes(kMagic.size(), '\0');
  stream.read(bytes.data(), kMagic.size());
  if (!stream.is_open()) throw InputError("cannot open " + path.string());
  if (bytes != kMagic) throw InputError(path.string() + " is not a file saved by limbwood");
  bytes.resize(size);
  stream.read(bytes.data() + kMagic.size(), size - kMagic.size());
  return bytes;
}

void replace_file(const std::filesystem::path& path, const std::string& bytes) {
  const std::filesystem::path partial = scratch_beside(path);
  std::FILE* file = std::fopen(partial.c_str(), "wb");
  const bool done = file != nullptr &&
                    std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() &&
                    std::fflush(file) == 0 && fsync(fileno(file)) == 0 &&
                    std::rename(partial.c_str(), path.c_str()) == 0;
  const std::error_code error(errno, std::generic_category());
  if (file != nullptr) std::fclose(file);
  if (done) return;
  std::remove(partial.c_str());
  throw InputError("cannot write " + path.string() + ": " + error.message());
}

}  // namespace

ArrayFile ArrayFile::read(const std::filesystem::path& path) {
  const std::string bytes = read_bytes(path);
  Cursor cursor{bytes, path.string()};
  cursor.take(kMagic.size());
  ArrayFile file;
  file.kind = cursor.text();
  file.version = std::min<std::uint64_t>(cursor.number(), UINT32_MAX);
  for (std::uint64_t count = cursor.number(); count > 0; --count) {
    const std::string name = cursor.text();
    file.arrays[name] = cursor.array();
  }
  const std::uint64_t expected = checksum({bytes.data(), bytes.size() - cursor.rest.size()});
  if (cursor.number() != expected || !cursor.rest.empty()) cursor.damaged();
  return file;
}

ArrayFile ArrayFile::read(const std::filesystem::path& path, const std::string& kind,
                          std::uint32_t newest_version) {
  ArrayFile file = read(path);
  if (file.kind != kind) {
    const bool checkpoints = file.kind.ends_with(" checkpoint") && kind.ends_with(" checkpoint");
    throw InputError(path.string() + " is a limbwood " + file.kind + " file; expected: " + kind +
                     (checkpoints ? ". It belongs to another method: go on with that one, or "
                                    "delete the file to start again"
                                  : ""));
  }
  if (file.version > newest_version) {
    throw InputError(path.string() + " was saved by a newer limbwood; upgrade to open it");
  }
  return file;
}

void ArrayFile::write(const std::filesystem::path& path) const {
  std::string bytes(kMagic);
  put(bytes, kind);
  put(bytes, version);
  put(bytes, arrays.size());
  for (const auto& [name, array] : arrays) {
    put(bytes, name);
    put(bytes, array.values.index());
    put(bytes, array.shape.size());
    std::size_t count = 1;
    for (const std::size_t length : array.shape) {
      put(bytes, length);
      count *= length;
    }
    std::visit(
        [&](const auto& values) {
          require(values.size() == count, "an array's shape does not match its values");
          bytes.append(reinterpret_cast<const char*>(values.data()), count * sizeof(values[0]));
        },
        array.values);
  }
  put(bytes, checksum(bytes));
  replace_file(path, bytes);
}

}  // namespace limbwood
