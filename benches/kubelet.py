"""A node that stands in for the kubelets that two cores cannot hold. It serves synthetic logs, and counts the reads."""

import ssl
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import synthetic
from rig import WORK, create, send

NODE, ADDRESS, PORT = "synthetic", "10.244.0.1", 10260
LINES_A_SECOND = 100
# The second at which each read began.
reads: list[int] = []
# Any other pod of every tenth workload logs errors.
old_pods: set[str] = set()


def line(pod: str, number: int) -> str:
    at = datetime.fromtimestamp(number / LINES_A_SECOND, UTC).isoformat()
    is_error = pod not in old_pods and pod.split("-")[1].endswith("0") and number % 10 == 0
    level, message = ("error", "card declined") if is_error else ("info", "served")
    return f'{at} {{"level":"{level}","msg":"{message}","order":{number},"trace":"{number:0160x}"}}\n'


class Logs(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        pod = url.path.split("/")[3]
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        reads.append(int(time.time()))
        end = int(time.time() * LINES_A_SECOND)
        since = int(datetime.fromisoformat(query["sinceTime"]).timestamp() * LINES_A_SECOND)
        numbers = range(max(since, end - int(query["tailLines"])), end)
        log = "".join(line(pod, number) for number in numbers).encode()[: int(query["limitBytes"])]
        self.send_response(200)
        self.send_header("Content-Length", str(len(log)))
        self.end_headers()
        self.wfile.write(log)

    def log_message(self, format: str, *args: object) -> None:
        pass


def stay_ready() -> None:
    while True:
        ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": synthetic.stamp(datetime.now(UTC))}
        status = {
            "conditions": [ready],
            "addresses": [{"type": "InternalIP", "address": ADDRESS}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": PORT}},
        }
        # The benchmark restarts the API server.
        with suppress(OSError, AssertionError):
            send("PATCH", [(f"/api/v1/nodes/{NODE}/status", {"status": status})], threads=1)
        time.sleep(10)


def start() -> None:
    server = ThreadingHTTPServer((ADDRESS, PORT), Logs)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(WORK / "api.crt", WORK / "api.key")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    create("/api/v1/nodes", [{"apiVersion": "v1", "kind": "Node", "metadata": {"name": NODE}}])
    for work in (server.serve_forever, stay_ready):
        threading.Thread(target=work, daemon=True).start()


def most_reads_a_second() -> float:
    """Over ten seconds, since a read that starts on time may arrive late."""
    return max(Counter(second // 10 for second in reads).values()) / 10
