// The slabs that jobs from outside a scheduler share.
#include "scheduler/job_memory.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <thread>
#include <vector>

namespace {

using spdag::detail::job_memory;

/// A block that is filled with one value for as long as it exists.
struct filled_block {
  filled_block(std::size_t its_value, bool in_line)
      : value(its_value), words(static_cast<std::size_t*>(job_memory::allocate(bytes(), in_line))) {
    std::fill_n(words, length(), value);
  }

  void check_and_free() const {
    EXPECT_EQ(static_cast<std::size_t>(std::count(words, words + length(), value)), length());
    job_memory::deallocate(words, bytes());
  }

  std::size_t length() const { return 1 + value % 60; }
  std::size_t bytes() const { return length() * sizeof(std::size_t); }

  std::size_t value;
  std::size_t* words;
};

TEST(job_memory, blocks_stay_whole_while_others_are_made_freed_and_trimmed_on_any_thread) {
  std::vector<std::vector<filled_block>> kept(3);
  std::vector<std::thread> threads;
  for (std::size_t index = 0; index < kept.size(); ++index) {
    threads.emplace_back([index, &own = kept[index]] {
      std::mt19937 random(static_cast<unsigned>(index));
      for (std::size_t i = 0; i < 5000; ++i) {
        own.emplace_back(3 * i + index, i % 7 != 0);
        if (i % 1000 == 0) job_memory::trim();
        if (i % 500 != 0) continue;
        std::shuffle(own.begin(), own.end(), random);
        for (; own.size() > 3; own.pop_back()) own.back().check_and_free();
      }
    });
  }
  for (std::thread& each : threads) each.join();
  for (const std::vector<filled_block>& own : kept) {
    for (const filled_block& each : own) each.check_and_free();
  }
  job_memory::trim();
}

TEST(job_memory, an_emptied_slab_is_used_again) {
  constexpr std::size_t size = 320;
  job_memory::trim();
  std::vector<void*> seen;
  for (int i = 0; i < 10'000; ++i) {
    seen.push_back(job_memory::allocate(size, true));
    job_memory::deallocate(seen.back(), size);
  }
  std::sort(seen.begin(), seen.end());
  EXPECT_LT(std::unique(seen.begin(), seen.end()) - seen.begin(), 100);
  job_memory::trim();
}

}  // namespace
