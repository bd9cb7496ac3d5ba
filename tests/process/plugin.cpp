// Calls back into the test while the loader's lock is held.
extern "C" void spdag_test_on_load();

namespace {

[[gnu::constructor]] void call_the_test() { spdag_test_on_load(); }

}  // namespace
