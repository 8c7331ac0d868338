"""The packages for aarch64. Their program runs under QEMU on glibc 2.28, and must agree with x86-64's."""

import gzip
import lzma
import os
import platform
import re
import shlex
import subprocess

import agents as agent_module
import documents
import pytest
import support
import tmux
from agents import self_signed
from documents import EXAMPLE, printed
from known_jobs import known_job
from known_recordings import recording_of
from made_traces import loader_bound
from made_up import IDLE, held_by, recording
from nvml_double import Driver, a100, h100
from support import ROOT, cannot_set_up, mean, parse, report, run, sol, stand_in, status, stream

pytestmark = [
    pytest.mark.full,
    pytest.mark.arm,
    # The first test may have to build both programs.
    pytest.mark.timeout(3600),
    pytest.mark.skipif(platform.machine() != "x86_64", reason=cannot_set_up("this machine is not x86-64")),
]

PROCESSORS = ("x86_64", "aarch64")
TOOLS = ROOT / ".deps" / "arm-tools"
QEMU = TOOLS / "bin" / "qemu-execve-aarch64"
SYSROOT = TOOLS / "aarch64-conda-linux-gnu" / "sysroot"
GLIBC = re.compile(r"ld-linux.*|lib(c|m|dl|rt|pthread|resolv)\.so\.\d")
EXAMPLES = ROOT / "examples"
SAMPLES = ROOT / "tests" / "data" / "fuzz"


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    output(ROOT / "scripts" / "package", folder)
    return folder


@pytest.fixture(scope="module")
def unpacked(packages, tmp_path_factory):
    """The folder of each processor's tarball."""
    folder = tmp_path_factory.mktemp("unpacked")
    for tarball in packages.glob("*.tar.gz"):
        output("tar", "-xf", tarball, "-C", folder)
    return {processor: next(folder.glob(f"*-{processor}")) for processor in PROCESSORS}


@pytest.fixture(scope="module")
def with_qemu():
    """Words to put before a command, so that the kernel hands each Arm program that it starts to QEMU.

    gpusol starts both itself and x86-64's programs. The rule holds only in the command's own namespace.
    """
    rule = rf":arm:M:18:\xb7\x00::{QEMU}:P"  # An ELF file names its processor at byte 18.
    folder = "/proc/sys/fs/binfmt_misc"
    script = f'mount -t binfmt_misc none {folder} && printf %s "$0" >{folder}/register && exec "$@"'
    # The oldest 64-bit Arm, so that an instruction of a later one cannot get in unseen.
    settings = ["env", "QEMU_CPU=cortex-a57", f"QEMU_LD_PREFIX={SYSROOT}"]
    words = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, rule, *settings]
    if subprocess.run([*words, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip(cannot_set_up("a binfmt_misc of one's own needs Linux 6.7 and user namespaces"))
    return words


@pytest.fixture
def switch(unpacked, with_qemu, monkeypatch, tmp_path, plain_environment):
    """Has the helpers of the tests run one processor's program, with that processor's doubles."""
    program = tmp_path / "gpusol"
    doubles = {"x86_64": support.DOUBLES, "aarch64": ROOT / "build" / "arm" / "tests" / "doubles"}
    for module in (support, agent_module, tmux):
        monkeypatch.setattr(module, "GPUSOL", program)

    def switch_to(processor):
        stand_in(program, f'exec {shlex.join(with_qemu)} {unpacked[processor]}/bin/gpusol "$@"')
        for name, value in Driver(doubles[processor], tmp_path).env.items():
            monkeypatch.setenv(name, value)

    return switch_to


@pytest.fixture
def on_both(switch):
    """Calls a function with each program, and gives the result that they must share to the last digit."""

    def shared_result(function):
        switch("x86_64")
        expected = function()
        switch("aarch64")
        assert function() == expected
        return expected

    return shared_result


def without(entries, *keys):
    """For the members that follow from the clock."""
    return [{key: value for key, value in entry.items() if key not in keys} for entry in entries]


def binaries(folder):
    return [folder / "bin" / "gpusol", *(folder / "lib/gpusol").iterdir()]


def elf(path):
    return output(TOOLS / "bin" / "aarch64-conda-linux-gnu-readelf", "--wide", "-h", "-l", "-d", "-V", path)


@pytest.mark.parametrize(("processor", "machine"), [("x86_64", "X86-64"), ("aarch64", "AArch64")])
def test_every_binary_needs_only_glibc_2_28_and_the_libraries_beside_it(unpacked, processor, machine):
    files = {path.name: elf(path) for path in binaries(unpacked[processor])}
    assert {"gpusol", "libcurl.so.4", "libstdc++.so.6"} <= set(files)
    for name, text in files.items():
        assert re.search(r"Machine: .*", text)[0].endswith(machine), name
        versions = re.findall(r"Name: GLIBC_(\S+) ", text.partition("Version needs")[2])
        assert max([int(part) for part in version.split(".")] for version in versions) <= [2, 28], name
        needed = re.findall(r"Shared library: \[(.*)]", text)
        assert [other for other in needed if other not in files and not GLIBC.fullmatch(other)] == [], name
        folders = ":".join(re.findall(r"Library r\w*path: \[(.*)]", text)).split(":")
        assert [folder for folder in folders if folder and not folder.startswith("$ORIGIN")] == [], name


def test_every_binary_loads_with_the_64_kb_pages_of_a_gh200(unpacked):
    for path in binaries(unpacked["aarch64"]):
        alignments = re.findall(r"^ +LOAD .* (0x\w+)$", elf(path), re.MULTILINE)
        assert min(int(alignment, 16) for alignment in alignments) >= 64 * 1024, path.name


def test_both_tarballs_have_the_same_files_and_a_licence_for_each_library(packages, unpacked):
    def files(folder):
        paths = (str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
        return {
            path: (folder / path).read_bytes()
            for path in paths
            if not re.search("^(bin|lib)/|/licences/", path)
        }

    def licences(folder):
        return {path.name: list(path.iterdir()) for path in (folder / "share/doc/gpusol/licences").iterdir()}

    assert files(unpacked["aarch64"]) == files(unpacked["x86_64"])
    arm = licences(unpacked["aarch64"])
    # Debian has another name for ISA-L, and libtermkey is built on another reader of terminfo.
    on_arm = {"isa-l": "libisal", "ncurses": "unibilium"}
    assert set(arm) == {on_arm.get(name, name) for name in licences(unpacked["x86_64"])}
    assert {name for name, paths in arm.items() if len(paths) < 2} == {"libsqlite", "preact", "uplot"}
    assert "COPYING3" in {path.name for path in arm["libstdcxx"]}
    assert str(ROOT).encode() not in (unpacked["aarch64"] / "bin/gpusol").read_bytes()
    assert next(packages.glob("*aarch64.tar.gz")).stat().st_size < 15e6


def test_the_deb_and_the_rpm_are_for_arm_and_hold_the_tarballs_program(packages, unpacked, tmp_path):
    (deb,), (rpm,) = packages.glob("*_arm64.deb"), packages.glob("*.aarch64.rpm")
    assert output("dpkg-deb", "--field", deb, "Architecture") == "arm64\n"
    output("dpkg-deb", "--extract", deb, tmp_path / "deb")
    assert output("rpm", "--query", "--package", "--queryformat", "%{ARCH}", rpm) == "aarch64"
    (tmp_path / "rpm").mkdir()
    output("sh", "-c", f"rpm2archive - <{rpm} | tar -xz", cwd=tmp_path / "rpm")
    for root in (tmp_path / "deb", tmp_path / "rpm"):
        assert (root / "usr/bin/gpusol").read_bytes() == (unpacked["aarch64"] / "bin/gpusol").read_bytes()
        assert (root / "usr/lib/systemd/system/gpusol.service").exists()
    assert output("sha256sum", "--check", "SHA256SUMS", cwd=packages).count(": OK") == 6


@pytest.fixture
def install(packages, with_qemu, tmp_path):
    """Runs install.sh where `uname` gives these names."""

    def install_on(system, machine):
        uname = tmp_path / "bin" / "uname"
        stand_in(uname, f'[ "$1" = -s ] && echo {system} || echo {machine}')
        return subprocess.run(
            [*with_qemu, "sh", packages / "install.sh", packages, tmp_path / "prefix"],
            env=os.environ | {"PATH": f"{uname.parent}:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
            check=False,
        )

    return install_on


@pytest.mark.parametrize(
    ("machine", "processor"), [("x86_64", "x86_64"), ("aarch64", "aarch64"), ("arm64", "aarch64")]
)
def test_the_installer_picks_its_processors_tarball(install, unpacked, tmp_path, machine, processor):
    done = install("Linux", machine)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "prefix/bin/gpusol").read_bytes() == (unpacked[processor] / "bin/gpusol").read_bytes()


@pytest.mark.parametrize(("system", "machine"), [("Linux", "armv7l"), ("Darwin", "arm64")])
def test_the_installer_names_a_machine_that_has_no_package(install, tmp_path, system, machine):
    done = install(system, machine)
    assert (done.returncode, (tmp_path / "prefix").exists()) == (1, False)
    assert f"there is no package for {system} on {machine}" in done.stderr


def test_every_kind_of_document_about_files_is_the_same(on_both, write):
    kinds = {document["type"] for document in on_both(lambda: without(documents.of_files(write), "age_s"))}
    assert {"frame", "report", "profile", "plan", "usage", "ceiling", "size"} <= kinds


@pytest.mark.parametrize(
    "command",
    [
        "status simulated-node.jsonl.zst",
        "stream simulated-node.jsonl.zst --csv",
        "report simulated-node.jsonl.zst --timezone Europe/Paris",
        "report simulated-dcgmi-dmon.txt",
        "compare --same-work training-before.jsonl.zst training-after.jsonl.zst",
        "usage simulated-cluster.csv.zst --by namespace --price 2.50",
        "plan simulated-cluster.csv.zst --price 2.50",
        "ceiling --model model-8b --gpu GH200 --input-len 1000 --output-len 500 --concurrency 32",
        "size --model model-8b --input-len 2000 --output-len 300 --rate 40 --ttft 300ms --tpot 25ms",
    ],
)
def test_the_examples_give_the_same_text_and_json(on_both, monkeypatch, command):
    monkeypatch.chdir(EXAMPLES)
    assert on_both(lambda: run(*command.split()).stdout)
    assert on_both(lambda: without(printed(*command.removesuffix(" --csv").split()), "age_s"))


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.iterdir() if path.suffix != ".sql"))
def test_every_kind_of_input_is_read_the_same(on_both, name):
    result = on_both(lambda: report(SAMPLES / name))
    assert result["gpus"] or result["findings"]


@pytest.mark.parametrize("seed", range(12))
def test_simulated_jobs_get_the_same_findings(on_both, write, seed):
    path = write(recording_of(known_job(seed)), "job.jsonl")
    assert on_both(lambda: report(path))["gpus"]


def test_a_trace_gives_one_profile_in_every_container(on_both, write, tmp_path):
    job = loader_bound()
    text = job.text().encode()
    files = [write(gzip.compress(text), "trace.json.gz"), write(lzma.compress(text), "trace.json.xz")]
    for path in (*files, job.nsys_database(tmp_path / "trace.sqlite")):
        (profile,) = on_both(lambda path=path: printed("profile", path))
        assert profile["findings"][0]["id"] == "input-bound"


def test_bytes_above_127_in_a_name_are_shown_the_same(on_both, write):
    name = "Grâce 显卡 \x1b[31m".encode() + b"\x9b\xff"
    path = write(b"index, name, utilization.gpu [%]\n" + b"0, %s, 50\n" % name * 20)
    assert "Grâce 显卡" in on_both(lambda: run("report", path).stdout)
    assert on_both(lambda: report(path))["gpus"][0]["name"].startswith("Grâce 显卡")


def test_live_readings_are_the_same_through_nvml_and_cupti(on_both, driver):
    driver.set(h100(0, name="NVIDIA GH200 480GB"), a100(1), h100(2, name="NVIDIA GB200"))
    gpus = on_both(lambda: without(status()["gpus"], "interval_s", "power_w", "energy_total_j"))
    assert [(gpu["sol"]["source"], sol(gpu)) for gpu in gpus] == [
        ("gpm", 14),
        ("pm-sampling", 41),
        ("gpm", 14),
    ]
    assert on_both(lambda: [sol(frame["gpus"][0]) for frame in stream("--count", 3)]) == [14] * 3


def test_run_watches_a_job(on_both, driver, tmp_path):
    driver.set(h100())

    def watch():
        done = run(
            "run", "--report", tmp_path / "job.json", "--", "sh", "-c", "echo hi; sleep 3; exit 7", code=7
        )
        (gpu,) = parse((tmp_path / "job.json").read_text())["gpus"]
        return done.stdout, round(mean(gpu, "sol.compute_pct"), 6)

    assert on_both(watch) == ("hi\n", 14)


def test_the_agent_serves_the_same_over_tls(on_both, driver, agents, tmp_path):
    driver.set(h100())
    certificate, key = self_signed(tmp_path)

    def serve():
        plain = agents.start("--no-history")
        plain.until(lambda frame: sol(frame["gpus"][0]))
        answers = [plain.values("gpusol_gpu_busy_ratio"), plain.text("/"), plain.stop()]
        secure = agents.start(EXAMPLE, "--tls-cert", certificate, "--tls-key", key, awaits_frame=False)
        secure.says("all frames are read")
        seen = report(
            "--connect", f"https://{secure.address}", "--tls-ca", certificate, "--from", "2000-01-01"
        )
        return [*answers, secure.stop(), seen["gpus"], seen["findings"]]

    busy, page, *exit_codes, gpus, _ = on_both(serve)
    assert (busy, exit_codes, len(gpus)) == ([0.98], [0, 0], 8)
    assert "<html" in page


def test_each_processor_opens_the_others_recording_and_history(switch, on_both, agents, tmp_path):
    for processor in PROCESSORS:
        switch(processor)
        run("stream", EXAMPLE, "--output", tmp_path / f"{processor}.jsonl.zst")
        agent = agents.start(EXAMPLE, "--history", tmp_path / f"{processor}.db")
        agent.says("all frames are read")
        agent.stop()
    for suffix in ("jsonl.zst", "db"):
        first, second = (
            on_both(lambda name=f"{processor}.{suffix}": report(tmp_path / name)["gpus"])
            for processor in PROCESSORS
        )
        assert (len(first), first) == (8, second)


def test_the_live_screen_is_the_same_and_takes_keys(on_both, write, tmp_path):
    log = write(recording(600, lambda second: IDLE if second >= 300 else {}, {}, more=held_by()), "run.jsonl")

    def screens():
        terminal = tmux.Tmux(tmp_path, 120, 40)
        try:
            terminal.start("top", log, "--speed", "0.01")
            terminal.shows("10:00:01")
            terminal.keys("End")
            terminal.shows("10:10:00")
            terminal.keys("Left")
            terminal.shows("(?s)10:09:59.*process/7 holds GPU 0")
            screen = terminal.screen("-e")
            terminal.keys("q")
            terminal.shows("exit=0")
            return screen
        finally:
            terminal.close()

    assert on_both(screens)
