#pragma once

// A function that instrumented code or the C library's users call by its name. It is weak so that a program which also
// links a sanitizer gets as far as a clear message, and not the linker's list of duplicates.
#define SPDAG_ENTRY_POINT extern "C" __attribute__((weak, visibility("default")))
