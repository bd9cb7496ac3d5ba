#pragma once

/// @addtogroup topic_mpi_work

#include <spdag/detail/hide_macros.hpp>

#include <mutex>
#include <spdag/execute_tasks.hpp>
#include <spdag/mpi/codec.hpp>
#include <spdag/mpi/team.hpp>
#include <spdag/sync.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// One rank's view of the others, for the tasks of a pool.
class alignas(cache_line) lifelines {
 public:
  /// Whether to call serve(): a rank is waiting for work, or the reduction has failed.
  bool need_attention() const noexcept { return attention_.load(std::memory_order_relaxed); }  // Needs no pair: a hint.
  /// Sends each waiting rank what `encode_batch` appends, until that appends nothing. Throws rank_error after a
  /// failure.
  virtual void serve(function_ref<void(std::string&)> encode_batch) = 0;

 protected:
  ~lifelines() = default;

  std::atomic<bool> attention_{false};
};

struct reduction_request {
  function_ref<void(lifelines&)> run_first;
  function_ref<void(lifelines&, mpi::decoder&)> run_batch;
  function_ref<std::string()> encode_partial;
  function_ref<std::string(std::string_view, std::string_view)> add;
};

/// Returns the encoded total.
SPDAG_API std::string run_mpi_pool(const mpi::team& members, const reduction_request& request);

template <class Functor, class Task>
class distributed_pool {
 public:
  using result = pool_result_t<Functor, Task>;

  static result run(const mpi::team& members, const Functor& f, Task& first) {
    distributed_pool self(f);
    const std::string total =
        run_mpi_pool(members, {[&](lifelines& others) { self.run_locally(others, std::move(first), {}); },
                               [&](lifelines& others, mpi::decoder& in) {
                                 Task oldest = next_task_of(in);
                                 std::vector<Task> rest;
                                 while (in.remaining() != 0) rest.push_back(next_task_of(in));
                                 self.run_locally(others, std::move(oldest), std::move(rest));
                               },
                               [&] { return encoded(self.partial_); },
                               [](std::string_view left, std::string_view right) {
                                 auto sum = mpi::decoder(left).get<value_t<result>>();
                                 if constexpr (has_result) sum += mpi::decoder(right).get<result>();
                                 return encoded(sum);
                               }});
    if constexpr (has_result) return mpi::decoder(total).get<result>();
  }

 private:
  static constexpr bool has_result = !std::is_void_v<result>;
  static constexpr std::size_t batch_bytes = 1 << 20;

  /// The user's functor, with a look at the other ranks before each task.
  struct sharing {
    SPDAG_INLINE result operator()(task_pool<Task>& pool, Task&& task) {
      if (SPDAG_UNLIKELY(is_new || others->need_attention())) attend(pool);
      return f(pool, std::move(task));
    }

    SPDAG_INLINE void attend(task_pool<Task>& pool) {
      // Nobody else can have joined the pool before its first task has enqueued any.
      if (std::exchange(is_new, false) && !waiting->empty()) {
        for (Task& each : std::exchange(*waiting, {})) pool.enq(std::move(each));
      }
      if (others->need_attention()) share(*others, pool_access::queue_of(pool));
    }

    Functor f;
    lifelines* others;
    std::vector<Task>* waiting;
    bool is_new = true;
  };

  explicit distributed_pool(const Functor& f) noexcept : f_(f) {}

  static std::string encoded(const value_t<result>& value) {
    std::string bytes;
    mpi::encoder(bytes).put(value);
    return bytes;
  }

  /// Each task follows a byte of its own, since its codec may write nothing.
  static Task next_task_of(mpi::decoder& batch) {
    batch.get_bytes(1);
    return batch.get<Task>();
  }

  SPDAG_COLD static void share(lifelines& others, queue_end& queue) {
    others.serve([&](std::string& batch) {
      give_oldest_tasks(queue, [&](void* slot) {
        mpi::encoder(batch += '+').put(*static_cast<const Task*>(slot));
        return batch.size() < batch_bytes;
      });
    });
  }

  void run_locally(lifelines& others, Task first, std::vector<Task> rest) {
    if constexpr (has_result) {
      result sum = execute_tasks(sharing{f_, &others, &rest}, std::move(first));
      const std::lock_guard guard(lock_);
      partial_ += std::move(sum);
    } else {
      execute_tasks(sharing{f_, &others, &rest}, std::move(first));
    }
  }

  const Functor& f_;
  spdag::mutex lock_;
  value_t<result> partial_ = value_t<result>();
};

}  // namespace detail
namespace mpi {

/// Runs spdag::execute_tasks on all the workers of all the ranks, from rank 0's `first`. It is collective, and every
/// rank gets the total.
///
/// Tasks and results cross ranks through mpi::codec, and each rank uses its own `f`. If a task throws, every rank
/// throws rank_error, and the team stays usable.
template <class Functor, class Task>
detail::pool_result_t<Functor, Task> execute_tasks(const team& members, Functor f,
                                                   Task first) {  // NOLINT(*-value-param)
  static_assert(std::is_copy_constructible_v<Functor>, "execute_tasks copies its functor for each participant");
  return detail::distributed_pool<Functor, Task>::run(members, f, first);
}

}  // namespace mpi
}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
