// Delays at the steps of the engine's protocols. They happen only in a build with SPDAG_INJECT_DELAYS.
#pragma once

namespace random_programs {

/// Chooses the delays of every thread from now on. A multiple of four means none.
void seed_delays(unsigned seed) noexcept;

}  // namespace random_programs
