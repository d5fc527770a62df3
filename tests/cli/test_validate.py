"""`tare doctor --validate`: its kernels, its answers, and its verdicts on an emulated CPU."""

import errno
import json
import platform
import re
import subprocess

import pytest
import stepped_kernels

CANNOT_TRACE = 77
SECRET = "Zanzibar"


@pytest.fixture(scope="module")
def stepper(tmp_path_factory):
    if platform.machine() not in ("x86_64", "aarch64"):
        pytest.skip("there are no kernels for this architecture")
    return stepped_kernels.build(tmp_path_factory.mktemp("stepper"))


def test_the_kernels_do_what_they_claim(stepper):
    result = subprocess.run([stepper], capture_output=True, text=True, check=False)
    if result.returncode == CANNOT_TRACE:
        pytest.skip("ptrace is not allowed here")
    assert result.returncode == 0
    names = stepped_kernels.check(result.stdout, stepper, vector_bits=stepped_kernels.sve_bits())
    assert names >= {"taken", "calls", "stores", "scalar-div-dp", "code-in-l2"}


def answers(stepper, preset, description=""):
    """The least that a turn of each kernel should count, with caches of 32K, 1M and 32M."""
    command = [stepper, "answers", preset, description]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return {name: float(count) for name, count in map(str.split, lines)}


@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        ("L1_DCA", {"loads": 8, "stores": 8, "integer": 0}),
        ("L1_DCM", {"loads": 0, "loads-in-l2": 0.875, "stores-in-memory": 1, "code-in-l2": 0}),
        ("L1_STM", {"loads-in-l2": 0, "stores-in-l2": 0.875}),
        ("L2_DCH", {"loads": 0, "loads-in-l2": 0.875}),
        ("L2_TCM", {"loads-in-l2": 0, "loads-past-l2": 0.75, "code-in-memory": 1}),
        ("L2_ICA", {"loads-in-l2": 0, "code-in-l2": 0.875}),
        ("L3_TCH", {"loads-in-l2": 0, "loads-in-l3": 0.75}),
        ("L3_LDM", {"loads-in-l3": 0, "loads-in-memory": 1, "stores-in-memory": 0}),
        ("TLB_DM", {"loads-in-tlb": 0, "loads-past-tlb": 0.875, "code-past-tlb": 0}),
    ],
)
def test_a_cache_preset_must_count_on_some_footprints_and_not_on_others(stepper, preset, expected):
    assert answers(stepper, preset).items() >= expected.items()


def test_the_answers_follow_what_a_preset_means_on_each_cpu(stepper, tare):
    def count(cpu, preset, kernel):
        command = [tare, "list", "--json", "--cpu", cpu, f"PAPI_{preset}"]
        [entry] = json.loads(subprocess.check_output(command))["events"]
        return answers(stepper, preset, entry["description"]).get(kernel)

    vector = "sse-add-dp" if platform.machine() == "x86_64" else "neon-add-dp"
    assert count("skylake", "FP_INS", vector) == 8
    fused = count("zen4", "FP_INS", "scalar-fma-dp")  # None where this CPU has none
    assert count("skylake", "FP_INS", "scalar-fma-dp") == (fused and 2 * fused)
    assert count("cortex-a57", "FP_INS", vector) == 0
    assert count("zen4", "BR_PRC", "jumps") == 1
    assert count("neoverse-n1", "BR_PRC", "jumps") == 9
    assert count("zen4", "BR_INS", "coin-toss") == 2
    assert count("cortex-a57", "BR_INS", "coin-toss") is None


def test_a_preset_has_its_description_on_one_type_of_core(tare):
    """The doctor asks for these names on a hybrid CPU."""
    command = [tare, "list", "--json", "--cpu", "alderlake", "cpu_core/PAPI_FP_INS/"]
    [entry] = json.loads(subprocess.check_output(command))["events"]
    assert "counts twice" in entry["description"]


def words_that_choose_answers(root):
    sources = "".join(p.read_text() for p in (root / "cli/doctor/validation").glob("*.cpp"))
    words = sorted(set(re.findall(r'says\("([^"]+)"\)', sources)))
    for path in sorted((root / "src/events/presets").glob("*.presets")):
        for cpu, body in re.findall(r"^\[cpu (\S+)\]((?:\n(?!\[).*)*)", path.read_text(), re.M):
            for name, text in re.findall(r"^describe (PAPI_\w+) = (.*)", body, re.M):
                found = [word for word in words if word in text]
                if found or cpu != "any":
                    yield f"{cpu} {name}: {', '.join(found)}".strip()


def test_rewording_a_description_changes_no_answer(root):
    """If the preset's meaning has changed too, check its answers and then edit the file."""
    held = (root / "tests/data/validation_words.txt").read_text().splitlines()
    assert sorted(words_that_choose_answers(root)) == held


def validate(tare, *words):
    command = [tare, "doctor", "--validate", *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_without_a_pmu_it_says_so(tare):
    result = validate(tare, "--json")
    report = json.loads(result.stdout)
    assert (report["format"], report["version"]) == ("tare-validation", 1)
    if report["cores"]:
        pytest.skip("this machine has a PMU")
    assert (result.returncode, report["verdict"]) == (3, "not checked")
    assert "no hardware counters" in report["reason"]
    result = validate(tare)
    assert result.returncode == 3 and "no hardware counters" in result.stdout


def test_blocked_counters_are_no_pass(filtered):
    result = filtered(errno.EPERM, "doctor", "--validate")
    assert result.returncode == 3 and "Nothing could be checked" in result.stdout


def test_verbose_alone_is_refused(tare):
    result = subprocess.run([tare, "doctor", "-v"], capture_output=True, text=True, check=False)
    assert result.returncode == 2 and "--validate" in result.stderr


# PAPI_BR_CN counts too much, which only a kernel with other kinds of branch can show.
USERS_PRESETS = f"""tare-presets 1
[cpu {SECRET}]
match: GenuineIntel-6-97
source: {SECRET}
event {SECRET}.ALL = cpu/event=0xc4,umask=0x00/
describe PAPI_{SECRET} = {SECRET}
PAPI_{SECRET} = {SECRET}.ALL
PAPI_BR_CN = {SECRET}.ALL
PAPI_TOT_INS = 2 * instructions
"""

ON_ALDER_LAKE = f"""
hostname {SECRET}
export TARE_PRESETS=/work/{SECRET}.presets HOME=/{SECRET} USER={SECRET} LOGNAME={SECRET}
tare doctor --validate --json >/out/json 2>/out/warning; echo $? >/out/status
taskset 2 tare doctor --validate --verbose >/out/text
uname -r >/out/release
"""


@pytest.fixture(scope="module")
def alder_lake(x86_guest, tmp_path_factory):
    out, presets = tmp_path_factory.mktemp("out"), tmp_path_factory.mktemp("in")
    presets /= f"{SECRET}.presets"
    presets.write_text(USERS_PRESETS)
    result = x86_guest("alderlake-6.1")(ON_ALDER_LAKE, [presets], out=out)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return {path.name: path.read_text() for path in out.iterdir()}


def cores(outputs):
    return {core["pmu"]: core for core in json.loads(outputs["json"])["cores"]}


def presets_of(core, verdict):
    return {p["name"][5:]: p for p in core["presets"] if p["verdict"] == verdict}


def test_what_the_emulator_counts_passes_on_each_type_of_core(alder_lake):
    passed = {pmu: presets_of(core, "passed").keys() for pmu, core in cores(alder_lake).items()}
    common = {"TOT_CYC", "REF_CYC", "TOT_INS", "BR_INS", "BR_CN", "BR_UCN"}
    assert passed == {"cpu_core": common | {"BR_NTK"}, "cpu_atom": common}


def test_what_the_emulator_leaves_at_zero_fails(alder_lake):
    assert (alder_lake["status"], json.loads(alder_lake["json"])["verdict"]) == ("1\n", "failed")
    for core in cores(alder_lake).values():
        failed = presets_of(core, "failed").keys()
        assert failed >= {"LD_INS", "SR_INS", "BR_MSP", "BR_PRC", "L1_ICM", "L3_TCM", "TLB_DM"}
        assert all(preset["reason"] for preset in presets_of(core, "not checked").values())


def test_each_width_of_arithmetic_is_judged_by_itself(alder_lake):
    checks = presets_of(cores(alder_lake)["cpu_core"], "failed")["DP_OPS"]["checks"]
    found = {c["kernel"]: (c["expected"], c["counted"], c["verdict"]) for c in checks}
    assert found["scalar-mul-dp"] == (8 * 1024, 8 * 1024, "passed")
    assert found["avx-fma-dp"] == (8 * 8 * 1024, 0, "failed")
    assert found["avx-fma-sp"] == (0, 0, "passed")
    assert not any(kernel.startswith("avx512") for kernel in found)


def test_the_json_has_the_cost_of_a_read(alder_lake):
    for core in cores(alder_lake).values():
        fast, slow = core["read_cost"]
        assert (fast["path"], slow["path"]) == ("rdpmc", "syscall")
        assert 0 < fast["ns"] < slow["ns"]  # an emulated nanosecond is an instruction


def test_the_json_holds_nothing_personal(alder_lake):
    text = alder_lake["json"]
    assert SECRET.lower() not in text.lower()
    assert "TARE_PRESETS is ignored" in alder_lake["warning"]
    assert not re.search(r'[" ]/\w', text), "a path"
    machine = json.loads(text)["machine"]
    assert machine["kernel"] == re.match(r"[\d.]+", alder_lake["release"])[0]
    # Think again before adding to these.
    allowed = {"architecture", "kernel", "hypervisor", "smt", "nmi_watchdog", "page_bytes"}
    assert machine.keys() == allowed | {"cpu_name", "cpu_id", "cpu_model", "cpu_revision"}
    assert machine["cpu_revision"].keys() <= {"stepping", "microcode"}


def test_a_users_preset_that_counts_the_wrong_thing_fails(alder_lake):
    text = alder_lake["text"]
    assert re.search(r"^ok +PAPI_BR_CN +taken +36,864 +36,864 ", text, re.M)
    assert re.search(r"^FAILED +PAPI_BR_CN +jumps +4,096 +36,864 ", text, re.M)
    assert re.search(r"^FAILED +PAPI_TOT_INS +integer +73,728 +147,456 ", text, re.M)
    assert re.search(rf"Not checked [\w, ]*PAPI_{SECRET}", " ".join(text.split()))
    assert max(map(len, text.splitlines())) <= 80


def test_a_type_of_core_that_is_out_of_reach_is_named(alder_lake):
    text = " ".join(alder_lake["text"].split())
    assert "PMU cpu_core: this process may not run on a core of this type" in text
