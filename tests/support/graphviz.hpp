#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <optional>
#include <string>

namespace support {

/// What `dot` makes of `source`, or nothing if it is not installed. Any complaint fails the test.
inline std::optional<std::string> graphviz(const std::string& source, const std::string& options) {
  const std::string path = testing::TempDir() + "spdag_" + std::to_string(getpid()) + ".dot";
  std::ofstream(path) << source;
  std::string output;
  FILE* pipe = popen(("dot " + options + " '" + path + "' 2>&1").c_str(), "r");
  for (int next = 0; (next = std::fgetc(pipe)) != EOF;) output += static_cast<char>(next);
  const int status = pclose(pipe);
  std::remove(path.c_str());
  if (WEXITSTATUS(status) == 127) return std::nullopt;
  EXPECT_TRUE(status == 0 && output.find("Warning:") == std::string::npos) << output.substr(0, 1000);
  return output;
}

}  // namespace support
