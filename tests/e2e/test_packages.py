"""What scripts/package builds from the `package` preset, installed and run outside the checkout."""

import functools
import os
import platform
import re
import shutil
import subprocess
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import agents as agent_module
import pytest
import support
from agents import self_signed
from nvml_double import h100
from support import (
    ROOT,
    SANITIZED,
    cannot_set_up,
    needs,
    needs_namespaces,
    parse,
    report,
    run,
    sol,
    status,
    wait_until,
)

pytestmark = [
    pytest.mark.full,
    pytest.mark.alone,
    # The first test may have to build the `package` preset.
    pytest.mark.timeout(3600),
    pytest.mark.skipif(SANITIZED, reason=cannot_set_up("only a release is packaged")),
]


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    output(ROOT / "scripts" / "package", folder, platform.machine())
    return folder


@pytest.fixture
def unpacked(packages, tmp_path):
    output("tar", "-xf", next(packages.glob("*.tar.gz")), "-C", tmp_path)
    return next(tmp_path.glob("gpusol-*"))


@pytest.fixture
def use(monkeypatch, tmp_path, driver, agents):
    """Runs status, report and serve of the copy in a prefix."""

    def use_copy(prefix, program=None):
        for module in (support, agent_module):
            monkeypatch.setattr(module, "GPUSOL", program or prefix / "bin" / "gpusol")
        monkeypatch.chdir(tmp_path)
        libraries = re.findall(
            r"=> (\S+)", output("ldd", prefix / "bin" / "gpusol", prefix / "lib/gpusol/libcurl.so.4")
        )
        assert [
            path
            for path in libraries
            if not path.startswith(str(prefix)) and not re.search(r"/lib(c|m|dl|rt|pthread|resolv)\.so", path)
        ] == []
        driver.set(h100())
        assert sol(status()["gpus"][0]) == 14
        assert len(report(prefix / "share/gpusol/examples/simulated-node.jsonl.zst")["gpus"]) == 8
        agent = agents.start()
        assert agent.values("gpusol_gpu_busy_ratio") == [0.98]
        assert "<html" in agent.text("/")
        loaded = run("status", "--connect", agent.address, env={"LD_DEBUG": "libs"}).stderr
        (curl,) = re.findall(r"calling init: (.*/libcurl\.so.*)", loaded)
        assert curl.startswith(str(prefix))

    return use_copy


def test_the_tarball_is_small_and_has_a_licence_for_all_that_it_links(packages, unpacked):
    (tarball,) = packages.glob("*.tar.gz")
    assert tarball.stat().st_size < 15e6
    with tarfile.open(tarball) as members:
        assert [
            entry.name
            for entry in members
            if entry.isfile()
            and str(ROOT).encode() in members.extractfile(entry).read()
            and "/lib/" not in entry.name
        ] == []
    licences = {
        folder.name: len(list(folder.iterdir()))
        for folder in (unpacked / "share/doc/gpusol/licences").iterdir()
    }
    assert {"openssl", "ftxui", "libstdcxx", "libcurl", "krb5", "libboost-headers", "uplot"} <= set(licences)
    # SQLite is in the public domain, and the folders of Preact and uPlot have only their licences.
    assert {name for name, files in licences.items() if files < 2} == {"libsqlite", "preact", "uplot"}


@needs_namespaces()
def test_the_tarball_trusts_the_systems_authorities_and_looks_for_none_where_it_was_built(
    unpacked, agents, driver, tmp_path
):
    certificate, key = self_signed(tmp_path)
    driver.set(h100())
    agent = agents.start("--tls-cert", certificate, "--tls-key", key, awaits_frame=False)
    wait_until(lambda: "history" in run("status", "--json").stdout)
    system = "/etc/ssl/certs"
    script = f'mount -t tmpfs none {system} && cp {certificate} {system}/ca-certificates.crt && exec "$@"'
    trace = ["strace", "-f", "-e", "trace=%file", "-o", tmp_path / "calls"]
    command = [*trace, unpacked / "bin" / "gpusol", "status", f"https://{agent.address}"]
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SSL_", "LD_", "GPUSOL_CUPTI"))
    }
    assert "H100" in output("unshare", "--mount", "sh", "-c", script, "sh", *command, env=env)
    assert [line for line in (tmp_path / "calls").read_text().splitlines() if "/.deps/build" in line] == []


@needs_namespaces()
def test_the_tarball_runs_on_glibc_2_28_and_nothing_else(unpacked):
    (sysroot,) = (ROOT / ".deps" / "build").glob("*-conda-linux-gnu/sysroot/lib64")
    assert (sysroot / "libc.so.6").resolve().name == "libc-2.28.so"
    for folder in ("lib64", "proc", "dev"):
        (unpacked / folder).mkdir()
    for pattern in (
        "ld-linux*",
        *(f"lib{name}.so.?" for name in ("c", "m", "dl", "rt", "pthread", "resolv")),
    ):
        for library in sysroot.glob(pattern):
            shutil.copy(library, unpacked / "lib64")
    enter = 'mount --rbind /proc proc && mount --rbind /dev dev && exec chroot . /bin/gpusol "$@"'
    inside = ["env", "--unset=GPUSOL_CUPTI", "unshare", "--mount", "sh", "-c", enter, "sh"]
    frame = parse(output(*inside, "status", "--json", cwd=unpacked))
    assert frame["host"]["cpu"]["total_cores"] > 0
    assert "crashed" not in frame["sources"][0]["detail"]
    assert "CET" in output(
        *inside,
        "report",
        "--timezone",
        "Europe/Paris",
        "/share/gpusol/examples/simulated-node.jsonl.zst",
        cwd=unpacked,
    )
    serve = [
        *inside,
        "serve",
        "--listen",
        "0",
        "--history",
        "/h.db",
        "--socket",
        "/s",
        "/share/gpusol/examples/simulated-node.jsonl.zst",
    ]
    with subprocess.Popen(serve, cwd=unpacked, stderr=subprocess.PIPE, text=True) as agent:
        said = ""
        while "all frames are read" not in said or "listening on" not in said:
            said += next(agent.stderr)
        address = re.search(r"127\.0\.0\.1:\d+", said)[0]
        asked = subprocess.run(
            [*inside, "report", "--connect", address, "--from", "2000-01-01", "--json"],
            cwd=unpacked,
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
        agent.terminate()
    assert len(parse(asked.stdout)["gpus"]) == 8
    assert len(report(unpacked / "h.db")["gpus"]) == 8


@needs("curl")
def test_one_line_installs_it_and_a_damaged_download_replaces_nothing(packages, tmp_path, use):
    site, home = shutil.copytree(packages, tmp_path / "site"), tmp_path / "a home"
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=site)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {"PATH": os.environ["PATH"], "HOME": str(home), "URL": f"http://127.0.0.1:{server.server_port}"}
        line = re.search(r"^curl .*install\.sh.*", (ROOT / "docs" / "install.md").read_text(), re.MULTILINE)[
            0
        ]
        for _ in range(2):
            assert "Add " in output("sh", "-c", line, env=env)
        next(site.glob("*.tar.gz")).write_text("half")
        assert (
            "checksum"
            in subprocess.run(["sh", "-c", line], env=env, capture_output=True, text=True, check=False).stderr
        )
        server.shutdown()
    assert [path.name for path in (home / ".local/opt").iterdir()] == ["gpusol"]
    use(home.rename(tmp_path / "home") / ".local/opt/gpusol")


@needs("dpkg")
@pytest.mark.skipif(os.geteuid() != 0, reason=cannot_set_up("dpkg installs only as root"))
def test_the_deb_installs_with_its_unit(packages, tmp_path, use):
    root = tmp_path / "root"
    (root / "var/lib/dpkg/updates").mkdir(parents=True)
    (root / "var/lib/dpkg/status").touch()
    output(
        "dpkg", f"--root={root}", f"--log={root}/log", "--force-depends", "--install", *packages.glob("*.deb")
    )
    assert "ExecStart=gpusol serve" in (root / "usr/lib/systemd/system/gpusol.service").read_text()
    use(root / "usr")


@needs("rpm")
@pytest.mark.skipif(os.geteuid() != 0, reason=cannot_set_up("rpm installs only as root"))
def test_the_rpm_installs_with_its_unit_and_offers_no_library(packages, tmp_path, use):
    (package,) = packages.glob("*.rpm")
    output(
        "rpm",
        "--root",
        tmp_path / "root",
        "--dbpath",
        "/rpm",
        "--nodeps",
        "--noplugins",
        "--install",
        package,
    )
    assert ".so" not in output("rpm", "--query", "--package", "--provides", "--requires", package)
    assert (tmp_path / "root/usr/lib/systemd/system/gpusol.service").exists()
    use(tmp_path / "root/usr")
