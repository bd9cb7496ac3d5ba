"""The Conan recipe. It names no licence, since the project has none yet."""

import os
import re

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeDeps, CMakeToolchain, cmake_layout
from conan.tools.files import load, rmdir

required_conan_version = ">=2.0"


class Spdag(ConanFile):
    name = "spdag"
    description = "A task-graph engine for series-parallel dags"
    topics = ("parallelism", "task-graph", "work-stealing")
    package_type = "library"
    settings = "os", "arch", "compiler", "build_type"
    options = {"shared": [True, False], "with_hwloc": [True, False]}
    default_options = {"shared": False, "with_hwloc": True}
    exports_sources = "CMakeLists.txt", "cmake/*", "dag/*", "gdb/*", "include/*", "src/*", "tbb/*"

    def set_version(self) -> None:
        project = load(self, os.path.join(self.recipe_folder, "CMakeLists.txt"))
        self.version = re.findall(r"project\(spdag VERSION (\S+)", project)[0]

    def requirements(self) -> None:
        # The headers use Boost's, and the CMake package of the static library looks for those of hwloc.
        self.requires("boost/[>=1.71]", transitive_headers=True)
        if self.options.with_hwloc:
            self.requires("hwloc/[>=2.5]", transitive_headers=not self.options.shared)

    def validate(self) -> None:
        if self.settings.compiler.get_safe("cppstd"):
            check_min_cppstd(self, 17)

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        toolchain.cache_variables.update(
            SPDAG_BUILD_TESTS=False,
            SPDAG_BUILD_EXAMPLES=False,
            SPDAG_WITH_HWLOC=bool(self.options.with_hwloc),
            # A package must not depend on what its builder happens to have installed.
            SPDAG_WITH_MPI=False,
        )
        toolchain.generate()
        CMakeDeps(self).generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()
        # These name the builder's folders. Conan's PkgConfigDeps writes one for the consumer.
        rmdir(self, os.path.join(self.package_folder, "lib", "pkgconfig"))

    def package_info(self) -> None:
        # CMake's users get spdag's own package, which also has spdag::check and spdag::tbb.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = [os.path.join("lib", "cmake", "spdag")]
        self.cpp_info.libs = ["spdag"]
        self.cpp_info.requires = ["boost::headers", "boost::context"]
        if self.options.with_hwloc:
            self.cpp_info.requires.append("hwloc::hwloc")
        self.cpp_info.system_libs = ["pthread", "dl"] if self.settings.os == "Linux" else ["pthread"]
