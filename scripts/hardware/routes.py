"""`doctor` and `verify`, as root and as an ordinary user."""

from hardware.rig import Json, Rig, is_root


def verify(rig: Rig, who: str, user: str | None, route: Json) -> None:
    name = f"verify {route['name']} as {who}"
    if not route["ok"]:
        rig.record(name, None, route["detail"])
        return
    duration = f"{min(rig.seconds, 2)}s"
    rig.wait_until_idle()
    options = ["--counters", route["name"], "--duration", duration]
    code, result, message = rig.ask("verify", *options, user=user)
    trials = [trial for gpu in result.get("gpus", []) for trial in gpu["trials"]]
    figures = ", ".join(f"{t['load']} {t['reading_pct']} against {t['arithmetic_pct']:.1f}" for t in trials)
    rig.record(name, code == 0, figures or message, result)


def working_routes(rig: Rig) -> list[str]:
    _, result, _ = rig.ask("doctor")
    return [route["name"] for gpu in result.get("gpus", []) for route in gpu["routes"] if route["ok"]]


def check(rig: Rig) -> None:
    if not is_root():
        rig.record("doctor and verify as root", None, "run this script with sudo")
    accounts = [("root", None), ("nobody", "nobody")] if is_root() else [("an ordinary user", None)]
    for who, user in accounts:
        code, result, message = rig.ask("doctor", user=user)
        routes = [route for gpu in result.get("gpus", []) for route in gpu["routes"]]
        working = [route["name"] for route in routes if route["ok"]]
        summary = f"working routes: {', '.join(working) or 'none'}" if routes else message or "no GPU"
        rig.record(f"doctor as {who}", code == 0 and bool(routes), summary, result)
        for route in routes:
            # An exporter refreshes too seldom for this script's time. `gpusol verify` can check it.
            if route["name"] != "dcgm":
                verify(rig, who, user, route)
