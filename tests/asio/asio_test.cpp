#include <array>
#include <boost/asio/defer.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/write.hpp>
#include <memory>
#include <spdag/asio.hpp>
#include <string>

#include "support/fixture.hpp"
#include "support/futures.hpp"

namespace {

using namespace std::chrono_literals;
namespace net = boost::asio;
using boost::system::error_code;
using spdag::asio::executor;
using spdag::asio::use_future;

static_assert(net::execution::is_executor<executor>::value);

SPDAG_SUITE(asio_executor);
SPDAG_SUITE(asio_futures);

struct socket_pair {
  explicit socket_pair(const net::any_io_executor& where) : reader(where), writer(where) {
    net::local::connect_pair(reader, writer);
  }

  net::local::stream_protocol::socket reader, writer;
};

/// An operation that completes at once with `results`.
template <class... Results>
auto complete_with(Results... results) {
  return net::async_initiate<const spdag::asio::use_future_t&, void(Results...)>(
      [](auto handler, Results... given) { handler(std::move(given)...); }, use_future, std::move(results)...);
}

template <class T>
error_code code_of(spdag::future<T> result) {
  try {
    result.get();
  } catch (const boost::system::system_error& error) {
    return error.code();
  }
  return {};
}

// A handler that ran in the caller would wait for ever.
TEST_P(asio_executor, runs_handlers_that_can_only_be_moved_as_jobs_and_never_in_the_caller) {
  const executor direct(scheduler());
  const net::any_io_executor erased = direct;
  spdag::event go;
  std::vector<spdag::future<unsigned>> seen;
  const auto handler = [&] {
    spdag::promise<unsigned> count;
    seen.push_back(count.get_future());
    return [&go, count = std::move(count)]() mutable {
      go.wait();
      count.set_value(spdag::worker_count());
    };
  };
  net::post(direct, handler());
  net::dispatch(direct, handler());
  net::defer(direct, handler());
  net::dispatch(erased, handler());
  net::io_context other;
  net::post(other, net::bind_executor(direct, handler()));
  other.run();
  go.set();
  EXPECT_EQ(spdag::when_all(std::move(seen)).get(), std::vector<unsigned>(5, workers()));
}

TEST(asio_executors, are_equal_if_their_schedulers_are) {
  spdag::scheduler one(1), another(1);
  EXPECT_TRUE(executor(one) == executor(one));
  EXPECT_TRUE(executor(one) != executor(another));
  EXPECT_TRUE(net::query(executor(one), net::execution::blocking) == net::execution::blocking.never);
}

TEST(asio_executors, end_the_program_if_a_handler_throws) {
#ifdef SPDAG_TEST_EMULATED
  GTEST_SKIP() << "an emulator cannot restart the executable";
#endif
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  const auto fail = [] {
    spdag::scheduler pool(1);
    net::post(executor(pool), [] { throw std::runtime_error("nobody catches this"); });
  };
  EXPECT_DEATH(fail(), "nobody catches this");
}

SPDAG_TEST(asio_executor, has_strands_whose_handlers_keep_their_order_while_they_fork) {
  std::array<int, 4> calls{};
  spdag::semaphore ended(0);
  for (int& count : calls) {
    const auto strand = net::make_strand(executor(test.scheduler()));
    for (int turn = 0; turn < 50; ++turn) {
      net::dispatch(strand, [&count, &ended, strand, turn] {
        spdag::isolate([] { spdag::fork_join([] { spdag::yield(); }, [] { spdag::yield(); }); });
        EXPECT_TRUE(strand.running_in_this_thread());
        EXPECT_EQ(count++, turn);
        ended.release();
      });
    }
  }
  for (int each = 0; each < 200; ++each) ended.acquire();
}

SPDAG_TEST(asio_futures, give_nothing_a_value_or_a_tuple) {
  static_assert(std::is_same_v<decltype(complete_with()), spdag::future<void>>);
  static_assert(std::is_same_v<decltype(complete_with(error_code())), spdag::future<void>>);
  static_assert(std::is_same_v<decltype(complete_with(std::exception_ptr())), spdag::future<void>>);
  complete_with().get();
  EXPECT_EQ(*complete_with(std::make_unique<int>(1)).get(), 1);
  EXPECT_EQ(complete_with(error_code(), 2).get(), 2);
  EXPECT_EQ(complete_with(std::exception_ptr(), 3).get(), 3);
  EXPECT_EQ(complete_with(4, 'a').get(), std::tuple(4, 'a'));
  EXPECT_EQ(complete_with(error_code(), 5, 'b').get(), std::tuple(5, 'b'));
  net::post(executor(test.scheduler()), use_future).get();
}

SPDAG_TEST(asio_futures, throw_what_went_wrong) {
  EXPECT_EQ(code_of(complete_with(error_code(net::error::timed_out), 1)), net::error::timed_out);
  EXPECT_EQ(support::failure_of([] { complete_with(std::make_exception_ptr(support::failure{7}), 1).get(); }), 7);

  socket_pair ends{executor(test.scheduler())};
  ends.writer.close();
  std::string text(1, ' ');
  EXPECT_EQ(code_of(net::async_read(ends.reader, net::buffer(text), use_future)), net::error::eof);
}

TEST(asio_future, is_broken_if_the_context_drops_the_operation) {
  spdag::future<void> dropped, cancelled;
  {
    net::io_context never_run;
    net::steady_timer timer(never_run, 1h);
    dropped = timer.async_wait(use_future);
    cancelled = timer.async_wait(use_future);
    cancelled.cancel();
  }
  dropped.cancel();  // It is ready, so this must not touch the context.
  EXPECT_TRUE(support::throws_code(std::future_errc::broken_promise, [&] { dropped.get(); }));
  EXPECT_THROW(cancelled.get(), spdag::cancelled);
}

SPDAG_TEST(asio_futures, free_the_worker_of_a_task_that_waits) {
  constexpr int readers = 20;
  std::vector<socket_pair> ends;
  ends.reserve(readers);
  for (int each = 0; each < readers; ++each) ends.emplace_back(executor(test.scheduler()));
  spdag::semaphore reading(0);
  spdag::finish([&] {
    for (socket_pair& pair : ends) {
      spdag::async([&] {
        std::string text(5, ' ');
        spdag::future<std::size_t> read = net::async_read(pair.reader, net::buffer(text), use_future);
        reading.release();
        EXPECT_EQ(read.get(), 5U);
        EXPECT_EQ(text, "hello");
      });
    }
    for (int each = 0; each < readers; ++each) reading.acquire();
    net::steady_timer timer(executor(test.scheduler()), 1ms);
    timer.async_wait(use_future).get();
    for (socket_pair& pair : ends) net::write(pair.writer, net::buffer("hello", 5));
  });
}

TEST(asio_future, completes_on_the_executor_that_is_bound_to_the_token) {
  spdag::scheduler pool(1);
  net::io_context bound;
  net::steady_timer timer(executor(pool), 0ms);
  spdag::future<void> expired = timer.async_wait(net::bind_executor(bound, use_future));
  EXPECT_FALSE(expired.wait_for(5ms));
  bound.run();
  EXPECT_TRUE(expired.ready());
}

TEST(asio_future, is_not_ready_after_a_cancel_until_the_operation_has_ended) {
  net::io_context context;
  socket_pair ends(context.get_executor());
  std::string text(1, ' ');
  spdag::future<std::size_t> read = net::async_read(ends.reader, net::buffer(text), use_future);
  read.cancel();
  EXPECT_FALSE(read.ready());
  if (BOOST_VERSION < 107700) ends.reader.cancel();
  context.run();
  EXPECT_TRUE(read.ready());
  EXPECT_THROW(read.get(), spdag::cancelled);
}

#if BOOST_VERSION >= 107700

SPDAG_TEST(asio_futures, cancel_their_own_operation_and_no_other) {
  net::steady_timer timer(executor(test.scheduler()), 1h);
  spdag::future<void> kept = timer.async_wait(use_future);
  spdag::future<void> limited = timer.async_wait(use_future);
  limited.cancel_after(1ms);
  EXPECT_THROW(limited.get(), spdag::cancelled);

  std::vector<spdag::future<void>> rivals;
  rivals.push_back(timer.async_wait(net::bind_executor(executor(test.scheduler()), use_future)));
  rivals.push_back(spdag::after(1ms));
  EXPECT_EQ(spdag::when_any(std::move(rivals)).get(), 1U);

  EXPECT_EQ(timer.cancel(), 1U);
  EXPECT_EQ(code_of(std::move(kept)), net::error::operation_aborted);
}

// A signal that fell between two steps and was lost would leave the read waiting for ever.
SPDAG_TEST(asio_futures, cancel_a_composed_operation_at_any_step) {
  for (int round = 0; round < 100; ++round) {
    socket_pair ends{executor(test.scheduler())};
    std::string text(20, ' ');
    spdag::future<std::size_t> read = net::async_read(ends.reader, net::buffer(text), use_future);
    for (int sent = 0; sent < 10; ++sent) {
      net::write(ends.writer, net::buffer("x", 1));
      if (sent == round % 10) read.cancel();
    }
    EXPECT_THROW(read.get(), spdag::cancelled);
  }
}

/// An operation with one step, which cancels its future and only then listens for the signal. It ends from inside that.
struct late_listener {
  executor get_executor() const noexcept { return where; }

  template <class Handler>
  void operator()(Handler handler, spdag::future<void>* own, spdag::event* started) const {
    const auto steps = net::get_associated_executor(handler);
    net::post(steps, [handler = std::move(handler), own, started]() mutable {
      started->wait();
      own->cancel();
      spdag::sleep_for(2ms);  // A signal that did not wait for the step would be lost now.
      auto slot = net::get_associated_cancellation_slot(handler);
      slot.assign([last = std::move(handler)](net::cancellation_type /*type*/) mutable { last(); });
    });
  }

  executor where;
};

SPDAG_TEST(asio_futures, hold_a_cancel_back_while_a_step_is_running) {
  spdag::event started;
  spdag::future<void> result;
  result = net::async_initiate<const spdag::asio::use_future_t&, void()>(late_listener{executor(test.scheduler())},
                                                                         use_future, &result, &started);
  started.set();
  EXPECT_THROW(result.get(), spdag::cancelled);
}

SPDAG_TEST(asio_futures, may_be_cancelled_as_their_operation_ends) {
  for (int round = 0; round < 200; ++round) {
    net::steady_timer timer(executor(test.scheduler()), std::chrono::microseconds(round % 20));
    spdag::future<void> expired = timer.async_wait(use_future);
    const bool was_ready = expired.wait_for(std::chrono::microseconds(round % 50));
    expired.cancel();
    try {
      expired.get();
    } catch (const spdag::cancelled&) {
      EXPECT_FALSE(was_ready);
    }
  }
}

#endif

}  // namespace
