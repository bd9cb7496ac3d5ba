/// @addtogroup topic_mpi_collectives
/// Collective calls that return futures.
///
/// Ranks match them by the order of their calls on a team. Several may be pending, and they go on with nobody waiting,
/// even if their futures are dropped or cancelled. The end of a finish and the team's destructor wait for them.
///
/// If the ranks' calls differ, an argument is bad, or a codec's encode or a `combine` throws, every rank's future fails
/// with rank_error. The calls themselves throw usage_error if MPI was started with less than MPI_THREAD_SERIALIZED.
#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <spdag/mpi/codec.hpp>
#include <spdag/mpi/team.hpp>
#include <spdag/promise.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// The part of an asynchronous collective that knows its types. Once the call has returned, the progress thread uses
/// it.
class SPDAG_API collective_work {
 public:
  collective_work() = default;
  collective_work(const collective_work&) = delete;
  collective_work& operator=(const collective_work&) = delete;
  virtual ~collective_work();

  /// Gives the encoding for two adjacent runs of ranks. Unless it is overridden, it puts one after the other.
  virtual std::string combine(std::string_view left, std::string_view right);
  /// Sets the future's value, or throws.
  virtual void succeed(std::string_view total) = 0;
  virtual void fail(std::exception_ptr error) = 0;

  // These are for all_to_all.
  virtual std::string_view block_for(int /*rank*/) const { return {}; }
  virtual void* make_room(int /*sender*/, std::size_t /*bytes*/) { return nullptr; }
};

enum class collective_kind : unsigned char { barrier, broadcast, all_reduce, all_gather, all_to_all };

struct collective_request {
  collective_kind kind;
  const char* type;   ///< From name_holding.
  int root;           ///< Of a broadcast.
  std::size_t parts;  ///< Of an all_to_all.
  /// Writes this rank's value, before the call returns.
  function_ref<void(mpi::encoder&)> encode;
};

SPDAG_API void start_collective(const mpi::team& members, const collective_request& request,
                                std::shared_ptr<collective_work> work);

/// Some text that ends with the name of T, even without RTTI.
template <class T>
const char* name_holding() noexcept {
  return __PRETTY_FUNCTION__;
}

template <class Result>
class promised_work : public collective_work {
 public:
  future<Result> get_future() { return result_.get_future(); }

 protected:
  /// The promise goes at once, so that the consumer is the one to destroy the value.
  void set_value(Result value) {
    result_.set_value(std::move(value));
    const promise<Result> spent = std::move(result_);
  }
  void fail(std::exception_ptr error) override { promise<Result>(std::move(result_)).set_exception(std::move(error)); }

 private:
  promise<Result> result_;
};

template <class T>
class broadcast_work final : public promised_work<T> {
  void succeed(std::string_view total) override { this->set_value(mpi::decoder(total).get<T>()); }
};

template <class T, class Combine>
class reduce_work final : public promised_work<T> {
 public:
  explicit reduce_work(Combine f) : combine_(std::move(f)) {}

 private:
  std::string combine(std::string_view left, std::string_view right) override {
    std::string bytes;
    mpi::encoder(bytes).put<T>(std::invoke(*combine_, mpi::decoder(left).get<T>(), mpi::decoder(right).get<T>()));
    return bytes;
  }

  // As with any future, the callable is destroyed before it is ready.
  void succeed(std::string_view total) override {
    combine_.reset();
    this->set_value(mpi::decoder(total).get<T>());
  }
  void fail(std::exception_ptr error) override {
    combine_.reset();
    promised_work<T>::fail(std::move(error));
  }

  std::optional<Combine> combine_;
};

template <class T>
class gather_work final : public promised_work<std::vector<T>> {
 public:
  explicit gather_work(int ranks) : ranks_(static_cast<std::size_t>(ranks)) {}

 private:
  void succeed(std::string_view total) override {
    std::vector<T> values;
    values.reserve(ranks_);
    for (mpi::decoder in(total); values.size() < ranks_;) values.push_back(in.get<T>());
    this->set_value(std::move(values));
  }

  std::size_t ranks_;
};

template <class T>
inline constexpr bool has_built_in_codec = std::is_base_of_v<built_in_codec<T>, mpi::codec<T>>;

/// Whether a T is a vector whose own bytes can be sent, with no encoding.
template <class T>
inline constexpr bool is_flat_vector = false;
template <class T>
inline constexpr bool is_flat_vector<std::vector<T>> =
    std::conjunction_v<std::is_trivially_copyable<T>, std::is_default_constructible<T>,
                       std::negation<std::is_same<T, bool>>, std::is_base_of<built_in_codec<T>, mpi::codec<T>>,
                       std::bool_constant<has_built_in_codec<std::vector<T>>>>;

template <class T>
class exchange_work final : public promised_work<std::vector<T>> {
 public:
  explicit exchange_work(int own_rank) : own_rank_(static_cast<std::size_t>(own_rank)) {}

  void take(std::vector<T>& values) {
    incoming_.resize(values.size());
    if constexpr (is_flat_vector<T>) {
      outgoing_ = std::move(values);
    } else {
      for (const auto& each : values) mpi::encoder(outgoing_.emplace_back()).put<T>(each);
    }
  }

 private:
  using block = std::conditional_t<is_flat_vector<T>, T, std::string>;
  static constexpr std::size_t element_size = sizeof(typename block::value_type);

  std::string_view block_for(int rank) const override {
    const block& leaving = outgoing_[static_cast<std::size_t>(rank)];
    return {reinterpret_cast<const char*>(leaving.data()), leaving.size() * element_size};
  }

  void* make_room(int sender, std::size_t bytes) override {
    block& arriving = incoming_[static_cast<std::size_t>(sender)];
    arriving.resize(bytes / element_size);
    return arriving.data();
  }

  void succeed(std::string_view /*total*/) override {
    incoming_[own_rank_] = std::move(outgoing_[own_rank_]);
    outgoing_.clear();
    if constexpr (is_flat_vector<T>) {
      this->set_value(std::move(incoming_));
    } else {
      std::vector<T> values;
      values.reserve(incoming_.size());
      for (const std::string& each : incoming_) values.push_back(mpi::decoder(each).get<T>());
      this->set_value(std::move(values));
    }
  }

  std::size_t own_rank_;
  std::vector<block> outgoing_, incoming_;
};

template <class Work>
auto start_work(const mpi::team& members, const collective_request& request, const std::shared_ptr<Work>& work) {
  auto result = work->get_future();
  start_collective(members, request, work);
  return result;
}

}  // namespace detail
namespace mpi {

/// Gives a future that is ready once every rank has called this. By then, the coarray writes and copies that each began
/// before its call can be seen by all. It is collective.
SPDAG_API future<void> barrier(const team& members);

/// Gives every rank the `value` of `root`. It is collective.
template <class T>
future<T> broadcast(const team& members, T value, int root) {  // NOLINT(*-value-param)
  const auto encode = [&](encoder& out) {
    if (members.rank() == root) out.put(value);
  };
  return detail::start_work(members, {detail::collective_kind::broadcast, detail::name_holding<T>(), root, 0, encode},
                            std::make_shared<detail::broadcast_work<T>>());
}

/// Gives every rank the same combination of all their values, in rank order. It is collective.
///
/// `combine` must be associative, and need not commute. The grouping depends only on the size of the team. It is called
/// on the progress thread, and must neither use nor own the team.
template <class T, class Combine>
future<T> all_reduce(const team& members, T value, Combine combine) {  // NOLINT(*-value-param)
  static_assert(std::is_invocable_r_v<T, Combine&, T, T>,
                "the combine of all_reduce must take two values and return one of the same type");
  const auto encode = [&](encoder& out) { out.put(value); };
  return detail::start_work(members, {detail::collective_kind::all_reduce, detail::name_holding<T>(), 0, 0, encode},
                            std::make_shared<detail::reduce_work<T, Combine>>(std::move(combine)));
}

/// Gives every rank all their values, in rank order. It is collective. Together the values may encode to at most
/// max_message_size.
template <class T>
future<std::vector<T>> all_gather(const team& members, T value) {  // NOLINT(*-value-param)
  const auto encode = [&](encoder& out) { out.put(value); };
  return detail::start_work(members, {detail::collective_kind::all_gather, detail::name_holding<T>(), 0, 0, encode},
                            std::make_shared<detail::gather_work<T>>(members.size()));
}

/// Takes a value for each rank, and gives the value that each rank had for this one. It is collective.
///
/// Values that are vectors may differ in length. Those of trivially copyable elements are sent from where they lie, so
/// move them in.
template <class T>
future<std::vector<T>> all_to_all(const team& members, std::vector<T> values) {
  const auto work = std::make_shared<detail::exchange_work<T>>(members.rank());
  const auto encode = [&](encoder& /*out*/) { work->take(values); };
  return detail::start_work(
      members, {detail::collective_kind::all_to_all, detail::name_holding<T>(), 0, values.size(), encode}, work);
}

}  // namespace mpi
}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
