// Compresses a block on its own. A gzip file may be any number of such members, one after another (RFC 1952).
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace example {

/// The block is shorter than 4 GiB.
inline std::string gzip_member(const std::string& block) {
  const auto expect = [](int wanted, int status) {
    if (status != wanted) throw std::runtime_error(std::string("zlib failed: ") + zError(status));
  };
  constexpr int with_gzip_header = 16, memory_level = 8;
  z_stream stream{};
  expect(Z_OK, deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + with_gzip_header, memory_level,
                            Z_DEFAULT_STRATEGY));
  const std::unique_ptr<z_stream, int (*)(z_stream*)> cleanup(&stream, deflateEnd);
  std::string member(deflateBound(&stream, block.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(block.data());
  stream.avail_in = static_cast<uInt>(block.size());
  stream.next_out = reinterpret_cast<Bytef*>(member.data());
  stream.avail_out = static_cast<uInt>(member.size());
  expect(Z_STREAM_END, deflate(&stream, Z_FINISH));
  member.resize(stream.total_out);
  return member;
}

}  // namespace example
