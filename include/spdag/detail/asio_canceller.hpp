// Passes a cancel from any thread to an operation of Asio's.
//
// A step is a function that an operation runs on its executor. Each step of a composed operation, such as async_read,
// changes the slot of the cancellation signal, and an executor may run several functions at once.
//
// Invariant: the signal is emitted on the operation's executor, while no step is running, and before the operation has
// ended. A strand would do that too, but making one takes a lock that the whole context shares, and its list of
// strands looks like a race to spdag::check.
#pragma once

#include <boost/version.hpp>
#include <spdag/detail/config.hpp>

#if BOOST_VERSION >= 107700
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/post.hpp>
#include <memory>
#include <mutex>
#include <spdag/check.hpp>
#include <spdag/detail/scope_guard.hpp>
#endif

namespace spdag {
inline namespace v1 {
namespace detail {

#if BOOST_VERSION >= 107700

class asio_canceller {
 public:
  /// Gives the handler to start the operation with. It comes before any other thread can know of this.
  template <class Executor, class Handler>
  auto attach(const Executor& where, Handler handler) {
    if constexpr (std::is_constructible_v<boost::asio::any_io_executor, const Executor&>) {
      link_ = std::make_shared<link>();
      link_->where = where;
      return boost::asio::bind_executor(step_executor(link_->where, link_),
                                        boost::asio::bind_cancellation_slot(link_->signal->slot(), std::move(handler)));
    } else {
      return handler;
    }
  }

  SPDAG_PER_MODE void request() noexcept {
    if (!link_) return;
    // The lock keeps the operation from ending, after which its executor's context might be destroyed.
    const std::lock_guard guard(link_->lock);
    if (!link_->signal) return;
    link_->is_wanted = true;
    SPDAG_TRY {
      boost::asio::post(link_->where, [own = link_] {
        own->begin_step();
        own->end_step();
      });
    }
    SPDAG_CATCH(...) {
      // Without the memory for that empty step, the signal has to wait for one of the operation's own.
    }
  }

  /// Lets go of all that belongs to Asio, since the future may outlive the context.
  void detach() noexcept {
    if (!link_) return;
    const std::lock_guard guard(link_->lock);
    link_->signal = nullptr;
    link_->where = nullptr;
  }

 private:
  struct link {
    void begin_step() noexcept {
      const std::lock_guard guard(lock);
      ++steps_running;
    }
    void end_step() noexcept {
      const std::lock_guard guard(lock);
      if (--steps_running != 0 || !signal || !std::exchange(is_wanted, false)) return;
      const check::ignore ordered_by_the_count;
      const auto kept = signal;
      kept->emit(boost::asio::cancellation_type::terminal);
    }

    std::recursive_mutex lock;  // For all below. An operation may run a step, or end, from inside the signal.
    boost::asio::any_io_executor where;
    std::shared_ptr<boost::asio::cancellation_signal> signal = std::make_shared<boost::asio::cancellation_signal>();
    unsigned steps_running = 0;
    bool is_wanted = false;
  };

  /// The operation's executor with all its properties, but it counts the steps.
  class step_executor {
    using inner = boost::asio::any_io_executor;

   public:
    step_executor(inner where, std::shared_ptr<link> own) noexcept : where_(std::move(where)), link_(std::move(own)) {}

    template <class F>
    void execute(F&& f) const {
      where_.execute([own = link_, step = std::decay_t<F>(std::forward<F>(f))]() mutable {
        own->begin_step();
        const scope_guard ended([&own] { own->end_step(); });
        std::move(step)();
      });
    }

    template <class Property, class = std::enable_if_t<boost::asio::can_query_v<const inner&, Property>>>
    decltype(auto) query(const Property& property) const {
      return boost::asio::query(where_, property);
    }
    template <class Property, class = std::enable_if_t<boost::asio::can_require_v<const inner&, Property>>>
    step_executor require(const Property& property) const {
      return {boost::asio::require(where_, property), link_};
    }
    template <class Property, class = std::enable_if_t<boost::asio::can_prefer_v<const inner&, Property>>>
    step_executor prefer(const Property& property) const {
      return {boost::asio::prefer(where_, property), link_};
    }

    bool operator==(const step_executor& other) const noexcept {
      return link_ == other.link_ && where_ == other.where_;
    }
    bool operator!=(const step_executor& other) const noexcept { return !(*this == other); }

   private:
    inner where_;
    std::shared_ptr<link> link_;
  };

  std::shared_ptr<link> link_;
};

#else

/// Before Boost 1.77, Asio has no way to cancel one operation.
struct asio_canceller {
  template <class Executor, class Handler>
  Handler attach(const Executor& /*where*/, Handler handler) {
    return handler;
  }
  void request() noexcept {}
  void detach() noexcept {}
};

#endif

}  // namespace detail
}  // namespace v1
}  // namespace spdag
