"""The emulated machines that tests run on, and whether this host can have them."""

import os
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

GUEST = Path(__file__).resolve().parent / "guest"
X86_CPUS = ("skylake", "icelake", "alderlake", "zen2", "zen4")
HOST_LACKS_SOMETHING = 123  # a status of tools/guest


@dataclass(frozen=True)
class Machine:
    cpu: str
    kernel: str = ""
    like_kvm: bool = False

    @property
    def name(self) -> str:
        return "-".join(filter(None, [self.cpu, self.kernel, "kvm" if self.like_kvm else ""]))

    def command(self) -> list[str]:
        """The start of the command that boots it."""
        command = [str(GUEST), "--machine", self.cpu]
        command += ["--kernel", self.kernel] if self.kernel else []
        return command + (["--like-kvm"] if self.like_kvm else [])


ARM64 = Machine("arm64")
X86_CHOICES = {
    # A thread's IBS samples need 6.12.
    "each-cpu": ["skylake-6.1", "icelake-6.12", "alderlake-6.1", "zen2-6.1-kvm", "zen4-6.12"],
    "all": [f"{cpu}-{kernel}" for cpu in X86_CPUS for kernel in ("6.1", "6.12")]
    + ["skylake-6.1-kvm", "icelake-6.12-kvm", "zen2-6.1-kvm", "zen4-6.12-kvm"],
}


def x86_machine(name: str) -> Machine:
    """Parses CPU[-KERNEL][-kvm], such as zen4-6.12-kvm."""
    cpu, _, kernel = name.removesuffix("-kvm").partition("-")
    if cpu not in X86_CPUS:
        raise ValueError(f'there is no x86 machine "{name}"; the CPUs are {", ".join(X86_CPUS)}')
    return Machine(cpu, kernel, name.endswith("-kvm"))


def x86_machines(choice: str) -> list[Machine]:
    """Parses a name of X86_CHOICES, or machines with commas between them."""
    return [x86_machine(name) for name in X86_CHOICES.get(choice, choice.split(","))]


@cache
def x86_obstacle() -> str:
    """What this host lacks for the x86 emulator, or "". Builds the emulator if it can.

    Any other failure raises CalledProcessError, as that one does under TARE_REQUIRE_X86=1.
    """
    command = [*Machine(X86_CPUS[0], "6.1").command(), "--fetch"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as fetch:
        last_line = ""
        for last_line in fetch.stderr or ():
            print(last_line, end="", flush=True)
    if fetch.returncode == HOST_LACKS_SOMETHING and os.environ.get("TARE_REQUIRE_X86") != "1":
        return last_line.strip().removeprefix("tools/guest: ")
    if fetch.returncode != 0:
        raise subprocess.CalledProcessError(fetch.returncode, command)
    return ""
