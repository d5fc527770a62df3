from pathlib import Path

from spack.package import conflicts, depends_on, license, requires, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage

CHECKOUT = Path(__file__).resolve().parents[6]


class Tare(CMakePackage):
    """Performance counters for Linux that a program reads from inside itself."""

    git = CHECKOUT.as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("command", default=True, description="Build the tare command")
    variant("fortran", default=True, description="Build the Fortran module")
    variant("libpfm", default=True, description="Accept libpfm4's names for events")

    requires("platform=linux")
    conflicts("%gcc@:7")

    depends_on("c", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.22:", type="build")
    depends_on("libpfm4", type="run", when="+libpfm")
    depends_on("cxx", type="build", when="+command")
    depends_on("python@3.9:", type="build", when="+command")
    depends_on("cli11@2.3:", when="+command")
    depends_on("elfutils@0.186:", when="+command")
    depends_on("fmt@8:", when="+command")
    depends_on("libiberty@2.34: +pic", when="+command")
    depends_on("nlohmann-json@3.9:", when="+command")
    depends_on("zydis@4:", when="+command target=x86_64:")
    depends_on("zycore-c", when="+command target=x86_64:")

    def cmake_args(self) -> list[str]:
        return [
            self.define_from_variant("TARE_BUILD_CLI", "command"),
            self.define_from_variant("TARE_BUILD_FORTRAN", "fortran"),
            self.define("TARE_BUILD_EXAMPLES", False),
            # The level at which the library is tested and its costs are measured.
            self.define("CMAKE_C_FLAGS_RELEASE", "-O2 -DNDEBUG"),
        ]
