#pragma once

#include <array>
#include <memory>
#include <variant>

#include "workloads/matrix.hpp"

namespace bench {

/// Cholesky factorisation of a sparse matrix, held as a quadtree of its lower triangle that fills in as it goes.
struct cholesky {
  static constexpr workload_info info{"cholesky", "side, with ten entries a row", {300, 1000, 2150, 4000}, 1 << 16, 3};
  static constexpr std::size_t leaf_side = 4;

  struct node;
  using tree = std::unique_ptr<node>;  ///< Null where all is zero.
  using quarters = std::array<std::array<tree, 2>, 2>;
  using block = std::array<std::array<double, leaf_side>, leaf_side>;
  struct node {
    std::variant<quarters, block> content;
  };

  template <class Content>
  static Content& open(tree& part) {
    if (!part) part = std::make_unique<node>(node{Content{}});
    return *std::get_if<Content>(&part->content);
  }
  template <class Content>
  static const Content& read(const tree& part) {
    return *std::get_if<Content>(&part->content);
  }

  explicit cholesky(const settings& given) {
    while (side < given.size) side *= 2;
    generator random(given.seed);
    probe = random.reals(side);
    image.resize(side);
    for (std::size_t i = 0; i < side; ++i) add_entry(i, i, 1);
    for (std::size_t count = 0; count < 10 * given.size; ++count) {
      const std::size_t i = random.below(given.size), j = random.below(given.size);
      add_entry(std::max(i, j), std::min(i, j), random.real());
      add_entry(i, i, 1);
      add_entry(j, j, 1);
    }
  }

  void add_entry(std::size_t row, std::size_t column, double value) {
    image[row] += value * probe[column];
    if (row != column) image[column] += value * probe[row];
    tree* part = &root;
    for (std::size_t half = side / 2; half >= leaf_side; half /= 2)
      part = &open<quarters>(*part)[row / half % 2][column / half % 2];
    open<block>(*part)[row % leaf_side][column % leaf_side] += value;
  }

  BENCH_KERNEL static void subtract_block(block& to, const block& a, const block& b) {
    for (std::size_t i = 0; i < leaf_side; ++i) {
      for (std::size_t j = 0; j < leaf_side; ++j) {
        double total = 0;
        for (std::size_t k = 0; k < leaf_side; ++k) total += a[i][k] * b[j][k];
        to[i][j] -= total;
      }
    }
  }

  /// a = a lower⁻ᵀ, or the factor of `a` if the two are one block.
  BENCH_KERNEL static void divide_block(block& a, const block& lower) {
    for (std::size_t i = 0; i < leaf_side; ++i) {
      for (std::size_t j = 0; j < leaf_side; ++j) {
        double rest = a[i][j];
        for (std::size_t k = 0; k < j; ++k) rest -= a[i][k] * lower[j][k];
        a[i][j] = &a != &lower || j < i ? rest / lower[j][j] : j == i ? std::sqrt(rest) : 0;
      }
    }
  }

  /// to -= a bᵀ, only in the lower triangle if `to` is on the diagonal.
  template <class Runtime>
  static void subtract(Runtime runtime, std::size_t size, tree& to, const tree& a, const tree& b, bool diagonal) {
    if (!a || !b) return;
    if (size == leaf_side) return subtract_block(open<block>(to), read<block>(a), read<block>(b));
    quarters& parts = open<quarters>(to);
    const auto part = [&](std::size_t i, std::size_t j) {
      return [&, i, j](auto r) {
        for (std::size_t k = 0; k < 2 && (j <= i || !diagonal); ++k) {
          subtract(r, size / 2, parts[i][j], read<quarters>(a)[i][k], read<quarters>(b)[j][k], diagonal && i == j);
        }
      };
    };
    runtime.invoke(part(0, 0), part(0, 1), part(1, 0), part(1, 1));
  }

  /// a = a lower⁻ᵀ
  template <class Runtime>
  static void divide(Runtime runtime, std::size_t size, tree& a, const tree& lower) {
    if (!a) return;
    if (size == leaf_side) return divide_block(open<block>(a), read<block>(lower));
    const auto& by = read<quarters>(lower);
    const auto row = [&](std::array<tree, 2>& parts) {
      return [&](auto r) {
        divide(r, size / 2, parts[0], by[0][0]);
        subtract(r, size / 2, parts[1], parts[0], by[1][0], false);
        divide(r, size / 2, parts[1], by[1][1]);
      };
    };
    runtime.invoke(row(open<quarters>(a)[0]), row(open<quarters>(a)[1]));
  }

  template <class Runtime>
  static void factor(Runtime runtime, std::size_t size, tree& a) {
    if (size == leaf_side) return divide_block(open<block>(a), open<block>(a));
    quarters& parts = open<quarters>(a);
    factor(runtime, size / 2, parts[0][0]);
    divide(runtime, size / 2, parts[1][0], parts[0][0]);
    subtract(runtime, size / 2, parts[1][1], parts[1][0], parts[1][0], true);
    factor(runtime, size / 2, parts[1][1]);
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](auto r) { factor(r, side, root); });
  }

  template <class Visit>
  static void each_entry(const tree& part, std::size_t size, std::size_t row, std::size_t column, const Visit& visit) {
    const std::size_t count = !part ? 0 : size == leaf_side ? leaf_side : 2, step = size / 2;
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j < count; ++j) {
        size == leaf_side ? visit(row + i, column + j, read<block>(part)[i][j])
                          : each_entry(read<quarters>(part)[i][j], step, row + i * step, column + j * step, visit);
      }
    }
  }

  /// L Lᵀ must map a random vector as the matrix did.
  void check() const {
    std::vector<double> x(side), y(side);
    each_entry(root, side, 0, 0, [&](std::size_t i, std::size_t j, double value) { x[j] += value * probe[i]; });
    each_entry(root, side, 0, 0, [&](std::size_t i, std::size_t j, double value) { y[i] += value * x[j]; });
    expect_near(y, image);
  }

  std::size_t side = leaf_side;
  tree root;
  std::vector<double> probe, image;
};

}  // namespace bench
