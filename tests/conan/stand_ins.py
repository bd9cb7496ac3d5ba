"""Stand-ins for ConanCenter's boost and hwloc, so that the test needs no remote.

Each packs the machine's own library under the names that ConanCenter's recipe gives it. `--name` says which to make.
"""

import shutil
import subprocess
from pathlib import Path

from conan import ConanFile


class StandIn(ConanFile):
    settings = "os", "arch"

    def configure(self):
        self.package_type = "static-library" if self.name == "boost" else "shared-library"

    def package(self):
        headers, library = {"boost": ("boost", "libboost_context.a"), "hwloc": ("hwloc*", "libhwloc.so")}[self.name]
        include, lib = Path(self.package_folder, "include"), Path(self.package_folder, "lib")
        include.mkdir()
        lib.mkdir()
        for each in Path("/usr/include").glob(headers):
            (include / each.name).symlink_to(each)
        shutil.copy(subprocess.check_output(["c++", f"-print-file-name={library}"], text=True).strip(), lib)

    def package_info(self):
        if self.name == "hwloc":
            self.cpp_info.libs = ["hwloc"]
            return
        self.cpp_info.set_property("cmake_file_name", "Boost")
        for name, libs in ("headers", []), ("context", ["boost_context"]):
            self.cpp_info.components[name].set_property("cmake_target_name", f"Boost::{name}")
            self.cpp_info.components[name].libs = libs
