#include "profile/recording.hpp"

#include <algorithm>
#include <mutex>

#include "scheduler/front_end.hpp"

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

/// One call of a construct. The caller's strand is paused while it exists, and goes on from its longest path.
class junction final : public meeting {
 public:
  explicit junction(strand& its_caller) noexcept : meeting(its_caller.whole, its_caller.at), caller_(its_caller) {
    origin.group = whole.add_group(origin);
  }

  ~junction() override {
    caller_.done += {work_, tasks_};
    position stays = caller_.at;
    if (origin.group == sketch::none) stays.group = sketch::none;
    position next = pass(whole, stays);
    if (next.group == sketch::none) next.box = stays.box;
    if (origin.group == sketch::none) next.group = caller_.at.group;
    caller_.move_to(std::move(next));
  }

  void arrive(const strand& ended) noexcept override {
    if (ended.at.box != origin.box) return meeting::arrive(ended);
    work_ += ended.done.work;
    tasks_ += ended.done.tasks;
    note(ended.at);
  }

 private:
  // The paths that have reached this point are those of its tasks' ends, so they do not count here.
  position start(label_id name) noexcept override {
    position at = origin;
    whole.relabel(at, name);
    whole.add_box(at);
    return at;
  }

  strand& caller_;
  // Work in the caller's own box is handed up, since in a folded sub-dag all workers would contend for that box.
  std::atomic<std::int64_t> work_{0};
  std::atomic<std::uint64_t> tasks_{0};
};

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

void gate::lead_to(gate& other, const position& origin) noexcept {
  const std::lock_guard guard(lock_);
  position at = longest_.value_or(origin);
  other.note(at, sources_.empty());
  for (const box_id source : sources_) {
    at.box = source;
    other.note(at);
  }
}

strand* meeting::caller() const noexcept {
  strand* running = strand::current();
  return running != nullptr && &running->whole == &whole ? running : nullptr;
}

point_ptr meeting::fork(after_fork rest) noexcept {
  strand* running = caller();
  const unobserved paused(running);
  position at = running != nullptr ? running->at : longest(origin);
  at.group = construct_.origin.group;
  point_ptr made(new (std::nothrow) meeting(whole, std::move(at), &construct_));
  if (!made) note_loss();
  if (running != nullptr && rest == after_fork::goes_on) running->begin_stretch(running->at.label);
  if (running != nullptr && rest == after_fork::hands_over && &running->end == &construct_)
    running->has_successor = true;
  return made;
}

void meeting::signal(dag_point* source) noexcept {
  if (auto* other = static_cast<meeting*>(source)) {
    if (keeps) note(origin);  // What waits for other futures also follows the task that made it.
    if (&other->whole == &whole) keeps ? note(other->longest(other->origin)) : other->lead_to(*this, other->origin);
  } else if (strand* running = caller()) {
    const unobserved paused(running);
    // Whoever waits for a future may end the recording before this strand ends.
    if (keeps) whole.credit(running->at.box, std::exchange(running->done, {}));
    note(running->at);
    if (&running->end == &construct_) running->has_successor = true;
  }
}

void meeting::join() noexcept {
  strand* running = caller();
  if (running == nullptr) return;
  const unobserved paused(running);
  gate both;
  lead_to(both, origin);
  both.note(running->at);
  position next = both.pass(whole, running->at);
  if (next.group == sketch::none) next.box = running->at.box;
  running->move_to(std::move(next));
}

position meeting::start(label_id name) noexcept {
  note(origin, false);
  position named = origin;
  whole.relabel(named, name);
  return pass(whole, named);
}

void meeting::run_task(const task_route& route, action body) {
  meeting& from = route.from != nullptr ? static_cast<meeting&>(*route.from) : *this;
  strand timed(*this, route.resumes ? from.origin
                                    : from.start(route.name.empty() ? from.origin.label : intern_label(route.name)));
  if (route.resumes) timed.done.tasks = 0;
  auto* to = static_cast<meeting*>(route.to);
  // A plain thread may carry the task's path on from there before the task has ended.
  if (to != nullptr) to->note(timed.at, false);
  const scope_guard stop([&] {
    timed.pause();
    if (to != nullptr && !std::exchange(timed.has_successor, true)) to->note(timed.at);
  });
  timed.resume();
  body();
}

void meeting::arrive(const strand& ended) noexcept {
  whole.credit(ended.at.box, ended.done);
  note(ended.at, !ended.has_successor);
}

strand::strand(meeting& its_end, position start) noexcept
    : end(its_end), at(std::move(start)), outer_(observed()), outer_label_(observed_thread::current().label) {
  change_label(at.label);
  set_observed(this);
}

strand::~strand() {
  assert(!is_running_);
  change_label(outer_label_);
  set_observed(outer_);
  end.arrive(*this);
}

void strand::run_construct(function_ref<void(dag_point&)> body) {
  const unobserved paused(this);
  junction construct(*this);
  body(construct);
}

point_ptr strand::make_future() noexcept {
  const unobserved paused(this);
  std::unique_ptr<meeting> made(new (std::nothrow) meeting(whole, at));
  made ? void(made->keeps = whole.shared_from_this()) : end.note_loss();
  return made;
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

}  // namespace detail
}  // namespace v1
}  // namespace spdag
