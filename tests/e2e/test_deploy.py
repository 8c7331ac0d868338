"""What deploy/ has, under the tools that read it."""

import base64
import json
import os
import re
import socket
import ssl
import subprocess

import pytest
import yaml
from demand import daily, deployment, plan
from machines import procfs
from metric_stores import prometheus, query
from nvml_double import h100
from support import BUILD, ROOT, cannot_set_up, needs, run, wait_until

DEPLOY = ROOT / "deploy"
RULES = DEPLOY / "prometheus" / "rules.yaml"


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def chart(*settings):
    options = [DEPLOY / "helm" / "gpusol", *(f"--set={setting}" for setting in settings)]
    output("helm", "lint", "--strict", *options)
    return {
        entry["kind"]: entry for entry in yaml.safe_load_all(output("helm", "template", "agent", *options))
    }


def test_by_default_the_chart_sends_its_token_over_tls_with_a_certificate_that_works(agents, write):
    objects = chart()
    [endpoint] = objects["ServiceMonitor"]["spec"]["endpoints"]
    assert (endpoint["scheme"], endpoint["tlsConfig"]["ca"]["secret"]["name"]) == (
        "https",
        objects["Secret"]["metadata"]["name"],
    )
    files = {name: write(base64.b64decode(text), name) for name, text in objects["Secret"]["data"].items()}
    agent = agents.start("--tls-cert", files["tls.crt"], "--tls-key", files["tls.key"], awaits_frame=False)
    trust = ssl.create_default_context(cafile=files[endpoint["tlsConfig"]["ca"]["secret"]["key"]])
    with socket.create_connection(("127.0.0.1", agent.port)) as plain:
        trust.wrap_socket(plain, server_hostname=endpoint["tlsConfig"]["serverName"]).close()


def test_the_chart_takes_an_own_certificate_context_variables_and_volumes():
    objects = chart(
        "tls.secret=mine",
        "securityContext.runAsGroup=5",
        "extraEnv[0].name=A",
        "extraEnv[0].value=b",
        "extraVolumes[0].name=cupti",
        "extraVolumeMounts[0].name=cupti",
        "counters=pm-sampling",
    )
    pod = objects["DaemonSet"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert "Secret" not in objects
    assert {"name": "tls", "secret": {"secretName": "mine"}} in pod["volumes"]
    assert (container["securityContext"]["runAsGroup"], container["env"]) == (
        5,
        [{"name": "A", "value": "b"}],
    )
    assert (pod["volumes"][-1], container["volumeMounts"][-1]) == ({"name": "cupti"},) * 2
    assert "--counters=pm-sampling" in container["args"]
    assert "paused-for-driver-upgrade" in json.dumps(pod["affinity"])


@pytest.mark.parametrize(
    ("settings", "rights"),
    [
        ([], ["SYS_PTRACE", "DAC_READ_SEARCH"]),
        (
            ["privileged=true", "dcgmNames=true", "historyFolder=", "tokenInClear=true"],
            ["SYS_PTRACE", "DAC_READ_SEARCH", "SYS_ADMIN", "SETUID", "SETGID"],
        ),
    ],
)
def test_the_chart_asks_for_few_rights_and_only_for_options_that_exist(settings, rights):
    objects = chart(*settings)
    pod = objects["DaemonSet"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert ("--token-in-clear" in container["args"]) == ("tokenInClear=true" in settings)
    assert container["securityContext"]["capabilities"] == {"drop": ["ALL"], "add": rights}
    assert {mount["name"] for mount in container["volumeMounts"]} == {
        volume["name"] for volume in pod["volumes"]
    }
    known = run(container["args"][0], "--help").stdout.split()
    assert [word for word in container["args"][1:] if word.split("=")[0] not in known] == []


@needs("promtool")
def test_the_rules_pass_their_tests():
    assert "SUCCESS" in output("promtool", "test", "rules", ROOT / "tests" / "data" / "rules-test.yaml")


def test_every_query_of_the_dashboard_and_the_autoscaler_runs_on_a_real_agents_metrics(
    agents, driver, spawn, tmp_path, write
):
    driver.set(h100(processes=[{"pid": spawn().pid}]))
    targets = [
        agents.replay(ROOT / "examples" / "simulated-node.jsonl.zst").address,
        agents.start("--no-history").address,
    ]
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "gpusol", "static_configs": [{"targets": targets}]}],
    }
    panels = json.loads((DEPLOY / "grafana" / "dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$node", ".+") for panel in panels for target in panel["targets"]]
    result = plan(write(deployment(8, daily(5, 60)), "run.jsonl"))
    [autoscale] = [action for action in result["actions"] if action["id"] == "autoscale"]
    scaler = yaml.safe_load("\n".join(autoscale["steps"][-1]["settings"]))
    load = scaler["spec"]["triggers"][0]["metadata"]["query"]
    with prometheus(tmp_path, settings=settings) as url:
        assert query(url, load) == []
        for text in [*queries, re.sub(r'\{\w+=.*?"}', "", load)]:
            wait_until(lambda text=text: query(url, text))


@pytest.mark.skipif(os.geteuid() != 0, reason=cannot_set_up("an epilog runs as root"))
def test_the_epilog_leaves_a_job_the_report_of_its_own_gpu_and_never_fails(agents, driver, tmp_path, write):
    job = {
        "ID": "7",
        "UID": "0",
        "GID": "0",
        "GPUS": "0",  # Slurm numbers them by their device files, and NVML by their PCI addresses.
        "START_TIME": "1767607200",
        "WORK_DIR": str(tmp_path),
    }
    env = os.environ | {f"SLURM_JOB_{name}": value for name, value in job.items()}
    env |= {"SLURMD_NODENAME": "n1", "PATH": f"{BUILD}:{env['PATH']}"}
    output(DEPLOY / "slurm-epilog", env=env)
    assert list(tmp_path.glob("gpusol-*")) == []
    driver.set(h100(0), h100(1, busy=99, processes=[{"pid": 100}]))
    cgroup = {"100/cgroup": "0::/system.slice/slurmstepd.scope/job_7/step_0\n"}
    agent = agents.start(*procfs(write, programs=["python"], files=cgroup))
    wait_until(lambda: agent.ask("/api/v1/report")[0] == 200)
    output(DEPLOY / "slurm-epilog", env=env)
    assert "99% busy" in (tmp_path / "gpusol-7-n1.txt").read_text()


def test_the_image_listens_beyond_its_own_loopback_and_so_asks_for_a_token():
    variables = dict(re.findall(r"(GPUSOL_\w+)=(\S+)", (DEPLOY / "Containerfile").read_text()))
    assert "--listen 0.0.0.0:8079 lets other machines" in run("serve", env=variables, code=2).stderr


def test_the_recipe_and_the_chart_have_the_programs_version():
    recipe = yaml.safe_load((ROOT / "packaging/conda/recipe.yaml").read_text())
    chart = yaml.safe_load((ROOT / "deploy/helm/gpusol/Chart.yaml").read_text())
    assert {recipe["package"]["version"], chart["appVersion"]} == {run("--version").stdout.split()[1]}
