"""What deploy/ has, under the tools that read it."""

import json
import os
import subprocess

import pytest
import yaml
from demand import advice, daily, deployment, first
from metric_stores import prometheus, query
from nvml_double import h100
from support import BUILD, ROOT, cannot_set_up, needs, run, wait_until

DEPLOY = ROOT / "deploy"
RULES = DEPLOY / "prometheus" / "rules.yaml"


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("settings", "rights"),
    [
        ([], ["SYS_PTRACE"]),
        (
            ["privileged=true", "dcgmNames=true", "historyFolder="],
            ["SYS_PTRACE", "SYS_ADMIN", "SETUID", "SETGID"],
        ),
    ],
)
def test_the_chart_asks_for_few_rights_and_only_for_options_that_exist(settings, rights):
    options = [DEPLOY / "helm" / "gpusol", *(f"--set={setting}" for setting in settings)]
    output("helm", "lint", "--strict", *options)
    objects = {
        entry["kind"]: entry for entry in yaml.safe_load_all(output("helm", "template", "agent", *options))
    }
    assert set(objects) == {"DaemonSet", "Service", "ServiceMonitor"}
    pod = objects["DaemonSet"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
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
    scaler = yaml.safe_load(
        "\n".join(advice(first(write(deployment(4, daily(5, 60)), "run.jsonl")))["autoscale"]["settings"])
    )
    load = scaler["spec"]["triggers"][0]["metadata"]["query"]
    with prometheus(tmp_path, settings=settings) as url:
        assert query(url, load) == []
        for text in [*queries, load.split("{")[0] + ")"]:
            wait_until(lambda text=text: query(url, text))


@pytest.mark.skipif(os.geteuid() != 0, reason=cannot_set_up("an epilog runs as root"))
def test_the_epilog_leaves_a_job_its_report_and_never_fails(agents, driver, tmp_path):
    job = {
        "ID": "7",
        "UID": "0",
        "GID": "0",
        "GPUS": "1",
        "START_TIME": "1767607200",
        "WORK_DIR": str(tmp_path),
    }
    env = os.environ | {f"SLURM_JOB_{name}": value for name, value in job.items()}
    env |= {"SLURMD_NODENAME": "n1", "PATH": f"{BUILD}:{env['PATH']}"}
    output(DEPLOY / "slurm-epilog", env=env)
    assert list(tmp_path.glob("gpusol-*")) == []
    driver.set(h100(0), h100(1, busy=99))
    agent = agents.start()
    wait_until(lambda: agent.ask("/api/v1/report")[0] == 200)
    output(DEPLOY / "slurm-epilog", env=env)
    assert "99% busy" in (tmp_path / "gpusol-7-n1.txt").read_text()


def test_the_recipe_and_the_chart_have_the_programs_version():
    recipe = yaml.safe_load((ROOT / "packaging/conda/recipe.yaml").read_text())
    chart = yaml.safe_load((ROOT / "deploy/helm/gpusol/Chart.yaml").read_text())
    assert {recipe["package"]["version"], chart["appVersion"]} == {run("--version").stdout.split()[1]}
