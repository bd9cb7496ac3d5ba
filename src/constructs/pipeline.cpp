// How items move through a pipeline.
//
// An item travels in a *slot*, which is a loose task of a hidden finish. There are at most max_items slots, made when
// first needed and then used again. A fiber carries its slot through as many stages as it can. A stage that takes one
// item at a time has a *gate*: a slot that cannot enter is left there, with no stack, and is handed the gate by the
// slot that leaves before it.
//
// The right to call the source is itself a slot, the *head*, which has no item yet. Once the head has one, it pushes an
// empty slot as the new head and goes on. If no thief takes that, the fiber pops it again, so the source needs no lock.
// If all the slots are in flight the source is *stalled*, and the next slot to finish becomes the head.
//
// Invariant: each slot is free, or waits at one gate, or is on a deque, or is being carried. Until the source ends,
// there is one head or else the source is stalled. A failure changes none of that: slots lose their items and pass the
// remaining gates empty, so what the items own is released even while some stage or the source is waiting for it.
#include <boost/intrusive/set.hpp>
#include <forward_list>
#include <mutex>
#include <spdag/pipeline.hpp>
#include <stdexcept>
#include <vector>

#include "platform/spin_lock.hpp"
#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

class pipeline_run;

struct alignas(cache_line) slot : loose_task, boost::intrusive::set_base_hook<> {
  /// It ignores `execute`, since a slot has to pass its gates after a failure too.
  static void run(task& erased, bool execute);
  static constexpr task_type its_type{task_kind::loose, run};
  static constexpr std::size_t at_source = SIZE_MAX;

  slot(pipeline_run& its_owner, item_maker make_item) : loose_task(its_type), owner(its_owner), item(make_item()) {}

  friend bool operator<(const slot& one, const slot& other) noexcept { return one.number < other.number; }

  pipeline_run& owner;
  const std::unique_ptr<pipeline_item> item;
  std::uint64_t number = 0;       ///< The item's place in the order of the source.
  std::size_t stage = at_source;  ///< Where it goes on when it is run as a task. It has been handed that gate.
  slot* next_free = nullptr;
  point_ptr last_call;  ///< For an observer: the end of the item's last stage.
};

class alignas(cache_line) gate {
 public:
  /// False if the slot has to wait. It then belongs to the gate, and the caller must not touch it.
  bool enter(slot& arriving) noexcept {
    const std::lock_guard guard(lock_);
    if (!is_taken_ && is_due(arriving)) return is_taken_ = true;
    waiting_.insert(arriving);
    return false;
  }

  /// Returns the slot that has the gate now, if any. The oldest goes first, since an ordered stage may be waiting for
  /// it.
  slot* leave() noexcept {
    const std::lock_guard guard(lock_);
    assert(is_taken_);
    ++passed_;
    is_taken_ = !waiting_.empty() && is_due(*waiting_.begin());
    if (!is_taken_) return nullptr;
    slot& oldest = *waiting_.begin();
    waiting_.erase(waiting_.begin());
    return &oldest;
  }

  ~gate() { assert(!is_taken_ && waiting_.empty()); }

  stage_kind kind = stage_kind::parallel;  ///< A parallel stage's gate is never entered.
  point_ptr last_call;                     ///< For an observer. It belongs to the slot that has the gate.

 private:
  bool is_due(const slot& candidate) const noexcept {
    return kind != stage_kind::ordered || candidate.number == passed_;
  }

  spin_lock lock_;
  bool is_taken_ = false;
  std::uint64_t passed_ = 0;
  boost::intrusive::multiset<slot> waiting_;
};

/// The slots that are not in flight. Only the fiber that has the head may call take and give_as_head.
class slot_supply {
 public:
  slot_supply(std::size_t most, item_maker make_item) noexcept : unmade_(most), make_item_(make_item) {}

  /// Null if the source is now stalled.
  slot* take(pipeline_run& owner) {
    if (SPDAG_UNLIKELY(own_ == nullptr)) {
      const std::lock_guard guard(lock_);
      own_ = std::exchange(returned_, nullptr);
      is_stalled_ = own_ == nullptr && unmade_ == 0;
      if (is_stalled_) return nullptr;
    }
    if (SPDAG_LIKELY(own_ != nullptr)) return std::exchange(own_, own_->next_free);
    --unmade_;
    return &all_.emplace_front(owner, make_item_);
  }

  void give_as_head(slot& spent) noexcept { spent.next_free = std::exchange(own_, &spent); }

  /// True if the source was stalled. The slot is then the head, and stays with the caller.
  bool give(slot& spent) noexcept {
    const std::lock_guard guard(lock_);
    if (std::exchange(is_stalled_, false)) return true;
    spent.next_free = std::exchange(returned_, &spent);
    return false;
  }

 private:
  slot* own_ = nullptr;
  std::size_t unmade_;
  item_maker make_item_;
  std::forward_list<slot> all_;

  spin_lock lock_;  // For the two below.
  bool is_stalled_ = false;
  slot* returned_ = nullptr;
};

class pipeline_run {
 public:
  pipeline_run(std::size_t max_items, std::initializer_list<stage_kind> stages, item_maker make_item)
      : kinds_(stages), gates_(stages.size()), slots_(max_items, make_item) {
    for (std::size_t stage = 0; stage < stages.size(); ++stage) gates_[stage].kind = stages.begin()[stage];
  }

  void run() {
    scope_.run([this] { work(slots_.take(*this)); });
  }

  /// Carries `current`, and then the slots on this fiber's deque, as the finish would.
  void work(slot* current) noexcept {
    while (current != nullptr) {
      const bool is_new = current->stage == slot::at_source;
      current = is_new && !fill(*current) ? pop_slot() : carry(*current, !is_new);
    }
  }

 private:
  slot* pop_slot() noexcept {
    task* popped = scope_.next_task();
    assert(popped == nullptr || popped->type == &slot::its_type);
    return static_cast<slot*>(popped);
  }

  /// Gives the head an item, and pushes the next head. False if the source has ended.
  SPDAG_INLINE bool fill(slot& head) noexcept {
    bool has_item = false;
    head.last_call.reset();
    call(head, &last_source_call_, [&] { has_item = head.item->produce(); });
    if (!has_item) return false;
    head.number = produced_++;
    head.stage = 0;
    try {
      if (slot* next = slots_.take(*this)) push(*next);
    } catch (const std::bad_alloc&) {
      scope_.errors.set(std::current_exception());
    }
    return true;
  }

  /// Takes a slot to the end, or to a gate at which it has to wait. Returns the slot to go on with, if any.
  SPDAG_INLINE slot* carry(slot& moving, bool has_gate) noexcept {
    slot* successor = nullptr;
    for (std::size_t stage = moving.stage; stage < kinds_.size(); moving.stage = ++stage, has_gate = false) {
      if (successor != nullptr) push(*successor);
      gate* its_gate = kinds_.begin()[stage] == stage_kind::parallel ? nullptr : &gates_[stage];
      if (its_gate != nullptr && !has_gate && !its_gate->enter(moving)) return pop_slot();
      call(moving, its_gate != nullptr ? &its_gate->last_call : nullptr, [&] { moving.item->advance(stage); });
      successor = its_gate != nullptr ? its_gate->leave() : nullptr;
    }
    return retire(moving, successor != nullptr ? successor : pop_slot());
  }

  /// Frees a slot. If that lets the source go on, `next` still comes first, since the source may block the thread.
  SPDAG_INLINE slot* retire(slot& spent, slot* next) noexcept {
    spent.stage = slot::at_source;
    if (next != nullptr && next->stage == slot::at_source) {
      slots_.give_as_head(spent);
    } else if (slots_.give(spent)) {
      if (next == nullptr) return &spent;
      push(spent);
    }
    return next;
  }

  /// Makes one call of the source or of a stage, unless the pipeline has failed. `turn` is null for a parallel stage.
  template <class Body>
  SPDAG_INLINE void call(slot& subject, point_ptr* turn, Body body) noexcept {
    try {
      if (SPDAG_UNLIKELY(is_raised())) attend();
      if (SPDAG_LIKELY(!scope_.errors.happened()))
        return SPDAG_LIKELY(scope_.observed == nullptr) ? body() : call_observed(subject, turn, Body(body));
    } catch (...) {
      scope_.errors.set(std::current_exception());
    }
    subject.item->discard();
  }

  /// An observer sees each call as a task, which follows the item's last call and the last one that had this `turn`.
  SPDAG_COLD void call_observed(slot& subject, point_ptr* turn, action body) {
    dag_point& whole = *scope_.observed;
    dag_point* const previous_turn = turn != nullptr ? turn->get() : nullptr;
    if (subject.last_call && previous_turn != nullptr) subject.last_call->signal(previous_turn);
    point_ptr item_end, turn_end;
    whole.run_task({subject.last_call ? subject.last_call.get() : previous_turn}, [&] {
      body();
      const unobserved paused(observed());
      const auto mark = [&] {
        point_ptr here = whole.fork(after_fork::unchanged);
        if (here) here->signal(nullptr);
        return here;
      };
      if (subject.stage != kinds_.size() - 1) item_end = mark();
      if (turn != nullptr) turn_end = mark();
    });
    subject.last_call = std::move(item_end);
    if (turn != nullptr) *turn = std::move(turn_end);
  }

  finish_scope scope_{async_rule::passes_through};
  const std::initializer_list<stage_kind> kinds_;  // The gates have these too, but on cache lines that change.
  std::vector<gate> gates_;

  // The rest belongs to the fiber that has the head.
  alignas(cache_line) std::uint64_t produced_ = 0;
  point_ptr last_source_call_;
  slot_supply slots_;
};

void slot::run(task& erased, bool /*execute*/) {
  auto& self = static_cast<slot&>(erased);
  self.owner.work(&self);
}

}  // namespace

void run_pipeline(std::size_t max_items, std::initializer_list<stage_kind> stages, item_maker make_item) {
  if (max_items == 0) throw std::invalid_argument("spdag: the max_items of a pipeline must be at least 1");
  start_construct([&] { pipeline_run(max_items, stages, make_item).run(); });
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
