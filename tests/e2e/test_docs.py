"""The manual: its commands run, its links lead somewhere, and what is generated is current."""

import gzip
import os
import re
import shutil
import subprocess
import time
from contextlib import ExitStack

import pytest
from agents import self_signed
from logs import CLEAN
from machines import scrape
from made_traces import loader_bound
from metric_stores import victoria_metrics
from models import cached, config
from nvml_double import gpm, h100, idle_h100
from support import BUILD, GPUSOL, ROOT, TIMEOUT_S, run, stand_in, wait_until
from tmux import Tmux

PAGES = [
    ROOT / "CONTRIBUTING.md",
    *(ROOT / folder / "README.md" for folder in (".", "deploy", "examples", "python")),
    *sorted((ROOT / "docs").rglob("*.md")),
]
EXAMPLE = ROOT / "examples" / "simulated-node.jsonl.zst"
ENDLESS = re.compile(r"gpusol (serve|stream)")
ON_SCREEN = re.compile(r"gpusol($| top)")


def commands_of(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)).replace("\\\n", "")
    lines = (re.sub(r"\s+# .*", "", line) for line in blocks.splitlines())
    return [line for line in lines if re.search(r"(^|[|'(] ?)gpusol( |$)", line)]


def four_days_of_a_fleet():
    times = range(int(time.time()) - 4 * 86_400, int(time.time()), 150)
    labels = {"__name__": "DCGM_FI_DEV_GPU_UTIL", "Hostname": "n", "cluster": "a"}
    return [(labels | {"UUID": f"GPU-{gpu}", "gpu": str(gpu)}, times, [20] * len(times)) for gpu in range(8)]


@pytest.fixture
def desk(tmp_path, write, monkeypatch):
    """A folder with the files and programs that the manual speaks of."""
    folder = write(CLEAN, "desk/gpu.csv").parent
    write(gzip.compress(CLEAN.encode()), "desk/gpu.csv.gz")
    write("ts,card,tensor,used\n1767607200,0,0.4,900\n1767607201,0,0.5,900\n", "desk/own.csv")
    write("s3cret", "desk/token")
    self_signed(folder)
    write("import time; time.sleep(0.5)", "desk/train.py")
    config(write, "desk/config.json")
    (folder / "examples").symlink_to(ROOT / "examples")
    for name in ("before.jsonl.zst", "after.jsonl.zst"):
        shutil.copy(EXAMPLE, folder / name)
    run("stream", EXAMPLE, "--output", folder / "run.jsonl")
    for name in ("before.json.gz", "after.json.gz", "traces/rank0.json.gz"):
        write(gzip.compress(loader_bound().text().encode()), f"desk/{name}")
    programs = dict.fromkeys(("train", "benchmark", "ncu", "torchrun"), "sleep 1")
    programs |= {"srun": 'shift 2; exec "$@"', "nvidia-smi": f"cat {ROOT}/tests/data/fuzz/smi-dmon.txt"}
    for name, text in programs.items():
        stand_in(folder / name, text)
    monkeypatch.setenv("PATH", f"{folder}:{BUILD}", prepend=":")
    monkeypatch.setenv("HF_HOME", str(cached(write, "meta-llama/Llama-3.1-8B")))
    monkeypatch.chdir(folder)
    return folder


def watch_on_screen(line, folder):
    terminal = Tmux(folder, 120, 40)
    try:
        terminal.keys(f'{line}; echo "exit=$?"', "Enter")
        terminal.shows(r"\d%")
        terminal.keys("q")
        terminal.shows("exit=0")
    finally:
        terminal.close()


def interrupt_once_at_work(line, folder):
    """Beside the test's own agent, with a port and a socket of its own."""
    own = {"GPUSOL_LISTEN": "0", "GPUSOL_NO_HISTORY": "1", "GPUSOL_SOCKET": str(folder / "s")}
    with subprocess.Popen(
        ["bash", "-c", f"exec {line}"], env=os.environ | own, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        if output := re.search(r"--output (\S+)", line):
            wait_until(lambda: (folder / output[1]).exists() or process.poll() is not None)
        else:
            (process.stderr if "serve" in line else process.stdout).readline()
        process.terminate()
        assert process.wait(TIMEOUT_S) == 0, process.stderr.read()


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.name)
def test_every_command_of_a_page_runs(page, desk, agents, driver, exporter, spawn, tmp_path):
    lines = commands_of(page)
    text = "\n".join(lines)
    gpus = [idle_h100()] if "verify" in text else [h100(index, gpm=gpm(tensor=60)) for index in range(8)]
    driver.set(*gpus)
    exporter.body = scrape(PIPE_TENSOR_ACTIVE=0.4)
    stand_ins = {
        "localhost:9400": exporter.url,
        "0.0.0.0:8079": "127.0.0.1:0",
        "--duration 30s": "--duration 1s",
        "--pid 4411": f"--pid {spawn().pid}",
    }
    stand_ins["gpusol verify"] = f"gpusol verify --duration 500ms --tolerance 50 --cublas {driver.toolkit}"
    if re.search(r"pause|--connect|--from|plan|usage", text):
        agent = agents.start()
        wait_until(lambda: agent.ask("/api/v1/report")[0] == 200)
        stand_ins |= dict.fromkeys(("node1", "node2"), agent.address)
    with ExitStack() as stack:
        if "--prometheus" in text:
            if not shutil.which("victoria-metrics"):
                pytest.skip("victoria-metrics is not installed")
            stand_ins["http://prometheus:9090"] = stack.enter_context(
                victoria_metrics(tmp_path, four_days_of_a_fleet())
            )
        for shown in lines:
            line = re.sub("|".join(map(re.escape, stand_ins)), lambda found: stand_ins[found[0]], shown)
            if ON_SCREEN.match(line):
                watch_on_screen(line, desk)
            elif ENDLESS.match(line):
                interrupt_once_at_work(line, desk)
            else:
                done = subprocess.run(
                    ["bash", "-o", "pipefail", "-c", line], capture_output=True, text=True, check=False
                )
                assert done.returncode == 0, f"{shown}\n{done.stderr}"


def outputs_shown(page):
    blocks = re.findall(r"```console\n\$ gpusol (.*?[^\\])\n(.*?)```", page.read_text(), re.DOTALL)
    return [(command.replace("\\\n", ""), shown) for command, shown in blocks if "examples/" in command]


@pytest.mark.parametrize("page", [page for page in PAGES if outputs_shown(page)], ids=lambda page: page.name)
def test_what_a_page_shows_for_an_example_is_what_the_program_prints(page):
    for command, shown in outputs_shown(page):
        shell = ["bash", "-o", "pipefail", "-c", f'"$0" {command}', GPUSOL]
        printed = subprocess.check_output(shell, cwd=ROOT, text=True)
        for part in shown.split("…\n"):
            assert part in printed


def test_every_link_leads_to_a_file_and_its_heading():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / name if name else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, name, anchor))
    assert broken == []


def test_the_reference_is_that_of_the_catalogue():
    assert (ROOT / "docs" / "reference.md").read_text() == run("generate", "reference").stdout


def test_the_man_page_is_set_without_a_warning():
    done = subprocess.run(
        ["groff", "-man", "-ww", "-Tutf8", "-P-cbou"],
        input=run("generate", "man").stdout,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stderr == ""
    assert "--expect-gpus N" in done.stdout
    assert "gpusol report gpu.csv" in done.stdout


@pytest.mark.parametrize(
    ("shell", "loads"),
    [
        ("bash --norc", "source <(gpusol generate bash)"),
        ("zsh -f", "autoload compinit; compinit -uD; source <(gpusol generate zsh)"),
        ("fish --no-config --private", "gpusol generate fish | source"),
    ],
)
def test_tab_completes_commands_and_options(desk, shell, loads):
    terminal = Tmux(desk, 200)
    try:
        terminal.keys(f"HOME={desk} exec {shell}", "Enter")
        terminal.keys(f"{loads}; echo load''ed", "Enter")
        terminal.shows("loaded")
        terminal.keys("gpusol heal", "Tab")
        terminal.shows("gpusol health")
        terminal.keys("--expe", "Tab")
        terminal.shows("gpusol health --expect-gpus")
    finally:
        terminal.close()
