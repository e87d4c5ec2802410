"""How often `precedent ask` finds the right record: by words, through Hindsight, and with both.

The records are synthetic, and the questions are model-labelled. Even rows set the threshold, and odd rows are reported.
"""

import csv
import json
import os
import random
import subprocess
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

URL, BANK = "http://127.0.0.1:18888", "recall"
HINDSIGHT = ["--hindsight-url", URL, "--hindsight-bank", BANK]
SETTINGS = ["POOL_SIZE", "CACHE_TTL", "WORKERS", "BATCH_SIZE", "READ_TIMEOUT", "MAX_RETRIES", "QUEUE_DEPTH"]
Question = tuple[str, str | None]


def record(name: str, service: str, **spec: Any) -> dict[str, Any]:
    spec |= {"targetRef": {"kind": "Deployment", "name": service}, "changedAt": "2026-03-01T00:00:00Z"}
    return {"kind": "DeploymentExperience", "metadata": {"name": name, "namespace": "prod"}, "spec": spec}


def history(incidents: list[dict[str, str]]) -> list[dict[str, Any]]:
    records = [
        record(it["service"], it["service"], outcome={"result": "Failed", "detail": it["seen"]}, rootCause=it["cause"])
        for it in incidents
    ]
    chance = random.Random(1)
    crash = {"result": "Failed", "symptom": "CrashLoop", "detail": "Container app kept exiting, with status 1."}
    for number in range(320 - len(records)):
        change = {"setting": f"env.{chance.choice(SETTINGS)}", "from": "50", "to": str(chance.choice([10, 200]))}
        outcome = crash if chance.random() < 0.15 else {"result": "Succeeded"}
        records.append(
            record(f"routine-{number}", chance.choice(incidents)["service"], changes=[change], outcome=outcome)
        )
    return records


def precedent(*arguments: str) -> str:
    return subprocess.run(["precedent", "-n", "prod", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def nearest(question: str) -> list[tuple[float, str]]:
    body = {"query": question, "types": ["world", "experience"], "budget": "low", "max_tokens": 8192}
    headers = {"Authorization": "Bearer test-key", "Content-Type": "application/json"}
    request = urllib.request.Request(
        f"{URL}/v1/default/banks/{BANK}/memories/recall", json.dumps(body).encode(), headers
    )
    with urllib.request.urlopen(request) as response:
        hits = json.load(response)["results"]
    return sorted(((hit["scores"]["semantic"] or 0, hit["document_id"].split("_")[-1]) for hit in hits), reverse=True)


def report(name: str, questions: list[Question], answers: list[list[str]]) -> None:
    right = [expected in cited[:3] for (_, expected), cited in zip(questions, answers) if expected]
    wrong = [bool(cited) for (_, expected), cited in zip(questions, answers) if not expected]
    print(
        f"{name:<16} right in the first three: {sum(right)} of {len(right)}; unanswerable but cited: {sum(wrong)} of {len(wrong)}"
    )


def main(folder: Path) -> None:
    with Path(__file__).with_name("questions.tsv").open() as sheet:
        rows = list(csv.DictReader(sheet, delimiter="\t"))
    full, empty = folder / "records.json", folder / "none.json"
    full.write_text(json.dumps(history([row for row in rows if row["service"]])))
    empty.write_text("[]")
    os.environ["PRECEDENT_HINDSIGHT_KEY"] = "test-key"
    precedent("export", "--history", str(full), "--retain-as", "bench", *HINDSIGHT)
    questions: list[Question] = [(row["question"], row["service"] or None) for row in rows]

    print("The half that sets the threshold:")
    hits = [nearest(question) for question, _ in questions[::2]]
    for threshold in (0.3, 0.33, 0.36, 0.39, 0.42, 0.45):
        report(
            f"cosine {threshold}",
            questions[::2],
            [[name for score, name in found if score >= threshold] for found in hits],
        )
    print("The other half:")
    for name, options in [
        ("local search", [str(full)]),
        ("Hindsight", [str(empty), *HINDSIGHT]),
        ("both", [str(full), *HINDSIGHT]),
    ]:
        answers = [
            json.loads(precedent("ask", question, "-o", "json", "--history", *options))
            for question, _ in questions[1::2]
        ]
        report(name, questions[1::2], [[cited["name"] for cited in answer["records"]] for answer in answers])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
