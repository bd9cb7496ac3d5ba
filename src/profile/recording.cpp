#include "profile/recording.hpp"

#include <algorithm>
#include <mutex>
#include <spdag/detail/worker_state.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr std::size_t most_shares = 64;

void add_share(std::vector<label_share>& shares, label_share more) {
  const auto same =
      std::find_if(shares.begin(), shares.end(), [&](const label_share& each) { return each.label == more.label; });
  same != shares.end() ? void(same->time += more.time) : shares.push_back(more);
}

}  // namespace

std::vector<label_share> position::shares() const {
  std::vector<label_share> all = settled ? *settled : std::vector<label_share>();
  if (unsettled > 0) add_share(all, {label, unsettled});
  std::sort(all.begin(), all.end(),
            [](label_share a, label_share b) { return std::pair(a.time, b.label) > std::pair(b.time, a.label); });
  while (all.size() > most_shares) {
    const std::int64_t least = all.back().time + all[all.size() - 2].time;
    all.resize(all.size() - 2);
    add_share(all, {other_labels, least});
  }
  return all;
}

void recording::relabel(position& at, label_id name) noexcept {
  if (at.label == name) return;
  try {
    if (at.unsettled > 0) at.settled = std::make_shared<const std::vector<label_share>>(at.shares());
  } catch (const std::bad_alloc&) {
    ran_out_of_memory = true;
  }
  at.unsettled = 0;
  at.label = name;
}

void recording::add_box(position& at, const std::vector<box_id>& sources) noexcept {
  if (at.group == sketch::none) return;
  const std::lock_guard guard(lock_);
  const box_id added = sketch_.add_box(at.group, at.label, at.box, sources);
  (added != sketch::none ? at.box : at.group) = added;
}

group_id recording::add_group(const position& at) noexcept {
  if (at.group == sketch::none) return sketch::none;
  const std::lock_guard guard(lock_);
  return sketch_.add_group(at.group, at.label);
}

void recording::credit(box_id box, effort done) noexcept {
  const std::lock_guard guard(lock_);
  sketch_.boxes[box].done += done;
}

sketch recording::snapshot() {
  const std::lock_guard guard(lock_);
  return sketch_;
}

void gate::note(const position& at, bool is_drawn) noexcept {
  const std::lock_guard guard(lock_);
  if (!longest_ || at.length > longest_->length) longest_ = at;
  if (!is_drawn || at.group == sketch::none) return;
  try {
    if (std::find(sources_.begin(), sources_.end(), at.box) == sources_.end()) sources_.push_back(at.box);
  } catch (const std::bad_alloc&) {  // The picture lacks an edge.
  }
}

position gate::longest(const position& origin) noexcept {
  const std::lock_guard guard(lock_);
  return longest_.value_or(origin);
}

position gate::pass(recording& whole, const position& origin) noexcept {
  const std::lock_guard guard(lock_);
  position next = longest_.value_or(origin);
  whole.relabel(next, origin.label);
  next.group = origin.group;
  whole.add_box(next, sources_);
  return next;
}

strand* meeting::caller() const noexcept {
  strand* running = strand::current();
  return running != nullptr && &running->whole == &whole ? running : nullptr;
}

position meeting::fork_point() const noexcept {
  const strand* running = caller();
  return running != nullptr ? running->at : origin;
}

position meeting::branch(position parent) const noexcept {
  parent.group = origin.group;
  whole.add_box(parent);
  return parent;
}

void meeting::arrive(const strand& ended) noexcept {
  whole.credit(ended.at.box, ended.done);
  note(ended.at, !ended.has_successor);
}

strand::strand(meeting& end, position start) noexcept : whole(end.whole), at(std::move(start)), end_(end) {
  observed_thread& thread = observed_thread::current();
  outer_ = thread.running_strand();
  outer_label_ = thread.label;
  thread.set_running(this);
  thread.show(at.label);
  this_worker().limit = worker_state::raised;
  resume();
}

strand::~strand() {
  pause();
  observed_thread& thread = observed_thread::current();
  thread.set_running(outer_);
  thread.show(outer_label_);
  end_.arrive(*this);
}

bool strand::pause() noexcept {
  if (!is_running_) return false;
  const std::int64_t elapsed = std::max<std::int64_t>(whole.clock() - since_ - whole.overhead, 0);
  is_running_ = false;
  at.length += elapsed;
  at.unsettled += elapsed;
  done.work += elapsed;
  return true;
}

void strand::resume() noexcept {
  is_running_ = true;
  since_ = whole.clock();
}

void strand::move_to(position next) noexcept {
  if (next.box != at.box) whole.credit(at.box, std::exchange(done, {}));
  at = std::move(next);
}

void strand::begin_stretch(label_id name) noexcept {
  position next = at;
  whole.relabel(next, name);
  whole.add_box(next);
  move_to(std::move(next));
}

void strand::follow(const position& other) noexcept {
  gate only;
  only.note(other);
  follow(only);
}

void strand::follow(gate& others) noexcept {
  others.note(at);
  position next = others.pass(whole, at);
  if (next.group == sketch::none) next.box = at.box;
  move_to(std::move(next));
}

junction::junction(strand& its_caller) noexcept
    : off_the_clock(&its_caller), meeting(its_caller.whole, its_caller.at), caller_(its_caller) {
  origin.group = whole.add_group(origin);
}

junction::~junction() {
  caller_.done += {work_, tasks_};
  position stays = caller_.at;
  if (origin.group == sketch::none) stays.group = sketch::none;
  position next = pass(whole, stays);
  if (next.group == sketch::none) next.box = stays.box;
  if (origin.group == sketch::none) next.group = caller_.at.group;
  caller_.move_to(std::move(next));
}

void junction::arrive(const strand& ended) noexcept {
  if (ended.at.box != origin.box) return meeting::arrive(ended);
  work_ += ended.done.work;
  tasks_ += ended.done.tasks;
  note(ended.at);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
