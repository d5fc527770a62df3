"""The shipped presets and metrics, as `tare list --cpu` shows them for CPUs that are not here."""

import functools
import importlib.util
import json
import re
import subprocess

import pytest

# General counters that one thread can use.
COUNTERS = {"core2": 2, "alderlake-n": 6, "alderlake": 6, "armv8": 6, "cortex-a57": 6}
COUNTERS |= dict.fromkeys(["haswell", "haswell-ep", "broadwell", "broadwell-ep"], 4)
COUNTERS |= dict.fromkeys(["skylake", "skylake-sp"], 4)
COUNTERS |= dict.fromkeys(["icelake", "icelake-sp", "tigerlake", "sapphirerapids"], 8)
COUNTERS |= dict.fromkeys(["zen2", "zen3", "zen4", "zen5"], 5)  # the NMI watchdog takes the sixth
COUNTERS |= dict.fromkeys(["neoverse-n1", "neoverse-n2", "neoverse-v1", "neoverse-v2"], 6)

PAPI_7_2_PRESETS = {"hsw": 50, "bdw": 54, "skx": 53, "icx": 37, "spr": 39}
PAPI_7_2_PRESETS |= {"amd64_fam17h_zen2": 16, "amd64_fam19h_zen3": 27, "amd64_fam19h_zen4": 30}

GROUPS = {"ipc", "branches", "cache", "tlb", "flops", "memory", "energy", "topdown", "roofline"}
PERF_TYPE_HARDWARE = 0


def tare_list(tare, *words):
    result = subprocess.run([tare, "list", "--json", *words], capture_output=True, check=False)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def listing(tare):
    @functools.cache
    def for_cpu(cpu):
        kinds = "generic,vendor,preset,metric,group"
        return tare_list(tare, "--cpu", cpu, "--all", "--kind", kinds)

    return for_cpu


@pytest.fixture(scope="module")
def defined(listing):
    return lambda cpu: {e["name"]: e for e in listing(cpu)["events"] if e["kind"] != "group"}


@pytest.fixture(scope="module")
def weights(root, defined):
    """A preset as {event code: weight}."""
    spec = importlib.util.spec_from_file_location("compare", root / "tools" / "compare_presets.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return lambda cpu, name: module.tare_sum(defined(cpu), cpu, name)


def of_kind(entries, *kinds):
    return [entry for entry in entries if entry["kind"] in kinds]


def configs(entry):
    return sorted(int(operand["config"], 16) for operand in entry["operands"])


def test_every_cpu_is_checked_here(tare):
    assert {cpu["name"] for cpu in tare_list(tare, "--cpus")["cpus"]} == set(COUNTERS)


@pytest.mark.parametrize("cpu", COUNTERS)
def test_each_standard_preset_encodes_or_is_absent_with_a_reason(listing, cpu):
    present = of_kind(listing(cpu)["events"], "preset")
    absent = of_kind(listing(cpu)["unavailable"], "preset")
    assert len({entry["name"] for entry in present + absent}) == 108
    assert all(entry["description"] for entry in present + absent)
    assert all(entry["operands"] and entry["formula"] and entry["source"] for entry in present)
    assert [e["name"] for e in absent if e["availability"] != "absent" or not e["cause"]] == []


@pytest.mark.parametrize("cpu", COUNTERS)
def test_each_metric_of_each_group_encodes_or_is_absent(listing, cpu):
    entries = listing(cpu)["events"] + listing(cpu)["unavailable"]
    groups = {entry["name"]: entry["formula"] for entry in of_kind(entries, "group")}
    metrics = {entry["name"]: entry for entry in of_kind(entries, "metric")}
    assert set(groups) == GROUPS
    for name in re.findall(r"\w+", ",".join(groups.values())):
        assert metrics[name]["description"]
        assert metrics[name]["availability"] in ("not tried", "absent"), metrics[name]


@pytest.mark.parametrize("cpu", COUNTERS)
def test_the_operands_of_a_formula_fit_the_counters(defined, cpu):
    for entry in of_kind(defined(cpu).values(), "preset", "metric"):
        for pmu in {operand["pmu"] for operand in entry["operands"]}:
            operands = [o for o in entry["operands"] if o["pmu"] == pmu]
            codes = [int(o["config"], 16) for o in operands]
            # Cycles, instructions and reference cycles have counters of their own, except on AMD.
            fixed = sum(o["type"] == PERF_TYPE_HARDWARE and o["config"] != "0x4" for o in operands)
            if cpu.startswith("zen"):
                needed = len(codes) + sum(code & 0xFF == 0x03 for code in codes)
            else:
                needed = len(codes) - fixed
            assert needed <= COUNTERS[cpu], entry["name"]
            if COUNTERS[cpu] == 8:
                on_first_four = [code for code in codes if code & 0xFF in (0x24, 0x51, 0xD0, 0xD1)]
                assert len(on_first_four) <= 4, entry["name"]


@pytest.mark.parametrize(("cpu", "count"), PAPI_7_2_PRESETS.items())
def test_there_are_at_least_as_many_presets_as_in_papi(listing, cpu, count):
    assert len(of_kind(listing(cpu)["events"], "preset")) >= count


@pytest.mark.parametrize(
    ("cpu", "name", "codes"),
    [
        ("core2", "PAPI_L1_DCM", [0x0F45]),
        ("hsw", "PAPI_BR_CN", [0x01C4]),
        ("hsw", "PAPI_STL_CCY", [0x018001C2]),
        ("skx", "PAPI_STL_CCY", [0x018002C2]),
        ("cascadelake", "PAPI_MEM_RCY", [0x140014A3]),
        ("icx", "PAPI_BR_CN", [0x11C4]),
        ("icx", "PAPI_TLB_DM", [0x0E08, 0x0E49]),
        ("spr", "PAPI_TLB_DM", [0x0E12, 0x0E13]),
        ("spr", "PAPI_STL_ICY", [0x018001AE]),
        ("alderlake", "PAPI_BR_CN", [0x11C4, 0x7EC4]),
        ("zen2", "PAPI_TLB_IM", [0x0785]),
        ("zen3", "PAPI_BR_MSP", [0x1000000C7]),
        ("zen4", "PAPI_FP_OPS", [0x1F03]),
        ("zen4", "PAPI_REF_CYC", [0x100000120]),
        ("zen5", "PAPI_DP_OPS", [0x8F03, 0xAF03]),
        ("neoverse-n1", "PAPI_L1_LDM", [0x42]),
        ("neoverse-v2", "PAPI_FP_OPS", [0x80C0, 0x80C1]),
    ],
)
def test_encodings_are_the_vendors(defined, cpu, name, codes):
    assert configs(defined(cpu)[name]) == codes


@pytest.mark.parametrize(
    ("cpu", "widest"), [("bdw", 256), ("skl", 256), ("skx", 512), ("icx", 512), ("spr", 512)]
)
def test_intel_operations_are_weighed_by_their_elements(weights, cpu, widest):
    double = {0x01C7: 1, 0x04C7: 2, 0x10C7: 4} | ({0x40C7: 8} if widest == 512 else {})
    single = {0x02C7: 1, 0x08C7: 4, 0x20C7: 8} | ({0x80C7: 16} if widest == 512 else {})
    assert weights(cpu, "PAPI_DP_OPS") == double
    assert weights(cpu, "PAPI_SP_OPS") == single
    assert weights(cpu, "PAPI_FP_OPS") == single | double


@pytest.mark.parametrize(
    ("cpu", "name", "reason"),
    [
        ("hsw", "PAPI_DP_OPS", "no events that count floating-point"),
        ("hsw", "gflops", "no events that count floating-point"),
        ("alderlake", "PAPI_FP_OPS", "efficiency cores"),
        ("bdw", "PAPI_L3_LDM", "BDM100"),
        ("zen3", "PAPI_FML_INS", "not the instructions"),
        ("zen3", "retiring", "Zen 4"),
        ("neoverse-n2", "frontend_bound", "r0p3"),
    ],
)
def test_what_cannot_be_right_is_absent(listing, cpu, name, reason):
    assert reason in {e["name"]: e["cause"] for e in listing(cpu)["unavailable"]}[name]


@pytest.mark.parametrize("cpu", ["hsw", "skx", "icx", "spr", "gracemont", "arm_v1", "arm_v2"])
def test_the_topdown_shares_add_up(defined, cpu):
    entries = defined(cpu)

    def value(name):
        if name == "STALL_SLOT":
            return value("STALL_SLOT_FRONTEND") + value("STALL_SLOT_BACKEND")
        entry = entries[name]
        if entry["kind"] not in ("preset", "metric"):
            return 1000 + configs(entry)[0] % 997
        return eval(re.sub(r"[A-Za-z][\w.]*", lambda m: f"({value(m[0])})", entry["formula"]))

    shares = ["retiring", "bad_speculation", "frontend_bound", "backend_bound"]
    assert sum(map(value, shares)) == pytest.approx(100)


def test_the_manual_gives_each_cpus_number_of_presets(root, listing):
    manual = (root / "docs" / "presets.md").read_text().partition("\n## Groups")[0]
    rows = re.findall(r"^\| `([\w-]+)` \|[^|]+\| (\d+) \|", manual, re.MULTILINE)
    counts = {cpu: str(len(of_kind(listing(cpu)["events"], "preset"))) for cpu in COUNTERS}
    assert dict(rows) == counts


def test_a_preset_whose_event_an_arm_core_lacks_is_not_counted_as_zero(guest):
    lacking = ["PAPI_L1_DCM", "PAPI_BR_MSP", "PAPI_L2_TCM", "PAPI_TLB_DM", "l1d_mpki"]
    result = guest(f"tare stat -x ';' -e PAPI_TOT_INS,{','.join(lacking)} -- true 2>&1")
    rows = [line.split(";") for line in result.stdout.splitlines() if line.count(";") > 2]
    values = {row[2]: row[0] for row in rows}
    assert int(values.pop("PAPI_TOT_INS")) > 0
    assert values == dict.fromkeys(lacking, "<not supported>")
