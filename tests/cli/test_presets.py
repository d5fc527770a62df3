"""The shipped presets and metrics, as `tare list --cpu` shows them for CPUs that are not here."""

import functools
import importlib.util
import json
import re
import subprocess

import pytest

CPUS = ["core2", "haswell", "haswell-ep", "broadwell", "broadwell-ep", "skylake", "skylake-sp"]
CPUS += ["icelake", "icelake-sp", "tigerlake", "sapphirerapids", "graniterapids", "sierraforest"]
CPUS += ["alderlake", "alderlake-n", "meteorlake", "lunarlake", "arrowlake", "arrowlake-h"]
CPUS += ["zen1", "zen2", "zen2-ryzen", "zen3", "zen3-ryzen", "zen4", "zen5"]
CPUS += ["armv8", "cortex-a57", "ampereone", "ampereone-x", "a64fx"]
CPUS += [f"neoverse-{core}" for core in ("n1", "n2", "n3", "v1", "v2", "v3")]

PAPI_7_2_PRESETS = {"hsw": 50, "bdw": 54, "skx": 53, "icx": 37, "spr": 39}
PAPI_7_2_PRESETS |= {"amd64_fam17h_zen2": 16, "amd64_fam19h_zen3": 27, "amd64_fam19h_zen4": 30}

GROUPS = {"ipc", "branches", "cache", "tlb", "flops", "memory", "energy", "roofline"}
GROUPS |= {"topdown", "topdown2"}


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
    assert {cpu["name"] for cpu in tare_list(tare, "--cpus")["cpus"]} == set(CPUS)


@pytest.mark.parametrize("cpu", CPUS)
def test_each_standard_preset_encodes_or_is_absent_with_a_reason(listing, cpu):
    present = of_kind(listing(cpu)["events"], "preset")
    absent = of_kind(listing(cpu)["unavailable"], "preset")
    assert len({entry["name"] for entry in present + absent}) == 110
    assert all(entry["description"] for entry in present + absent)
    assert all(entry["operands"] and entry["formula"] and entry["source"] for entry in present)
    assert [e["name"] for e in absent if e["availability"] != "absent" or not e["cause"]] == []


@pytest.mark.parametrize("cpu", CPUS)
def test_each_metric_of_each_group_encodes_or_is_absent(listing, cpu):
    entries = listing(cpu)["events"] + listing(cpu)["unavailable"]
    groups = {entry["name"]: entry["formula"] for entry in of_kind(entries, "group")}
    metrics = {entry["name"]: entry for entry in of_kind(entries, "metric")}
    assert set(groups) == GROUPS
    for name in re.findall(r"\w+", ",".join(groups.values())):
        assert metrics[name]["description"]
        assert metrics[name]["availability"] in ("not tried", "absent"), metrics[name]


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
        ("zen1", "PAPI_FP_OPS", [0xFF03]),
        ("zen3", "PAPI_FP_OPS", [0x0F03]),
        ("zen5", "PAPI_FP_OPS", [0x0F03]),
        ("zen4", "PAPI_FP_OPS", [0x1F03]),
        ("zen4", "PAPI_REF_CYC", [0x100000120]),
        ("zen5", "PAPI_DP_OPS", [0x8F03, 0xAF03]),
        ("zen1", "PAPI_DP_OPS", [0xF003]),
        ("zen1", "PAPI_TLB_IM", [0x85]),
        ("AuthenticAMD-26-D0", "PAPI_L1_DCM", [0xE060]),
        ("gnr", "PAPI_TLB_DM", [0x0E12, 0x0E13]),
        ("sierraforest", "PAPI_DP_OPS", [0x01C8]),
        ("meteorlake", "retiring_slots", [0x72, 0x02C2]),
        ("lunarlake", "PAPI_BR_CN", [0x7EC4, 0x100000011C4]),
        ("arrowlake-h", "frontend_bound_slots", [0x71, 0x019C, 0x019C]),
        ("ampereone", "PAPI_LD_INS", [0x70]),
        ("ampereone", "frontend_bound_slots", [0, 0x3B, 0x3D]),
        ("a64fx", "PAPI_L2_DCM", [0x17, 0x325, 0x326]),
        ("neoverse-n3", "PAPI_L2_TCM", [0x17, 0x28]),
        ("neoverse-v3", "PAPI_L2_DCM", [0x17]),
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
        ("zen3", "memory_read_bandwidth", "reads and writes together"),
        ("neoverse-n2", "frontend_bound", "r0p3"),
        ("ampereone", "PAPI_STL_ICY", "AC03_CPU_29"),
        ("sierraforest", "PAPI_BR_CN", "SRF7"),
        ("lunarlake", "l3_miss_ratio", "have no L3"),
        ("arrowlake-h", "PAPI_L3_TCA", "cpu_lowpower cores"),
    ],
)
def test_what_cannot_be_right_is_absent(listing, cpu, name, reason):
    assert reason in {e["name"]: e["cause"] for e in listing(cpu)["unavailable"]}[name]


@pytest.mark.parametrize(
    ("cpu", "name", "codes"),
    [
        ("lunarlake", "PAPI_L1_DCM", [0x0451]),
        ("lunarlake", "PAPI_L2_DCH", [0x4124, 0x4224]),
        ("arrowlake", "PAPI_BR_TKN", [0x100000001C4]),
        ("arrowlake", "PAPI_FUL_ICY", [0x080001AE]),
        ("meteorlake", "PAPI_L1_DCM", [0x0151]),
        ("meteorlake", "PAPI_L2_DCH", [0xC124, 0xC224]),
    ],
)
def test_lion_cove_has_its_own_codes(tare, cpu, name, codes):
    (entry,) = tare_list(tare, "--cpu", cpu, f"cpu_core/{name}/")["events"]
    assert configs(entry) == codes


@pytest.mark.parametrize(
    ("cpu", "pmu", "events"),
    [
        ("gnr", "uncore_imc", 4),
        ("zen1", "amd_df", 2),
        ("rome", "amd_df", 8),
        ("AuthenticAMD-25-21", "amd_df", 2),
        ("neoverse-n1", "arm_dmc620", 2),
        ("neoverse-n2", "ali_drw", 3),
        ("neoverse-v2", "nvidia_scf_pmu", 2),
        ("ampereone", "ampere_mcu_pmu", 2),
    ],
)
def test_memory_traffic_comes_from_the_chips_own_controllers(defined, cpu, pmu, events):
    assert [o["pmu"] for o in defined(cpu)["memory_bytes"]["operands"]] == [pmu] * events


def test_a_users_file_keeps_its_event_lines_and_may_lend_a_cpu_our_names(
    tare, tmp_path, monkeypatch
):
    (tmp_path / "mine").write_text(
        "tare-presets 1\n[cpu mine]\nmatch: GenuineIntel-6-FE\ninherits: sapphirerapids\n"
        "event L1D.REPLACEMENT = cpu/event=0x51,umask=0x04/\n"
    )
    monkeypatch.setenv("TARE_PRESETS", str(tmp_path / "mine"))
    (entry,) = tare_list(tare, "--cpu", "GenuineIntel-6-FE", "PAPI_L1_TCM")["events"]
    assert configs(entry) == [0x0451, 0xE424]


@pytest.mark.parametrize("cpu", ["hsw", "skx", "tgl", "spr", "adl", "gracemont"])
def test_the_first_releases_names_for_memory_traffic_remain(tare, cpu):
    names = "IMC.READ_MIB,IMC.WRITE_MIB,memory_read_bytes,memory_write_bytes"
    entries = tare_list(tare, "--cpu", cpu, names)["events"]
    operands = [[o["canonical"] for o in entry["operands"]] for entry in entries]
    assert operands[:2] == operands[2:] and entries[0]["unit"] == "MiB"


@pytest.mark.parametrize(
    ("cpu", "name", "code"),
    [
        ("zen3", "L2_REQUEST_G1.ALL_DC", 0xE860),
        ("zen5", "L2_REQUEST_G1.ALL_DC", 0xE060),
        ("zen4", "EX_RET_COND_MISP", 0x1000000C7),
        ("zen5", "L2_PF_MISS_L2_L3", 0xFF72),
    ],
)
def test_the_first_releases_names_for_zen_remain(tare, cpu, name, code):
    entry, _ = tare_list(tare, "--cpu", cpu, f"{name},cycles")["events"]
    assert configs(entry) == [code]


def test_in_libpfms_spelling_a_lone_e_is_edge_even_if_a_preset_file_has_the_name(tare):
    words = [tare, "list", "--cpu", "skl", "skl::UOPS_RETIRED:ALL"]
    if subprocess.run(words, capture_output=True, check=False).returncode:
        pytest.skip("no libpfm4 with Intel's tables is installed")
    edge = 1 << 18
    names = "UOPS_RETIRED:STALL_CYCLES:e,UOPS_RETIRED.STALL_CYCLES:e,cycles:e"
    operands = [e["operands"][0] for e in tare_list(tare, "--cpu", "skl", names)["events"]]
    found = [(int(o["config"], 16) & edge, "excl" in o["modifiers"]) for o in operands]
    assert found == [(edge, False), (0, True), (0, True)]


# Counts for 1,000 cycles, and the percentages that the vendor's top-down method gives for them.
# A sum of 100 would prove nothing, as most CPUs take one share to be the remainder.
FOUR_WIDE = {
    "UOPS_RETIRED.RETIRE_SLOTS": 1200,
    "UOPS_ISSUED.ANY": 1400,
    "INT_MISC.RECOVERY_CYCLES": 50,
    "IDQ_UOPS_NOT_DELIVERED.CORE": 600,
    "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE": 100,
    "branch-misses": 30,
    "MACHINE_CLEARS.COUNT": 10,
    "IDQ.MS_UOPS": 140,
}
SKYLAKE = FOUR_WIDE | {
    "CYCLE_ACTIVITY.STALLS_MEM_ANY": 140,
    "CYCLE_ACTIVITY.STALLS_TOTAL": 300,
    "EXE_ACTIVITY.BOUND_ON_STORES": 40,
    "EXE_ACTIVITY.1_PORTS_UTIL": 80,
    "EXE_ACTIVITY.2_PORTS_UTIL": 200,
    "UOPS_RETIRED.MACRO_FUSED": 100,
    "instructions": 1100,
}
ICE_LAKE = SKYLAKE | {
    "TOPDOWN.SLOTS_P": 5000,
    "UOPS_RETIRED.SLOTS": 1000,
    "IDQ_UOPS_NOT_DELIVERED.CORE": 1400,
    "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE": 160,
    "INT_MISC.UOP_DROPPING": 50,
    "TOPDOWN.BACKEND_BOUND_SLOTS": 2250,
    "INT_MISC.CLEARS_COUNT": 10,
    "UOPS_DECODED.DEC0": 90,
    "UOPS_DECODED.DEC0_CYCLES": 30,
    "IDQ.MITE_UOPS": 400,
}
GOLDEN_COVE = {
    "TOPDOWN.SLOTS_P": 6000,
    "UOPS_RETIRED.SLOTS": 1500,
    "IDQ_UOPS_NOT_DELIVERED.CORE": 1260,
    "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE": 160,
    "INT_MISC.UOP_DROPPING": 60,
    "TOPDOWN.BACKEND_BOUND_SLOTS": 2880,
    "TOPDOWN.BR_MISPREDICT_SLOTS": 300,
    "TOPDOWN.MEMORY_BOUND_SLOTS": 1800,
    "UOPS_RETIRED.HEAVY": 240,
}
SMALL_CORES = {
    "TOPDOWN_RETIRING.ALL": 1500,
    "TOPDOWN_FE_BOUND.ALL": 1000,
    "TOPDOWN_BE_BOUND.ALL": 2100,
    "TOPDOWN_RETIRING.ALL_P": 1500,
    "TOPDOWN_FE_BOUND.ALL_P": 1200,
    "TOPDOWN_BE_BOUND.ALL_P": 2880,
    "TOPDOWN_FE_BOUND.FRONTEND_LATENCY": 720,
    "TOPDOWN_BAD_SPECULATION.MISPREDICT": 300,
}
ZEN = {
    "EX_RET_OPS": 1500,
    "DE_SRC_OP_DISP.ALL": 1920,
    "DE_NO_DISPATCH_PER_SLOT.NO_OPS_FROM_FRONTEND": 1200,
    "DE_NO_DISPATCH_PER_SLOT.BACKEND_STALLS": 2400,
    "DE_NO_DISPATCH_PER_SLOT.SMT_CONTENTION": 480,
    "cpu/DE_NO_DISPATCH_PER_SLOT.NO_OPS_FROM_FRONTEND,cmask=6/": 150,
    "cpu/DE_NO_DISPATCH_PER_SLOT.NO_OPS_FROM_FRONTEND,cmask=8/": 90,
    "EX_RET_BRN_MISP": 30,
    "RESYNCS_OR_NC_REDIRECTS": 10,
    "BP_REDIRECTS.RESYNC": 5,
    "EX_NO_RETIRE.LOAD_NOT_COMPLETE": 300,
    "EX_NO_RETIRE.NOT_COMPLETE": 400,
    "EX_RET_UCODE_OPS": 240,
}
AMPERE = {
    "OP_RETIRED": 1200,
    "OP_SPEC": 1600,
    "STALL_SLOT_BACKEND": 1800,
    "BR_MIS_PRED_RETIRED": 30,
    "GPC_FLUSH": 40,
    "STALL_BACKEND_CACHE": 200,
    "STALL_BACKEND_TLB": 50,
}
NEOVERSE = {
    "OP_RETIRED": 1500,
    "OP_SPEC": 2000,
    "STALL_SLOT": 2800,
    "STALL_SLOT_FRONTEND": 1200,
    "STALL_SLOT_BACKEND": 1600,
    "BR_MIS_PRED": 10,
    "STALL_FRONTEND": 250,
    "STALL_FRONTEND_FLUSH": 50,
    "STALL_FRONTEND_MEMBOUND": 120,
    "STALL_BACKEND": 400,
    "STALL_BACKEND_MEMBOUND": 300,
}
# The shares are in the order of the groups' members. None is one that the CPU lacks.
TOPDOWN = {
    "hsw": (FOUR_WIDE, [30, 10, 15, 45], [None, None, 7.5, 2.5, None, None, 3, 27]),
    "bdw": (FOUR_WIDE, [30, 10, 15, 45], [10, 5, 7.5, 2.5, None, None, 3, 27]),
    "skx": (SKYLAKE, [30, 10, 15, 45], [10, 5, 7.5, 2.5, 16.875, 28.125, 5, 25]),
    "icx": (ICE_LAKE, [20, 7, 27, 46], [15, 12, 5.25, 1.75, 18, 28, 5, 15]),
    "spr": (GOLDEN_COVE, [25, 7, 20, 48], [15, 5, 5, 2, 30, 18, 4, 21]),
    "gnr": (GOLDEN_COVE, [25, 7, 20, 48], [15, 5, 5, 2, 30, 18, 4, 21]),
    "gracemont": (SMALL_CORES, [30, 8, 20, 42], [14.4, 5.6, 6, 2, None, None, None, None]),
    "srf": (SMALL_CORES, [25, 7, 20, 48], [12, 8, 5, 2, None, None, None, None]),
    "zen4": (ZEN, [25, 7, 20, 40, 8], [15, 5, 5.25, 1.75, 30, 10, 4, 21]),
    "zen5": (ZEN, [18.75, 5.25, 15, 30, 6], [9, 6, 4.5, 0.75, 22.5, 7.5, 3, 15.75]),
    "ampereone": (AMPERE, [30, 10, 15, 45], [None, None, 7.5, 2.5, 25, 20, None, None]),
    "arm_v1": (NEOVERSE, [48.75, 20.25, 11, 20], [None] * 8),
    "arm_v2": (NEOVERSE, [48.75, 20.25, 14, 17], [None] * 8),
    "arm_n2": (NEOVERSE, [None, None, None, 29], [None] * 8),
    "arm_v3": (NEOVERSE, [54, 23, 7, 16], [4.2, 2.8, 12, 4]),
    "arm_n3": (NEOVERSE, [33, 16, 19, 32], [11.4, 7.6, 24, 8]),
}


def value_of(name, entries, counts):
    """What the listed formulas make of the counts."""
    if entries.get(name, {}).get("kind") not in ("preset", "metric"):
        return counts[name]

    def operand(match):
        return f"({value_of(match[1] or match[0], entries, counts)})"

    return eval(re.sub(r'"([^"]*)"|[A-Za-z][\w.]*', operand, entries[name]["formula"]))


@pytest.mark.parametrize("cpu", TOPDOWN)
def test_each_topdown_share_has_the_value_of_the_vendors_method(listing, defined, cpu):
    counts, *levels = TOPDOWN[cpu]
    entries = defined(cpu)
    groups = of_kind(listing(cpu)["events"] + listing(cpu)["unavailable"], "group")
    members = {group["name"]: re.findall(r"\w+", group["formula"]) for group in groups}
    for group, shares in zip(("topdown", "topdown2"), levels, strict=True):
        found = {
            name: value_of(name, entries, counts | {"cycles": 1000}) if name in entries else None
            for name in members[group]
        }
        assert found == pytest.approx(dict(zip(members[group], shares, strict=True)))


def test_the_manual_gives_each_cpus_number_of_presets(root, listing):
    manual = (root / "docs" / "presets.md").read_text().partition("\n## Groups")[0]
    rows = re.findall(r"^\| `([\w-]+)` \|[^|]+\| (\d+) \|", manual, re.MULTILINE)
    counts = {cpu: str(len(of_kind(listing(cpu)["events"], "preset"))) for cpu in CPUS}
    assert dict(rows) == counts


def test_a_preset_whose_event_an_arm_core_lacks_is_not_counted_as_zero(guest):
    lacking = ["PAPI_L1_DCM", "PAPI_BR_MSP", "PAPI_L2_TCM", "PAPI_TLB_DM", "l1d_mpki"]
    result = guest(f"tare stat -x ';' -e PAPI_TOT_INS,{','.join(lacking)} -- true 2>&1")
    rows = [line.split(";") for line in result.stdout.splitlines() if line.count(";") > 2]
    values = {row[2]: row[0] for row in rows}
    assert int(values.pop("PAPI_TOT_INS")) > 0
    assert values == dict.fromkeys(lacking, "<not supported>")
