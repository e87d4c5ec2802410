"""record_logs.py FOLDER: what Debian's programs log for a request that works, and for two kinds that fail.

Whether a request works is known from how it was provoked, so no reading of the lines labels them.
It needs nginx, haproxy, apache2-bin, caddy, gunicorn, docker-registry, kubernetes-client, default-jdk and liblogback-java.
"""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT, UPSTREAM = 18090, 18091
GOODS = ["orders", "carts", "prices", "users"]


class Upstream(BaseHTTPRequestHandler):
    """It hangs up on /reset, and answers /garbled with broken headers."""

    def do_GET(self) -> None:
        if self.path.startswith("/garbled"):
            self.wfile.write(
                b"HTTP/1.1 200 OK\r\nTransfer-Encoding: rot13\r\nContent-Length: many\r\nbad header\r\n\r\n"
            )
        elif not self.path.startswith("/reset"):
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


@dataclass
class Program:
    command: str
    config: str = ""
    file: str = "config"
    # The path that works, and then the two that fail.
    paths: list[str] = field(default_factory=lambda: ["/{}/{}", "/reset/{}/{}", "/garbled/{}/{}"])


PYTHON = """
import json, logging
logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
def app(environ, respond):
    path = environ["PATH_INFO"]
    if path.startswith("/reset"):
        try:
            json.loads(path)
        except ValueError as error:
            raise RuntimeError("cannot read the price list") from error
    if path.startswith("/garbled"):
        {}["currency"]
    logging.info("served %s", path)
    respond("200 OK", [])
    return []
"""
JAVA = """
public class Shop {
  public static void main(String[] args) throws Exception {
    var log = org.slf4j.LoggerFactory.getLogger("shop.Orders");
    var server = com.sun.net.httpserver.HttpServer.create(new java.net.InetSocketAddress("127.0.0.1", PORT), 0);
    server.createContext("/", exchange -> {
      var path = exchange.getRequestURI().getPath();
      try {
        if (path.startsWith("/reset")) Integer.parseInt(path);
        if (path.startsWith("/garbled")) java.util.List.of().get(1);
        log.info("served {}", path);
      } catch (NumberFormatException error) {
        log.error("cannot price {}", path, new IllegalStateException("no quantity", error));
      } catch (RuntimeException error) {
        error.printStackTrace();
      }
      exchange.sendResponseHeaders(200, -1);
      exchange.close();
    });
    server.start();
  }
}
"""
JARS = ":".join(f"/usr/share/java/{name}.jar" for name in ("slf4j-api", "logback-core", "logback-classic"))
MODULES = "".join(
    f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n"
    for name in ("mpm_event", "authz_core", "proxy", "proxy_http")
)
PROGRAMS = {
    "nginx": Program(
        "nginx -e stderr -p . -c config",
        "daemon off; pid pid; events {} http { access_log log; server { listen 127.0.0.1:PORT;"
        "location / { proxy_pass http://127.0.0.1:UPSTREAM; } } }",
    ),
    "haproxy": Program(
        "haproxy -db -f config",
        "global\n log stdout format raw local0\nlisten shop\n mode http\n log global\n option httplog\n"
        " bind 127.0.0.1:PORT\n server api 127.0.0.1:UPSTREAM\n",
    ),
    "apache": Program(
        "apache2 -X -d . -f config",
        f"{MODULES}ServerName shop\nListen 127.0.0.1:PORT\nPidFile pid\nErrorLog log\n"
        'CustomLog log "%h %l %u %t \\"%r\\" %>s %b"\nProxyPass / http://127.0.0.1:UPSTREAM/\n',
    ),
    "caddy": Program(
        "caddy run --adapter caddyfile --config config",
        "{\n admin off\n}\nhttp://127.0.0.1:PORT {\n bind 127.0.0.1\n log\n reverse_proxy 127.0.0.1:UPSTREAM\n}\n",
    ),
    "registry": Program(
        "docker-registry serve config",
        "{version: 0.1, storage: {inmemory: {}}, http: {addr: '127.0.0.1:PORT', secret: synthetic}}",
        paths=["/v2/?last={}{}", "/v2/{}/manifests/{}", "/v2/{}{}/tags/list"],
    ),
    "kubectl": Program("kubectl proxy --kubeconfig /dev/null -s http://127.0.0.1:UPSTREAM -p PORT -v 6"),
    "gunicorn": Program("gunicorn -b 127.0.0.1:PORT --access-logfile - shop:app", PYTHON, "shop.py"),
    "logback": Program(f"java -cp {JARS} Shop.java", JAVA, "Shop.java"),
}


def with_ports(text: str) -> str:
    return text.replace("UPSTREAM", str(UPSTREAM)).replace("PORT", str(PORT))


def is_listening() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0


def get(path: str) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", PORT)
    with suppress(http.client.HTTPException, OSError):
        connection.request("GET", path)
        connection.getresponse().read()
    connection.close()


def record(program: Program, folder: Path) -> dict[str, list[str]]:
    (folder / program.file).write_text(with_ports(program.config))
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    with (folder / "log").open("a") as output, (folder / "log").open() as log:
        command = with_ports(program.command).split()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
        while not is_listening():
            assert process.poll() is None, log.read()
            time.sleep(0.2)
        time.sleep(1)
        log.read()

        def logged(path: str, number: int) -> str:
            get(path.format(GOODS[number % len(GOODS)], 37 * number + 11))
            time.sleep(0.2)
            return log.read().replace(str(folder), "/app").rstrip("\n")

        kinds = zip(("works", "fails", "failsOtherwise"), program.paths)
        recorded = {kind: [logged(path, number) for number in range(4)] for kind, path in kinds}
        process.terminate()
        process.wait()
    return recorded


def main(out: str) -> None:
    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", UPSTREAM), Upstream).serve_forever, daemon=True).start()
    for name, program in PROGRAMS.items():
        with tempfile.TemporaryDirectory() as folder:
            recorded = record(program, Path(folder))
        (Path(out) / f"{name}.json").write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
