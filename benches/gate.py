"""gate.py PRECEDENT FLOOR [large]: the gate, OPA and a webhook that does nothing, side by side."""

import base64
import json
import statistics
import sys
import time
from collections import defaultdict

import synthetic
from rig import (
    CONFIG_MAPS,
    DEPLOYMENTS,
    HERE,
    RECORDS,
    WORK,
    Server,
    create,
    install,
    nothing,
    operator,
    send,
    shell,
    timed,
)
from synthetic import Json

ROUNDS = 3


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
            [it.load(review, 1600 if it is peer else 8000, 8)[0] for it in (gate, peer, floor)] for _ in range(ROUNDS)
        ]
        of_peer, of_floor = (spread([cpu[0] / cpu[other] for cpu in rounds]) for other in (1, 2))
        print(
            f"  CPU, {name:<13} {statistics.median(cpu[0] for cpu in rounds):4.0f} us; of OPA's {of_peer}; of nothing's {of_floor}"
        )
    print(f"  memory after load {gate.mebibytes()} MiB, OPA {peer.mebibytes()} MiB")


def latency(gate: Server, peer: Server, floor: Server) -> None:
    review = synthetic.reviews()["unknown"][0]
    for clients in (50, 200, 500):
        rounds = [[it.load(review, clients * 20, clients)[1] for it in (gate, peer, floor)] for _ in range(ROUNDS)]
        of_peer, of_floor = (spread([p99[0] / p99[other] for p99 in rounds]) for other in (1, 2))
        median = statistics.median(p99[0] for p99 in rounds)
        print(f"  p99 at {clients} clients {median:.0f} ms; of OPA's {of_peer}; of nothing's {of_floor}")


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


def with_many_nodes(gate: Server, floor: Server) -> None:
    def ratios() -> str:
        review = synthetic.reviews()["unknown"][0]
        return spread([gate.load(review, 6400, 8)[0] / floor.load(review, 6400, 8)[0] for _ in range(ROUNDS)])

    few = ratios()
    create("/api/v1/nodes", [synthetic.node(number) for number in range(1000)])
    time.sleep(20)
    print(f"  CPU, unknown, of nothing's {few}; with 1,000 more nodes {ratios()}")


def main(binary: str, floor_binary: str, stage: str = "reviews") -> None:
    records = synthetic.records(range(200))
    install(records)
    create(CONFIG_MAPS, [synthetic.config_map("shared", {"WORKERS": "4", "REGION": "north"})])
    consumers = [synthetic.deployment(f"consumer-{number}", 1, "shared") for number in range(20)]
    create(DEPLOYMENTS, [*consumers, synthetic.reviewed(0), synthetic.reviewed(synthetic.UPGRADED)])
    floor = nothing(floor_binary)
    listing, started = timed(lambda: shell("kubectl get dexp -o name")), time.perf_counter()
    gate = operator(binary)
    print(f"Ready in {time.perf_counter() - started:.1f} s; kubectl lists the records in {listing:.1f} s")
    peer = opa(records)
    compare("10,000 records", gate, peer, floor)
    latency(gate, peer, floor)
    through_api_server(gate, floor)

    more = [synthetic.record(0, nth) for nth in range(50, 5000)] + synthetic.records(
        range(200, 1901 if stage == "large" else 200)
    )
    gate.stop()
    peer.stop()
    create(RECORDS, more)
    gate = operator(binary)
    compare(f"{len(records + more):,} records, 5,000 on the workload", gate, opa(records + more), floor)
    with_many_nodes(gate, floor)


if __name__ == "__main__":
    main(*sys.argv[1:])
