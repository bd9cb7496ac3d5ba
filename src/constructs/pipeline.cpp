// How items move through a pipeline.
//
// An item travels in a *slot*, which is a loose task of a hidden finish. There are at most max_items slots, made when
// first needed and then used again. A fiber carries its slot through as many stages as it can, and leaves it at the
// first gate that it cannot enter (stage_gate.hpp).
//
// The right to call the source is itself a slot, the *head*, which has no item yet. Once the head has one, it pushes an
// empty slot as the new head and goes on. If no thief takes that, the fiber pops it again, so the source needs no lock.
// If all the slots are in flight the source is *stalled*, and the next slot to finish becomes the head.
//
// Items that are slow enough to be worth sharing would pay for a steal each that way. So then the new head *rests* in
// the pipeline, and whichever fiber next finishes an item takes it. One task, the *invitation*, brings in idle workers.
//
// Invariant: each slot is free, or waits at one gate, or is on a deque, or is being carried, or is the resting head.
// Until the source ends, there is one head or else the source is stalled, and while the head rests the invitation is
// pending. A failure changes none of that: slots lose their items and pass the remaining gates empty, so what the items
// own is released even while some stage or the source is waiting for it.
#include <forward_list>
#include <list>
#include <mutex>
#include <spdag/pipeline.hpp>
#include <stdexcept>
#include <vector>

#include "constructs/stage_gate.hpp"
#include "platform/processor.hpp"
#include "platform/spin_lock.hpp"
#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

class pipeline_run;

struct alignas(cache_line) slot : loose_task, ticket {
  /// It ignores `execute`, since a slot has to pass its gates after a failure too.
  static void run(task& erased, bool execute);
  static constexpr task_type its_type{task_kind::loose, run};
  static constexpr std::size_t at_source = SIZE_MAX;

  slot(pipeline_run& its_owner, item_maker make_item) : loose_task(its_type), owner(its_owner), item(make_item()) {}

  pipeline_run& owner;
  const std::unique_ptr<pipeline_item> item;
  std::size_t stage = at_source;  ///< Where it goes on when it is run as a task. It has been handed that gate.
  slot* next_free = nullptr;
  point_ptr last_call;  ///< For an observer: the end of the item's last stage.
};

struct head_invitation : loose_task {
  static void run(task& erased, bool execute);
  static constexpr task_type its_type{task_kind::loose, run};

  explicit head_invitation(pipeline_run& its_owner) noexcept : loose_task(its_type), owner(its_owner) {}

  pipeline_run& owner;
};

struct alignas(cache_line) stage_state {
  stage_gate gate;      ///< A parallel stage uses neither of these.
  point_ptr last_call;  ///< For an observer. It belongs to the slot that has the gate.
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

  /// Returns the head if the caller now has it: `spent` if the source was stalled, or else any head that was resting.
  slot* give(slot& spent) noexcept {
    const std::lock_guard guard(lock_);
    if (std::exchange(is_stalled_, false)) return &spent;
    spent.next_free = std::exchange(returned_, &spent);
    return std::exchange(resting_, nullptr);
  }

  /// True if the caller must push the invitation.
  bool rest(slot& head) noexcept {
    const std::lock_guard guard(lock_);
    assert(resting_ == nullptr && !is_stalled_);
    resting_ = &head;
    return !std::exchange(has_invited_, true);
  }

  /// For whoever has taken the invitation. Returns the head if it is still resting.
  slot* accept_invitation() noexcept {
    const std::lock_guard guard(lock_);
    assert(has_invited_);
    has_invited_ = false;
    return std::exchange(resting_, nullptr);
  }

 private:
  slot* own_ = nullptr;
  std::size_t unmade_;
  item_maker make_item_;
  std::forward_list<slot> all_;

  spin_lock lock_;  // For all that follows.
  bool is_stalled_ = false;
  bool has_invited_ = false;
  slot* returned_ = nullptr;
  slot* resting_ = nullptr;
};

class pipeline_run {
 public:
  pipeline_run(std::size_t max_items, const stage_kind* stages, std::size_t count, item_maker make_item)
      : kinds_(stages), stage_count_(count), stages_(count), max_items_(max_items), slots_(max_items, make_item) {
    for (std::size_t stage = 0; stage < stage_count_; ++stage) {
      if (max_items == 1 || kinds_[stage] == stage_kind::ordered) bounding_stage_ = stage;
    }
  }

  void run() {
    scope_.run([this] { work(slots_.take(*this)); });
  }

  void join_in() noexcept { work(slots_.accept_invitation()); }

  /// Carries `current`, and then the slots on this fiber's deque, as the finish would.
  void work(slot* current) noexcept {
    while (current != nullptr) {
      const bool is_new = current->stage == slot::at_source;
      if (is_new && !fill(*current)) {
        current = pop_slot();
        continue;
      }
      const bool is_timed = is_new && current->number % items_per_sample == 0;
      const std::uint64_t began = SPDAG_UNLIKELY(is_timed) ? rough_nanoseconds() : 0;
      current = carry(*current, !is_new);
      if (SPDAG_UNLIKELY(is_timed)) note_duration(rough_nanoseconds() - began);
    }
  }

 private:
  static constexpr std::uint64_t items_per_sample = 61;  // A prime, so as not to follow a pattern in the items.
  static constexpr std::uint64_t nanoseconds_worth_sharing = 600;

  void note_duration(std::uint64_t nanoseconds) noexcept {
    const bool shares =
        nanoseconds >= nanoseconds_worth_sharing && traits_of(*running_scheduler()).settings.workers > 1;
    if (shares != shares_at_once_) shares_at_once_ = shares;
  }

  bool shares_at_once() const noexcept { return shares_at_once_.load(std::memory_order_relaxed); }  // Only a hint.

  /// A thief that asks during a stage is answered only after it, when the owner is about to take the task back. So
  /// unless items are too quick to gain from another worker, a task is made public with no request.
  SPDAG_INLINE void offer(task& ready) const noexcept {
    push(ready);
    if (SPDAG_UNLIKELY(shares_at_once())) promote_all();
  }

  SPDAG_INLINE void offer_head(slot& head) noexcept {
    if (SPDAG_LIKELY(!shares_at_once())) return push(head);
    if (slots_.rest(head)) offer(invitation_);
  }

  SPDAG_INLINE slot* pop_slot() noexcept {
    task* popped = scope_.next_task();
    if (SPDAG_UNLIKELY(popped == &invitation_)) return slots_.accept_invitation();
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
      if (slot* next = slots_.take(*this)) offer_head(*next);
    } catch (const std::bad_alloc&) {
      scope_.errors.set(std::current_exception());
    }
    return true;
  }

  /// Takes a slot to the end, or to a gate at which it has to wait. Returns the slot to go on with, if any.
  SPDAG_INLINE slot* carry(slot& moving, bool has_gate) noexcept {
    slot* successor = nullptr;
    for (std::size_t stage = moving.stage; stage < stage_count_; moving.stage = ++stage, has_gate = false) {
      if (successor != nullptr) offer(*successor);
      const auto advance = [&moving, stage] { moving.item->advance(stage); };
      const stage_kind kind = kinds_[stage];
      if (kind == stage_kind::parallel) {
        call(moving, nullptr, advance);
        successor = nullptr;
        continue;
      }
      stage_state& state = stages_[stage];
      if (!has_gate && !state.gate.enter(moving, kind == stage_kind::ordered)) return pop_slot();
      call(moving, &state.last_call, advance);
      successor = static_cast<slot*>(state.gate.leave(moving, kind == stage_kind::ordered));
    }
    return retire(moving, successor != nullptr ? successor : pop_slot());
  }

  /// Frees a slot. If that lets the source go on, `next` still comes first, since the source may block the thread.
  SPDAG_INLINE slot* retire(slot& spent, slot* next) noexcept {
    spent.stage = slot::at_source;
    if (next != nullptr && next->stage == slot::at_source) {
      slots_.give_as_head(spent);
    } else if (slot* head = slots_.give(spent)) {
      if (next == nullptr) return head;
      offer_head(*head);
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
    if (subject.stage == slot::at_source && produced_ >= max_items_ && !passed_.empty()) {
      if (previous_turn != nullptr && passed_.front()) previous_turn->signal(passed_.front().get());
      passed_.pop_front();
    }
    point_ptr item_end, turn_end;
    whole.run_task({subject.last_call ? subject.last_call.get() : previous_turn}, [&] {
      body();
      const unobserved paused(observed());
      const auto mark = [&] {
        point_ptr here = whole.fork(after_fork::unchanged);
        if (here) here->signal(nullptr);
        return here;
      };
      if (subject.stage != stage_count_ - 1) item_end = mark();
      if (turn != nullptr) turn_end = mark();
      if (program_observer::exists() && subject.stage == bounding_stage_) passed_.push_back(mark());
    });
    subject.last_call = std::move(item_end);
    if (turn != nullptr) *turn = std::move(turn_end);
  }

  finish_scope scope_{async_rule::passes_through};
  const stage_kind* const kinds_;  // Apart from stages_, whose cache lines change.
  const std::size_t stage_count_;
  std::vector<stage_state> stages_;
  std::atomic<bool> shares_at_once_{false};

  // For a program_observer, which has one worker. The bound on items means that the source's call for an item follows
  // this stage's call for the one `max_items_` before it. The list has the ends of those calls, oldest first.
  const std::size_t max_items_;
  std::size_t bounding_stage_ = stage_count_;
  std::list<point_ptr> passed_;

  // The rest belongs to the fiber that has the head.
  alignas(cache_line) std::uint64_t produced_ = 0;
  point_ptr last_source_call_;
  slot_supply slots_;
  head_invitation invitation_{*this};
};

void slot::run(task& erased, bool /*execute*/) {
  auto& self = static_cast<slot&>(erased);
  self.owner.work(&self);
}

void head_invitation::run(task& erased, bool /*execute*/) { static_cast<head_invitation&>(erased).owner.join_in(); }

}  // namespace

void run_pipeline(std::size_t max_items, const stage_kind* stages, std::size_t count, item_maker make_item) {
  if (max_items == 0) throw std::invalid_argument("spdag: the max_items of a pipeline must be at least 1");
  start_construct([&] { pipeline_run(max_items, stages, count, make_item).run(); });
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
