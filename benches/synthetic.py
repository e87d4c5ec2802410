"""Synthetic records and objects for the benchmarks."""

import copy
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

Json = dict[str, Any]
# This workload's records are from an earlier release, whose digests cannot be compared with today's.
UPGRADED = 1
NOW = datetime.now(UTC)
REVIEW: Json = json.loads(Path(__file__).with_name("review.json").read_text())


def stamp(time: datetime) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def record(workload: int, nth: int) -> Json:
    """A workload's nth change. One in ten is a timeout that crash-looped, and the rest are images that ran well."""
    image = f"registry.example/service-{workload}:"
    change = {"setting": "image", "container": "app", "from": f"{image}{nth}", "to": f"{image}{nth + 1}"}
    outcome = {"result": "Succeeded", "at": stamp(NOW)}
    if nth % 10 == 0:
        change = {"setting": "env.GATEWAY_TIMEOUT_MS", "container": "app", "from": "30000", "to": str(8000 - nth % 50)}
        outcome |= {"result": "Failed", "symptom": "CrashLoop", "detail": "Container app kept exiting, with status 1."}
    reading = "V2" if workload == UPGRADED else "V3"
    before, after = (
        {"settings": f"{workload:08x}{n:08x}", "template": f"{n:016x}", "reading": reading} for n in (nth, nth + 1)
    )
    spec = {
        "targetRef": {"kind": "Deployment", "name": f"service-{workload}"},
        "changedAt": stamp(NOW - timedelta(hours=(50 - nth) * 13 + workload % 13 if nth < 50 else 700 + nth)),
        "changes": [change],
        "summary": f"{change['setting']} {change['from'].split(':')[-1]} -> {change['to'].split(':')[-1]}",
        "outcome": outcome,
        "source": "Observed",
        "images": [f"{image}{nth + 1}"],
        "changedBy": "system:serviceaccount:argocd:argocd-application-controller",
        "assessment": {"verdict": "Unknown", "score": 25},
        "rollout": {"trigger": "Updated", "before": before, "after": after, "revision": nth + 1},
    }
    metadata = {"name": f"service-{workload}-{nth}", "namespace": "default"}
    return {"apiVersion": "precedent.dev/v1alpha1", "kind": "DeploymentExperience", "metadata": metadata, "spec": spec}


def records(workloads: range) -> list[Json]:
    return [record(workload, nth) for workload in workloads for nth in range(50)]


def config_map(name: str, data: dict[str, str]) -> Json:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "default"}, "data": data}


def deployment(name: str, tag: int = 1, reads: str | None = None, replicas: int = 0) -> Json:
    """No scheduler takes its pods."""
    pod = copy.deepcopy(REVIEW["request"]["oldObject"]["spec"]["template"]["spec"]) | {"schedulerName": "none"}
    pod["containers"][0] |= {"image": f"registry.example/{name}:{tag}"}
    pod["containers"][0] |= {"envFrom": [{"configMapRef": {"name": reads}}]} if reads else {}
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": "default"},
        "spec": spec,
    }


def of_workload(review: Json, workload: int) -> Json:
    renamed: Json = json.loads(json.dumps(review).replace("service-0", f"service-{workload}"))
    return renamed


def reviewed(workload: int) -> Json:
    """A Deployment that the reviews edit, with no pods."""
    request = of_workload(REVIEW, workload)["request"]
    return deployment(request["name"]) | {"spec": request["oldObject"]["spec"] | {"replicas": 0}}


def service(name: str) -> Json:
    """It is headless, so that the cluster does not run out of addresses."""
    spec = {"clusterIP": "None", "selector": {"app": name}, "ports": [{"port": 80, "targetPort": 8080}]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "namespace": "default"}, "spec": spec}


def node(number: int) -> Json:
    room = {"cpu": "8", "memory": "32Gi", "pods": "110"}
    metadata = {"name": f"node-{number}", "labels": {"topology.kubernetes.io/zone": f"zone-{number % 3}"}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"allocatable": room, "capacity": room}}


def reviews() -> dict[str, tuple[Json, str]]:
    """Each with the verdict that it must get."""

    def edited(image: str = "registry.example/service-0:50", timeout: str = "30000", variables: int = 0) -> Json:
        review = copy.deepcopy(REVIEW)
        request = review["request"]
        request["oldObject"]["spec"]["template"]["spec"]["containers"][0]["env"] += [
            {"name": f"FEATURE_{number}", "value": f"value-{number}"} for number in range(variables)
        ]
        request["object"] = copy.deepcopy(request["oldObject"])
        container = request["object"]["spec"]["template"]["spec"]["containers"][0]
        container["image"], container["env"][0]["value"] = image, timeout
        return review

    shared = copy.deepcopy(REVIEW)
    old, new = (config_map("shared", {"WORKERS": workers, "REGION": "north"}) for workers in ("4", "8"))
    shared["request"] |= {"kind": {"kind": "ConfigMap"}, "name": "shared", "oldObject": old, "object": new}
    new_image = edited(image="registry.example/service-0:new")
    return {
        "unknown": (new_image, "Unknown"),
        "upgraded": (of_workload(new_image, UPGRADED), "Unknown"),
        "unwatched": (of_workload(new_image, 2), "Unknown"),
        "hold": (edited(timeout="8000"), "Hold"),
        "warning": (edited(timeout="15000"), "Canary"),
        "large": (edited(image="registry.example/service-0:new", variables=200), "Unknown"),
        "20 consumers": (shared, "Unknown"),
    }
