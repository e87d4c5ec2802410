"""whole.py PRECEDENT FLOOR: the whole operator, with 2,000 workloads and then 500 rollouts at once."""

import json
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime

import kubelet
import synthetic
from rig import CONFIG_MAPS, DEPLOYMENTS, WORK, Server, create, install, nothing, operator, send, shell, timed

NAMES = [f"fleet-{number}" for number in range(2000)]
ROLLED = NAMES[:500]
# A quarter are of the other kinds.
DEPLOYED, STATEFUL, DAEMONS, SCHEDULED = NAMES[:1500], NAMES[1500:1750], NAMES[1750:1850], NAMES[1850:]
APPS, BATCH = "/apis/apps/v1/namespaces/default", "/apis/batch/v1/namespaces/default"


def start_pods(count: int) -> None:
    """Reports new pods as ready, in place of the kubelets that two cores cannot hold."""
    while count > 0:
        names = shell("kubectl get pods --field-selector status.phase=Pending -o name").split()
        now = synthetic.stamp(datetime.now(UTC))
        container = {"name": "app", "image": "app", "imageID": "app", "ready": True, "restartCount": 0}
        status = {
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": now}],
            "containerStatuses": [container | {"state": {"running": {"startedAt": now}}}],
        }
        send("PATCH", [(f"/api/v1/namespaces/default/pods/{name[4:]}/status", {"status": status}) for name in names])
        count -= len(names)
        time.sleep(2)


def workload(name: str, tag: int) -> synthetic.Json:
    """Each calls another, so that they form a tree with four callers to a workload."""
    deployment = synthetic.deployment(name, tag, name, replicas=1)
    address = {"name": "UPSTREAM_URL", "value": f"http://{NAMES[NAMES.index(name) // 4]}"}
    deployment["spec"]["template"]["spec"]["containers"][0]["env"].append(address)
    if name in ROLLED:
        deployment["spec"]["template"]["spec"] |= {"nodeName": kubelet.NODE, "terminationGracePeriodSeconds": 0}
    return deployment


def create_workloads() -> None:
    """The DaemonSets have no node and the CronJobs no Job, so each of those stays Pending."""
    workloads = {name: workload(name, 1) for name in NAMES}
    create("/api/v1/namespaces/default/services", [synthetic.service(name) for name in NAMES])
    create(DEPLOYMENTS, [workloads[name] for name in DEPLOYED])
    create(f"{APPS}/statefulsets", [workloads[name] | {"kind": "StatefulSet"} for name in STATEFUL])
    for name in DAEMONS:
        workloads[name]["spec"]["template"]["spec"]["nodeSelector"] = {"pool": "none"}
    create(f"{APPS}/daemonsets", [workloads[name] | {"kind": "DaemonSet"} for name in DAEMONS])
    for name in SCHEDULED:
        template = workloads[name]["spec"]["template"]
        template["spec"]["restartPolicy"] = "Never"
        spec = {"schedule": "@yearly", "jobTemplate": {"spec": {"template": template}}}
        workloads[name] |= {"apiVersion": "batch/v1", "kind": "CronJob", "spec": spec}
    create(f"{BATCH}/cronjobs", [workloads[name] for name in SCHEDULED])
    start_pods(len(DEPLOYED + STATEFUL))


def run_jobs(count: int) -> None:
    """Jobs that no CronJob owns, each with a pod that stays."""
    template = synthetic.deployment("once")["spec"]["template"]
    template["spec"]["restartPolicy"] = "Never"
    job = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"generateName": "once-"},
        "spec": {"template": template},
    }
    create(f"{BATCH}/jobs", [job] * count)
    time.sleep(30)


def await_successes(count: int) -> None:
    counter = 'precedent_outcomes_total{result="Succeeded"'
    shell(f"until curl -s 127.0.0.1:9080/metrics | grep -F '{counter}' | grep -q ' {count}$'; do sleep 1; done")


def await_summaries() -> None:
    while len(shell("kubectl get dexp -o jsonpath='{.items[*].spec.log.finding}'").split()) < len(ROLLED):
        time.sleep(20)


def writes() -> Counter[str]:
    """By resource, as the API server counts them."""
    counted: Counter[str] = Counter()
    pattern = r'^apiserver_request_total\{.*resource="(\w+)".*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".* (\d+)$'
    for resource, count in re.findall(pattern, shell("kubectl get --raw /metrics"), re.MULTILINE):
        counted[resource] += int(count)
    return counted


def p99_during(work: Callable[[], object], servers: list[Server]) -> list[float]:
    """Each server's, in milliseconds, at 100 reviews a second."""
    (WORK / "review.json").write_text(json.dumps(synthetic.reviews()["unknown"][0]))
    load = [
        "hey",
        "-z",
        "1h",
        "-c",
        "4",
        "-q",
        "25",
        "-m",
        "POST",
        "-T",
        "application/json",
        "-host",
        "localhost",
        "-D",
        "review.json",
    ]
    clients = [subprocess.Popen([*load, it.url], cwd=WORK, stdout=subprocess.PIPE, text=True) for it in servers]
    work()
    for client in clients:
        client.send_signal(signal.SIGINT)
    reports = [client.communicate()[0] for client in clients]
    assert not any("Error distribution" in report for report in reports), reports
    return [float(report.split("99% in ")[1].split()[0]) * 1e3 for report in reports]


def roll_out() -> None:
    kubelet.old_pods.update(shell("kubectl get pods -o jsonpath='{.items[*].metadata.name}'").split())
    template = {name: workload(name, 2)["spec"]["template"] for name in ROLLED}
    send("PATCH", [(f"{DEPLOYMENTS}/{name}", {"spec": {"template": template[name]}}) for name in ROLLED])
    start_pods(len(ROLLED))
    await_successes(len(DEPLOYED + STATEFUL + ROLLED))


def main(binary: str, floor_binary: str) -> None:
    install(synthetic.records(range(200)))
    create(CONFIG_MAPS, [synthetic.config_map(name, {f"KEY_{key}": "value" for key in range(10)}) for name in NAMES])
    create(CONFIG_MAPS, [synthetic.config_map(f"unused-{number}", {"a": "a" * 500_000}) for number in range(100)])
    kubelet.start()
    create_workloads()
    gate, floor = operator(binary), nothing(floor_binary)
    seconds = timed(lambda: await_successes(len(DEPLOYED + STATEFUL)))
    print(f"2,000 workloads recorded in {seconds:.0f} s and {gate.cpu_seconds():.1f} s of CPU; {gate.mebibytes()} MiB")

    # The first records of the workloads that stay Pending may still be on their way.
    time.sleep(10)
    before, cpu = writes(), gate.cpu_seconds()
    time.sleep(30)
    print(
        f"At rest for 30 s: {gate.cpu_seconds() - cpu:.2f} s of CPU; the whole cluster wrote {dict(writes() - before)}"
    )

    quiet, before = p99_during(lambda: time.sleep(20), [gate, floor]), writes()
    busy = p99_during(roll_out, [gate, floor])
    await_summaries()
    made = (writes() - before)["deploymentexperiences"]
    print(f"500 rollouts at once: all recorded as Succeeded, with {made / len(ROLLED):.1f} writes each")
    for name, then, now in zip(("the gate's", "nothing's"), quiet, busy):
        print(f"  {name} p99 went from {then:.1f} ms to {now:.1f} ms")
    findings = Counter(shell("kubectl get dexp -o jsonpath='{.items[*].spec.log.finding}'").split())
    print(f"  {len(kubelet.reads)} logs read, at most {kubelet.most_reads_a_second()} a second: {dict(findings)}")
    print(f"  peak {gate.mebibytes('VmHWM')} MiB")

    before, memory = writes(), gate.mebibytes()
    run_jobs(2000)
    made = (writes() - before)["deploymentexperiences"]
    print(f"2,000 Jobs: {made} writes of records, and from {memory} MiB to {gate.mebibytes()} MiB")

    print(f"Peak so far {gate.mebibytes('VmHWM')} MiB")
    # With the operator stopped meanwhile, its watches are too old to resume.
    gate.process.send_signal(signal.SIGSTOP)
    send("PATCH", [(f"{CONFIG_MAPS}/unused-0", {"data": {"b": "b"}})])
    shell(
        "kill -KILL $(cat kube-apiserver.pid); sleep 5; until kubectl get --raw /readyz &>/dev/null; do sleep 1; done"
    )
    gate.process.send_signal(signal.SIGCONT)
    lists = 'apiserver_request_total.*resource="deploymentexperiences".*verb="LIST"'
    shell(f"until kubectl get --raw /metrics | grep -q '{lists}'; do sleep 2; done; sleep 60")
    print(f"After a restart of the API server, and a relist: peak {gate.mebibytes('VmHWM')} MiB")


if __name__ == "__main__":
    main(*sys.argv[1:])
