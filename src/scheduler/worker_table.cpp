#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr std::uint32_t cached_blocks = 1024;
// Beyond the residents, only this many slots keep their caches while they are vacant.
constexpr std::size_t visitors_with_caches = 8;

std::atomic<worker_block*> blocks_of_process{nullptr};

/// The block that `link` points to, which is found or made if there is none yet. Throws std::bad_alloc.
worker_block& follow(std::atomic<worker_block*>& link) {
  worker_block* linked = link;
  if (linked != nullptr) return *linked;
  worker_block* spare = blocks_of_process;
  while (spare != nullptr && (spare->is_in_use || spare->is_in_use.exchange(true))) spare = spare->next_in_process;
  if (spare == nullptr) {
    spare = new worker_block;
    while (!blocks_of_process.compare_exchange_weak(spare->next_in_process, spare)) {
    }
  }
  if (link.compare_exchange_strong(linked, spare)) return *spare;
  spare->is_in_use = false;
  return *linked;
}

}  // namespace

worker_table::~worker_table() {
  for (worker_block* block = first_; block != nullptr;) {
    for (worker* each : block->workers) {
      if (each == nullptr || std::exchange(each->scheduler, nullptr) == nullptr) continue;
      assert(each->queue.public_size() == 0 && each->mailbox.is_empty());
      each->stacks.use_pool(nullptr);
      each->blocks.reset(0);
      each->stealing.reset();
      each->thread_index = worker::visiting;
      for (tally* count : {&each->counts.steals, &each->counts.seizures, &each->counts.sleeps, &each->env.nodes})
        count->reset();
      sanitizer::release(each);
    }
    assert(block->hidden == 0);
    block->occupied = 0;
    block->first_is_taken = false;
    std::exchange(block, block->next.exchange(nullptr))->is_in_use = false;
  }
}

void worker_table::add_residents() {
  residents_.resize(scheduler_.settings.workers);
  for (worker*& each : residents_) each = &occupy_any();
}

worker& worker_table::occupy_any() {
  std::size_t base = 0;
  for (worker_block* block = &follow(first_);; block = &follow(block->next), base += worker_block::size) {
    for (std::uint64_t bits = block->occupied; ~bits != 0;) {
      // Adding one carries as far as the lowest clear bit.
      if (!block->occupied.compare_exchange_weak(bits, bits | (bits + 1))) continue;
      scope_guard undo([&] { block->occupied &= ~(~bits & (bits + 1)); });
      worker& found = prepare(*block, base + static_cast<std::size_t>(__builtin_ctzll(~bits)));
      undo.dismiss();
      return found;
    }
  }
}

worker& worker_table::prepare(worker_block& block, std::size_t slot) {
  std::atomic<worker*>& kept = block.workers[slot % worker_block::size];
  if (kept == nullptr) kept = new worker(block);
  worker& self = *kept;
  sanitizer::acquire(&self);
  if (std::exchange(self.scheduler, &scheduler_) != nullptr) return self;
  self.queue.limit.reset(scheduler_.has_heavy_fence, scheduler_.settings.workers);
  self.stacks.use_pool(&scheduler_.stacks);
  self.blocks.reset(program_observer::exists() ? 0 : cached_blocks);  // It has to see memory being freed.
  program_observer::tell(happening::runtime_memory, &self, sizeof self);
  self.sleeper.slot = slot;
  self.env.index = static_cast<unsigned>(slot);
  self.env.seed = (slot + 1) * 0x9e3779b97f4a7c15;
  return self;
}

void worker_table::drop_caches(worker& leaving) const noexcept {
  if (leaving.slot() < residents_.size() + visitors_with_caches) return;
  leaving.stacks.use_pool(&scheduler_.stacks);
  leaving.blocks.reset(cached_blocks);
}

bool worker_table::is_awake(std::size_t slot) const noexcept {
  const worker_block* block = first_;
  for (; slot >= worker_block::size; slot -= worker_block::size) block = block->next;
  return (block->awake() >> slot & 1) != 0;
}

unsigned worker_table::count_awake() const noexcept {
  unsigned count = 0;
  for (const worker_block* block = first_; block != nullptr; block = block->next)
    count += static_cast<unsigned>(__builtin_popcountll(block->awake()));
  return count;
}

worker* worker_table::pick_awake(std::uint32_t random) const noexcept {
  unsigned skipped = random % std::max(count_awake(), 1U);
  for (const worker_block* block = first_; block != nullptr; block = block->next) {
    for (std::uint64_t bits = block->awake(); bits != 0; bits &= bits - 1) {
      if (skipped-- == 0) return block->workers[static_cast<std::size_t>(__builtin_ctzll(bits))];
    }
  }
  return nullptr;
}

void worker_table::add_counts(statistics& total) const noexcept {
  for (const worker_block* block = first_; block != nullptr; block = block->next) {
    for (const worker* each : block->workers) {
      if (each == nullptr) continue;
      total.steals += each->counts.steals.get();
      total.seizures += each->counts.seizures.get();
      total.sleeps += each->counts.sleeps.get();
      total.incounter_nodes += each->env.nodes.get();
    }
  }
}

void worker_table::raise_in_process(std::uint64_t groups) noexcept {
  const std::uint64_t slots = groups | (groups & group_of(worker_block::size - 1)) << 1;
  const auto raise = [](worker& each) { each.queue.limit.raise(); };
  for (const worker_block* block = blocks_of_process; block != nullptr; block = block->next_in_process)
    block->for_each(raise, slots);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
