// Where the tasks of all task groups wait to start. A worker has one queue for each priority and floating-point mode
// that it has used them with, and the threads outside any scheduler share a few.
//
// Invariant: a queue is *open*, and has memory, exactly while one scout answers for it. Only an open queue has tasks.
// A scout is a job, so a scheduler's queues are all closed when it ends. Like workers, they are reused and never freed.
#pragma once

#include <spdag/task_group.hpp>

#include "platform/biased_lock.hpp"
#include "platform/process.hpp"
#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

struct group_task {
  group_core* group;  ///< Null for a ticket; see group_extras.
  label_id label;
  group_body body;
};

/// A ring of tasks, from the oldest to the newest.
class task_ring {
 public:
  task_ring() noexcept = default;
  explicit task_ring(std::size_t least) : capacity_(1) {
    while (capacity_ < least) capacity_ *= 2;
    slots_.reset(new group_task[capacity_]);  // NOLINT(modernize-make-unique): that would fill them.
  }

  std::size_t size() const noexcept { return end_ - begin_; }
  std::size_t capacity() const noexcept { return capacity_; }

  group_task& operator[](std::size_t index) noexcept { return slots_[(begin_ + index) & (capacity_ - 1)]; }

  group_task& append() noexcept {
    assert(size() < capacity_);
    __builtin_prefetch(&slots_[(end_ + 16) & (capacity_ - 1)], 1);  // A scout may have been the last to use it.
    return slots_[end_++ & (capacity_ - 1)];
  }

  group_task take_oldest() noexcept { return slots_[begin_++ & (capacity_ - 1)]; }
  void drop_newest() noexcept { --end_; }

  /// Takes the newest task of `group`. It looks at only a few, since a look must not cost more as others pile up.
  SPDAG_INLINE bool take_newest_of(const group_core& group, group_task& taken) noexcept {
    constexpr std::size_t deepest = 64;
    const std::size_t count = size();
    for (std::size_t index = count; index-- > 0 && count - index <= deepest;) {
      if (SPDAG_UNLIKELY((*this)[index].group != &group)) continue;
      taken = (*this)[index];
      for (; SPDAG_UNLIKELY(index + 1 < count); ++index) (*this)[index] = (*this)[index + 1];
      drop_newest();
      return true;
    }
    return false;
  }

  /// Moves the tasks to the memory of `larger`, which is empty, and leaves that with the old memory.
  void move_into(task_ring& larger) noexcept {
    while (size() != 0) larger.append() = take_oldest();
    std::swap(*this, larger);
  }

 private:
  std::unique_ptr<group_task[]> slots_;  // NOLINT(*-avoid-c-arrays): a vector would fill them.
  std::size_t capacity_ = 0, begin_ = 0, end_ = 0;
};

/// Each visit of a scout slows a queue's producer for a microsecond or so. Tiny tasks do not repay that, so while the
/// last scout found such, the visits are spaced out. It only steers a heuristic, so racing updates may be lost.
class visit_pace {
 public:
  void note(std::uint64_t nanoseconds_for_each_task) noexcept { is_tiny_ = nanoseconds_for_each_task < 200; }

  /// Returns when a visit is due. True if the tasks are tiny.
  bool await_visit() noexcept {
    constexpr std::chrono::microseconds between_visits{30};
    if (!is_tiny_) return false;
    for (const time_point due = last_visit_.load() + between_visits; time_point::clock::now() < due;) yield_processor();
    last_visit_ = time_point::clock::now();
    return true;
  }

 private:
  std::atomic<bool> is_tiny_{false};
  std::atomic<time_point> last_visit_{time_point{}};
};

class alignas(cache_line) group_queue {
 public:
  /// A producer lets its tasks run when there are more than the first, and waits for them from the second on.
  static constexpr std::size_t least_limit = 512, most_without_waiting = 8192;

  /// For a task: its worker's queue for its job. Null if there is none yet.
  SPDAG_INLINE static group_queue* find_own() noexcept { return find(own_name()); }
  /// The same for a thread outside any scheduler.
  static group_queue* find_outside() noexcept { return find(name_outside()); }

  /// From any thread: the same, but it makes one if need be. Throws std::bad_alloc.
  static group_queue& of_caller() {
    const scheduler_state* scheduler = running_scheduler();
    const name wanted = scheduler != nullptr ? own_name() : name_outside();
    if (group_queue* found = find(wanted)) return *found;
    const auto guard = lock_process();
    if (group_queue* found = find(wanted)) return *found;
    auto* made = ::new (take_room()) group_queue(wanted, scheduler != nullptr && traits_of(*scheduler).has_heavy_fence);
    made->next_ = chain_of(wanted);
    sanitizer::release(&chains);
    chain_of(wanted) = made;
    return *made;
  }

  priority level() const noexcept { return name_.level; }
  float_mode mode() const noexcept { return name_.mode; }
  bool is_callers() const noexcept { return name_.user == reinterpret_cast<std::uintptr_t>(&locals()); }

  /// Calls `section` with the lock held.
  template <class Section>
  SPDAG_INLINE auto locked(Section section) noexcept {
    return lock.with(is_callers(), section);
  }

  biased_lock<> lock;
  // The lock guards these.
  task_ring tasks;
  std::size_t limit = least_limit;
  bool has_waiting_producer = false;
  /// Whether the owner has submitted a scout since it last began a task. No other thread uses it.
  bool has_new_scout = false;
  alignas(cache_line) visit_pace pace;

 private:
  struct name {
    std::uintptr_t user;  ///< An address in a worker, or an odd number.
    priority level;
    float_mode mode;
  };

  group_queue(name its_name, bool may_bias) noexcept : lock(may_bias), name_(its_name) {}

  /// Under lock_process(). Most programs need only the static room, and so leave nothing on the heap.
  static void* take_room() {
    static std::array<uninitialized<group_queue>, 128> room;
    static std::size_t used = 0;
    return used < room.size() ? &room[used++] : allocate_block(sizeof(group_queue), alignof(group_queue));
  }

  SPDAG_INLINE static name own_name() noexcept {
    const job& its_job = current_job();
    return {reinterpret_cast<std::uintptr_t>(&locals()), its_job.root->level, its_job.mode};
  }

  // The child of a fork() has a new default scheduler, and so needs new queues.
  static name name_outside() noexcept {
    constexpr std::uintptr_t stripes = 16;
    const std::uintptr_t stripe = hash(thread_number()) % stripes;
    return {2 * (fork_generation * stripes + stripe) + 1, priority::normal, float_mode::current()};
  }

  static std::uint8_t hash(std::uintptr_t key) noexcept {
    return static_cast<std::uint8_t>(key * 0x9e3779b97f4a7c15 >> 56);
  }
  static std::atomic<group_queue*>& chain_of(const name& wanted) noexcept { return chains[hash(wanted.user)]; }

  SPDAG_INLINE static group_queue* find(const name& wanted) noexcept {
    group_queue* each = chain_of(wanted);
    if (wanted.user % 2 != 0) sanitizer::acquire(&chains);
    while (each != nullptr && SPDAG_UNLIKELY(each->name_.user != wanted.user || each->name_.level != wanted.level ||
                                             each->name_.mode != wanted.mode))
      each = each->next_;
    return each;
  }

  static inline std::array<std::atomic<group_queue*>, 256> chains{};  // They only grow, under lock_process().

  const name name_;
  group_queue* next_ = nullptr;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
