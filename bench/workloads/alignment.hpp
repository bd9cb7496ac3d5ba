#pragma once

#include <array>

#include "workload.hpp"

namespace bench {

/// The best local alignment of every pair of random proteins, with affine gaps (Smith, Waterman and Gotoh).
struct alignment {
  static constexpr workload_info info{"alignment", "sequences", {8, 28, 89, 100}, 10'000};
  static constexpr int gap_opening = 10, gap_extension = 1;
  static constexpr std::size_t letters = 20;
  using sequence = std::vector<std::uint8_t>;

  struct pair_range {
    std::size_t first, last;
  };

  struct align_pairs {
    template <class Pool>
    void operator()(Pool& pool, pair_range range) const {
      while (range.last - range.first > 1) {
        const std::size_t middle = range.first + (range.last - range.first) / 2;
        pool.enq(pair_range{middle, range.last});
        range.last = middle;
      }
      serially(range);
    }

    void serially(pair_range range) const {
      for (std::size_t i = range.first; i < range.last; ++i) {
        const auto [a, b] = problem->pairs[i];
        problem->scores[i] = problem->score(*a, *b);
      }
    }

    alignment* problem;
  };

  explicit alignment(const settings& given) : sequences(given.size) {
    generator random(given.seed);
    for (std::size_t a = 0; a < letters; ++a) {
      for (std::size_t b = 0; b < a; ++b) similarity[a][b] = similarity[b][a] = random.between(-4, 1);
      similarity[a][a] = random.between(4, 11);
    }
    for (sequence& each : sequences) {
      each.resize(50 + random.below(400));
      for (std::uint8_t& letter : each) letter = static_cast<std::uint8_t>(random.below(letters));
      for (const sequence* other = sequences.data(); other != &each; ++other) pairs.emplace_back(other, &each);
    }
    scores.assign(pairs.size(), -1);
  }

  BENCH_KERNEL int score(const sequence& a, const sequence& b) const {
    std::vector<int> above(b.size()), gap_down(b.size());
    int best = 0;
    for (const std::uint8_t letter : a) {
      int diagonal = 0, left = 0, gap_across = 0;
      for (std::size_t j = 0; j < b.size(); ++j) {
        gap_down[j] = std::max(gap_down[j] - gap_extension, above[j] - gap_opening);
        gap_across = std::max(gap_across - gap_extension, left - gap_opening);
        left = std::max(std::max(0, diagonal + similarity[letter][b[j]]), std::max(gap_down[j], gap_across));
        diagonal = above[j];
        above[j] = left;
        best = std::max(best, left);
      }
    }
    return best;
  }

  template <class Runtime>
  void run() {
    Runtime::pool(align_pairs{this}, pair_range{0, pairs.size()});
  }

  /// Every pair has a score, and a sample scores the same with the sequences swapped.
  void check() const {
    expect_equal(std::count(scores.begin(), scores.end(), -1), std::ptrdiff_t{0});
    for (std::size_t i = 0; i < pairs.size(); i += 7) expect_equal(scores[i], score(*pairs[i].second, *pairs[i].first));
  }

  std::array<std::array<int, letters>, letters> similarity{};
  std::vector<sequence> sequences;
  std::vector<std::pair<const sequence*, const sequence*>> pairs;
  std::vector<int> scores;
};

}  // namespace bench
