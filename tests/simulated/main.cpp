// Runs the tests on virtual threads. SPDAG_SEED chooses the schedule as well as the programs.
#include <gtest/gtest.h>

#include <array>

#include "random/seed.hpp"
#include "simulator.hpp"

int main(int count, char** arguments) {
  simulator::fix_addresses(arguments);
  testing::InitGoogleTest(&count, arguments);
  simulator::settings settings;
  settings.seed = random_programs::batch_seed();
  settings.stall_one_in = std::array{50U, 1000U, 10'000U, 0U}[settings.seed % 4];
  settings.time_limit = std::chrono::seconds(5);
  int status = 0;
  simulator::run(settings, [&] { status = RUN_ALL_TESTS(); });
  return status;
}
