"""What the benchmarks in the throwaway cluster share."""

import http.client
import json
import os
import re
import ssl
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from synthetic import Json

HERE, WORK = Path(__file__).parent, Path(os.environ["CLUSTER_DIR"])
RECORDS = "/apis/precedent.dev/v1alpha1/namespaces/default/deploymentexperiences"
DEPLOYMENTS, CONFIG_MAPS = "/apis/apps/v1/namespaces/default/deployments", "/api/v1/namespaces/default/configmaps"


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


def write_review(review: Json) -> None:
    """As the API server spells it, with no spaces and with HTML's signs escaped."""
    escapes = {ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&"}
    (WORK / "review.json").write_text(json.dumps(review, separators=(",", ":")).translate(escapes))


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
        write_review(review)
        before = self.cpu_seconds()
        report = shell(
            f"hey -n {requests} -c {clients} -m POST -T application/json -host localhost -D review.json {self.url}"
        )
        assert re.search(rf"\[200\]\s+{requests} responses", report), report
        return (self.cpu_seconds() - before) / requests * 1e6, float(report.split("99% in ")[1].split()[0]) * 1e3

    def answer(self, review: Json) -> Json:
        write_review(review)
        response: Json = json.loads(shell(f"curl -sk -H content-type:application/json -d @review.json {self.url}"))[
            "response"
        ]
        return response


def operator(binary: str) -> Server:
    options = "-n precedent-system --port 9443 --http-port 9080 --tls-secret bench --drain 0s --soak 5s"
    caps = "--records-per-workload 10000 --records-per-cluster 200000"
    objects = (
        "services,ingresses.networking.k8s.io,networkpolicies.networking.k8s.io,horizontalpodautoscalers.autoscaling,"
        "roles.rbac.authorization.k8s.io,rolebindings.rbac.authorization.k8s.io"
    )
    command = f"{binary} run {options} {caps} --objects {objects}"
    return Server.start("https://127.0.0.1:9443/validate", command, "127.0.0.1:9080/readyz")


def nothing(binary: str) -> Server:
    return Server.start("https://127.0.0.1:9444/validate", f"{binary} 9444 api.crt api.key")


def install(records: list[Json]) -> None:
    shell(f"kubectl apply -f {HERE}/../crds; kubectl create namespace precedent-system; sleep 2")
    shell("kubectl -n precedent-system create secret tls bench --cert api.crt --key api.key")
    create(RECORDS, records)
