#include "workloads/queues.hpp"

#include <boost/lockfree/queue.hpp>
#include <spdag/wait_free_queue.hpp>

namespace bench {
namespace {

class lockfree {
 public:
  explicit lockfree(unsigned /*threads*/) {}

  lockfree& attach() { return *this; }
  void push(std::uint64_t value) { queue_.push(value); }
  std::optional<std::uint64_t> try_pop() {
    std::uint64_t value = 0;
    return queue_.pop(value) ? std::optional(value) : std::nullopt;
  }

 private:
  boost::lockfree::queue<std::uint64_t> queue_{1024};
};

/// No queue, but what its indices alone would cost. Each thread gets back the sum of what it has put in.
class bare_indices {
 public:
  struct handle {
    void push(std::uint64_t value) {
      ++ends->tail_;
      held += value;
    }
    std::optional<std::uint64_t> try_pop() {
      ++ends->head_;
      if (held == 0 && is_last) held = ends->left_over_.exchange(0);
      return held != 0 ? std::optional(std::exchange(held, 0)) : std::nullopt;
    }
    ~handle() { ends->left_over_ += held; }

    bare_indices* ends;
    bool is_last;
    std::uint64_t held = 0;
  };

  explicit bare_indices(unsigned threads) : unattached_(threads) {}
  handle attach() { return {this, unattached_-- == 0}; }

 private:
  alignas(128) std::atomic<std::uint64_t> head_{0};
  alignas(128) std::atomic<std::uint64_t> tail_{0};
  alignas(128) std::atomic<std::uint64_t> left_over_{0};
  std::atomic<unsigned> unattached_;
};

const registration ours(queue_entries<spdag::wait_free_queue<std::uint64_t>>("spdag", role::ours));
const registration boosts(queue_entries<lockfree>("boost", role::rival));
const registration bound(queue_entries<bare_indices>("fetch-add", role::bound));

}  // namespace
}  // namespace bench
