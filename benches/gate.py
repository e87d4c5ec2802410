"""gate.py PRECEDENT FLOOR: the gate, OPA and a webhook that does nothing, side by side in the throwaway cluster."""

import base64
import http.client
import json
import os
import re
import ssl
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import synthetic
from synthetic import Json

HERE, WORK = Path(__file__).parent, Path(os.environ["CLUSTER_DIR"])
RECORDS = "/apis/precedent.dev/v1alpha1/namespaces/default/deploymentexperiences"
DEPLOYMENTS, CONFIG_MAPS = "/apis/apps/v1/namespaces/default/deployments", "/api/v1/namespaces/default/configmaps"
ROUNDS = 3


def shell(script: str) -> str:
    return subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.PIPE, text=True, cwd=WORK).stdout


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def send(method: str, requests: list[tuple[str, Json]], threads: int = 6) -> None:
    token = (WORK / "tokens.csv").read_text().split(",")[0]
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"

    def share(number: int) -> None:
        api = http.client.HTTPSConnection("127.0.0.1", 6443, context=ssl.create_default_context(cafile=WORK / "ca.crt"))
        for path, body in requests[number::threads]:
            api.request(method, path, json.dumps(body), {"Authorization": f"Bearer {token}", "Content-Type": kind})
            response = api.getresponse()
            answer = response.read()
            assert response.status < 300, answer

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(share, range(threads)))


def create(path: str, objects: list[Json]) -> None:
    send("POST", [(path, it) for it in objects])


@dataclass
class Server:
    url: str
    process: subprocess.Popen[bytes]

    @staticmethod
    def start(url: str, command: str, ready: str | None = None) -> "Server":
        with (WORK / "servers.log").open("a") as log:
            process = subprocess.Popen(["bash", "-c", f"exec {command}"], cwd=WORK, stderr=log)
        probe = f"curl -sf {ready}" if ready else f"curl -sk {url}"
        shell(f"until {probe} >/dev/null; do kill -0 {process.pid}; sleep 0.05; done")
        return Server(url, process)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def mebibytes(self, field: str = "VmRSS") -> int:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split(f"{field}:")[1].split()[0]) // 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def load(self, review: Json, requests: int, clients: int) -> tuple[float, float]:
        """Microseconds of its own CPU a review, and the 99th percentile in milliseconds."""
        (WORK / "review.json").write_text(json.dumps(review, separators=(",", ":")))
        before = self.cpu_seconds()
        report = shell(
            f"hey -n {requests} -c {clients} -m POST -T application/json -host localhost -D review.json {self.url}"
        )
        assert re.search(rf"\[200\]\s+{requests} responses", report), report
        return (self.cpu_seconds() - before) / requests * 1e6, float(report.split("99% in ")[1].split()[0]) * 1e3

    def answer(self, review: Json) -> Json:
        (WORK / "review.json").write_text(json.dumps(review))
        response: Json = json.loads(shell(f"curl -sk -H content-type:application/json -d @review.json {self.url}"))[
            "response"
        ]
        return response


def operator(binary: str) -> Server:
    options = "-n precedent-system --port 9443 --http-port 9080 --tls-secret bench --drain 0s --soak 5s"
    caps = "--records-per-workload 10000 --records-per-cluster 200000"
    return Server.start("https://127.0.0.1:9443/validate", f"{binary} run {options} {caps}", "127.0.0.1:9080/readyz")


def opa(records: list[Json]) -> Server:
    history: dict[str, dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        spec, change = record["spec"], record["spec"]["changes"][0]
        entry = {"id": record["metadata"]["name"], "to": change["to"], "outcome": spec["outcome"]["result"]}
        history[spec["targetRef"]["name"]]["app/" + change["setting"].replace(".", "/")].append(entry)
    (WORK / "data.json").write_text(json.dumps({"history": history}))
    tls = "--addr https://127.0.0.1:9445 --tls-cert-file api.crt --tls-private-key-file api.key"
    return Server.start(
        "https://127.0.0.1:9445/", f"opa run -s --skip-version-check --log-level error {tls} {HERE}/gate.rego data.json"
    )


def spread(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"


def compare(title: str, gate: Server, peer: Server, floor: Server) -> None:
    print(f"\n{title}: memory {gate.mebibytes()} MiB, OPA {peer.mebibytes()} MiB")
    for name, (review, verdict) in synthetic.reviews().items():
        assert gate.answer(review)["auditAnnotations"]["verdict"] == verdict, gate.answer(review)
        assert peer.answer(review)["allowed"] == (verdict != "Hold")
        rounds = [
            [it.load(review, 800 if it is peer else 3200, 8)[0] for it in (gate, peer, floor)] for _ in range(ROUNDS)
        ]
        of_peer, of_floor = (spread([cpu[0] / cpu[other] for cpu in rounds]) for other in (1, 2))
        print(
            f"  CPU, {name:<13} {statistics.median(cpu[0] for cpu in rounds):4.0f} us; of OPA's {of_peer}; of nothing's {of_floor}"
        )
    print(f"  memory after load {gate.mebibytes()} MiB, OPA {peer.mebibytes()} MiB")


def latency(gate: Server, peer: Server) -> None:
    review = synthetic.reviews()["unknown"][0]
    for clients in (50, 200, 500):
        rounds = [[it.load(review, clients * 20, clients)[1] for it in (gate, peer)] for _ in range(ROUNDS)]
        print(
            f"  p99 at {clients} clients {statistics.median(it[0] for it in rounds):.0f} ms; of OPA's {spread([a / b for a, b in rounds])}"
        )


def through_api_server(gate: Server, floor: Server) -> None:
    def applies(server: Server) -> float:
        client = {"url": server.url, "caBundle": base64.b64encode((WORK / "ca.crt").read_bytes()).decode()}
        rule = {"apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["deployments"], "operations": ["UPDATE"]}
        hook = {
            "name": "bench.example.com",
            "clientConfig": client,
            "rules": [rule],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
        (WORK / "hook.json").write_text(json.dumps(kind | {"metadata": {"name": "bench"}, "webhooks": [hook]}))
        shell("kubectl apply -f hook.json; sleep 1")
        path = f"{DEPLOYMENTS}/consumer-0?dryRun=All"
        return timed(lambda: send("PUT", [(path, synthetic.deployment("consumer-0", 2, "shared"))] * 300, threads=1))

    print(
        f"  an apply through the API server, of nothing's {spread([applies(gate) / applies(floor) for _ in range(5)])}"
    )
    shell("kubectl delete -f hook.json")


def whole_operator(binary: str) -> None:
    names = [f"fleet-{number}" for number in range(2000)]
    create(CONFIG_MAPS, [synthetic.config_map(name, {f"KEY_{key}": "value" for key in range(10)}) for name in names])
    create(CONFIG_MAPS, [synthetic.config_map(f"unused-{number}", {"a": "a" * 500_000}) for number in range(100)])
    create(DEPLOYMENTS, [synthetic.deployment(name, 1, name, replicas=1) for name in names])
    shell("until [ $(kubectl get pods -o name | wc -l) = 2000 ]; do sleep 2; done")
    gate = operator(binary)
    shell("until [ $(kubectl get dexp -o name | grep -c /fleet-) = 2000 ]; do sleep 3; done")
    versions = (
        "kubectl get dexp,deploy,events -o 'jsonpath={..resourceVersion}' --field-selector metadata.namespace=default"
    )
    shell(
        "kill -KILL $(cat kube-apiserver.pid); sleep 5; until kubectl get --raw /readyz &>/dev/null; do sleep 1; done; sleep 40"
    )
    print(
        f"\nWith 2,000 Deployments, their ConfigMaps and pods, and a restart of the API server: peak {gate.mebibytes('VmHWM')} MiB"
    )
    print(f"  at rest for 15 s, nothing is written: {shell(versions) == shell(f'sleep 15; {versions}')}")
    gate.stop()


def main(binary: str, floor_binary: str, stage: str = "reviews") -> None:
    shell(f"kubectl apply -f {HERE}/../crds; kubectl create namespace precedent-system; sleep 2")
    shell("kubectl -n precedent-system create secret tls bench --cert api.crt --key api.key")
    records = synthetic.records(range(200))
    create(RECORDS, records)
    if stage == "operator":
        return whole_operator(binary)
    create(CONFIG_MAPS, [synthetic.config_map("shared", {"WORKERS": "4", "REGION": "north"})])
    create(DEPLOYMENTS, [synthetic.deployment(f"consumer-{number}", 1, "shared") for number in range(20)])
    floor = Server.start("https://127.0.0.1:9444/validate", f"{floor_binary} 9444 api.crt api.key")
    listing, started = timed(lambda: shell("kubectl get dexp -o name")), time.perf_counter()
    gate = operator(binary)
    print(f"Ready in {time.perf_counter() - started:.1f} s; kubectl lists the records in {listing:.1f} s")
    peer = opa(records)
    compare("10,000 records", gate, peer, floor)
    latency(gate, peer)
    through_api_server(gate, floor)

    more = [synthetic.record(0, nth) for nth in range(50, 5000)] + synthetic.records(
        range(200, 1901 if stage == "large" else 200)
    )
    gate.stop()
    peer.stop()
    create(RECORDS, more)
    compare(f"{len(records + more):,} records, 5,000 on the workload", operator(binary), opa(records + more), floor)


if __name__ == "__main__":
    main(*sys.argv[1:])
