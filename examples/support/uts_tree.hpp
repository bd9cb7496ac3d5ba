// The trees of the unbalanced tree search (Olivier and others, LCPC 2006).
#pragma once

// OpenSSL 3's replacement for SHA1_Init takes a global lock, and would be all that the search measured.
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace example {

struct uts_tree {
  struct node {
    std::array<unsigned char, SHA_DIGEST_LENGTH> state;
    int depth;
  };

  static constexpr uts_tree geometric(int depth, std::uint32_t seed, long nodes) {
    return {depth, 4, 0, 0, seed, nodes};
  }
  static constexpr uts_tree binomial(int b, double q, int m, std::uint32_t seed, long nodes) {
    return {0, b, q, m, seed, nodes};
  }
  static constexpr uts_tree t1() { return geometric(10, 19, 4'130'071); }
  static constexpr uts_tree t1l() { return geometric(13, 29, 102'181'082); }
  static constexpr uts_tree t3() { return binomial(2000, 0.124875, 8, 42, 4'112'897); }
  static constexpr uts_tree t3l() { return binomial(2000, 0.200014, 5, 7, 111'345'631); }

  node root() const { return {digest(std::array<unsigned char, 16>{}, root_seed), 0}; }

  [[gnu::noinline]] static node child(const node& parent, int index) {
    return {digest(parent.state, static_cast<std::uint32_t>(index)), parent.depth + 1};
  }

  [[gnu::noinline]] int children(const node& parent) const {
    std::uint32_t last = 0;
    for (std::size_t i = parent.state.size() - 4; i < parent.state.size(); ++i) last = last << 8 | parent.state[i];
    const double u = (last & 0x7fffffff) / 0x1p31;
    if (siblings != 0) return parent.depth == 0 ? branching : u < fertile ? siblings : 0;
    if (parent.depth >= max_depth) return 0;
    return static_cast<int>(std::min(100.0, std::log(1 - u) / std::log(1 - 1 / (1.0 + branching))));
  }

  int max_depth;
  int branching;
  double fertile;
  int siblings;  ///< Zero for a geometric tree.
  std::uint32_t root_seed;
  long published_nodes;  ///< Zero for a tree that is not one of the paper's.

 private:
  template <std::size_t Size>
  static std::array<unsigned char, SHA_DIGEST_LENGTH> digest(const std::array<unsigned char, Size>& head,
                                                             std::uint32_t tail) {
    std::array<unsigned char, Size + 4> message{};
    std::copy(head.begin(), head.end(), message.begin());
    for (std::size_t i = 0; i < 4; ++i) message[Size + i] = static_cast<unsigned char>(tail >> (24 - 8 * i));
    std::array<unsigned char, SHA_DIGEST_LENGTH> result{};
    SHA_CTX context;
    SHA1_Init(&context);
    SHA1_Update(&context, message.data(), message.size());
    SHA1_Final(result.data(), &context);
    return result;
  }
};

}  // namespace example
