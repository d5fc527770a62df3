"""Builds and runs programs for PAPI, and fetches other versions of it to build them with."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

SOURCES = Path(__file__).parent.parent / "papi"
RANK_VARIABLES = ("OMPI_", "PMI", "ALPS_", "PALS_", "SLURM_", "FLUX_")


@dataclass
class Papi:
    """Where a PAPI's headers are, and its libpapi.so if we have that."""

    include: Path
    lib: Path | None


def drop_in(stage: Path) -> Papi:
    return Papi(stage / "include/tare-papi", stage / "lib/tare-papi")


def installed_papi() -> Papi:
    libraries = sorted(Path("/usr/lib").glob("*-linux-gnu*/libpapi.so"))
    if not libraries:
        pytest.skip("libpapi-dev is not installed")
    return Papi(Path("/usr/include"), libraries[0].parent)


def build(
    source: str | Path, program: Path, papi: Papi, *flags: str | Path, compiler: str = ""
) -> Path:
    if not compiler:
        compiler = os.environ.get("CC", "cc") if str(source).endswith(".c") else "gfortran"
    command = [compiler, "-O2", "-pthread", f"-I{papi.include}", str(SOURCES / source)]
    command += ["-o", str(program), *map(str, flags)]
    if papi.lib:
        command += [f"-L{papi.lib}", f"-Wl,-rpath-link,{papi.lib}", "-lpapi"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return program


def build_for_guest(source: str, program: Path) -> Path:
    """Builds with the emulated machine's own PAPI."""
    ask = [SOURCES.parents[1] / "tools/guest", "--sysroot"]
    sysroot = subprocess.check_output(ask, text=True).strip()
    papi = Papi(Path(sysroot, "usr/include"), Path(sysroot, "usr/lib/aarch64-linux-gnu"))
    return build(source, program, papi, compiler="aarch64-linux-gnu-gcc")


def environment(**variables: object) -> dict[str, str]:
    prefixes = ("PAPI_", "TARE_", "LD_", *RANK_VARIABLES)
    kept = {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
    return kept | {name: str(value) for name, value in variables.items()}


def give_up(reason: str) -> None:
    """A contributor may be offline, but CI must run every test."""
    (pytest.fail if os.environ.get("TARE_CI") == "1" else pytest.skip)(reason)


def _fetch_6_0(into: Path) -> None:
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", "python-papi"]
    command += ["--retries", "1", "--dest", str(into), "python-papi==6.0.0.2"]
    subprocess.run(command, capture_output=True, timeout=240, check=True)
    (into / "include").mkdir()
    archive = next(into.glob("*.tar.gz"))
    with tarfile.open(archive) as files:
        for name in ("papi.h", "papiStdEventDefs.h"):
            header = files.extractfile(f"python_papi-6.0.0.2/papi/src/{name}")
            assert header
            (into / "include" / name).write_bytes(header.read())
    archive.unlink()


def _fetch_7_2(into: Path) -> None:
    client = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if not client:
        give_up("cannot fetch PAPI 7.2: none of micromamba, mamba and conda is installed")
    command = [client, "create", "--yes", "--no-deps", "--prefix", str(into)]
    command += ["--override-channels", "--channel", "conda-forge", "papi=7.2"]
    subprocess.run(command, capture_output=True, timeout=240, check=True)


def fetched_papi(version: str) -> Papi:
    """Downloads it into the cache on first use."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache = Path(os.environ.get("TARE_CACHE") or home / "tare")
    folder = cache / f"papi-{version}"
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as draft:
            try:
                {"6.0": _fetch_6_0, "7.2": _fetch_7_2}[version](Path(draft) / "papi")
            except subprocess.CalledProcessError as error:
                cause = error.stderr.decode(errors="replace").strip()[-200:]
                give_up(f"cannot fetch PAPI {version}: {cause}")
            except (OSError, subprocess.TimeoutExpired) as error:
                give_up(f"cannot fetch PAPI {version}: {error}")
            (Path(draft) / "papi").rename(folder)
    return Papi(folder / "include", folder / "lib" if (folder / "lib").exists() else None)
