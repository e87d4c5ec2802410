"""Fits the score's weights to histories of `precedent replay` steps, and measures how well they rank.

The weights go to standard output, as the text of src/judge/weights.rs. The figures go to standard error.

A step with "label": "reverted" went badly, one with "label": "kept" did not, and one with any other label is left out.
A step with no label went badly if the replay itself saw it fail or be undone. Creations and undos are then left out.
"""

import argparse
import json
import math
import random
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

# How hard each weight is pulled towards zero. It matters most where few changes went badly.
PENALTY = 2.0
NEWTON_STEPS = 12
RESAMPLES = 1000
# About ten for each weight.
ENOUGH_BAD_STEPS = 60

Vector = list[float]


@dataclass
class Part:
    """One workload's change, and the scores that its verdict leaves open."""

    lowest: float
    highest: float
    features: dict[str, float]


@dataclass
class Step:
    went_badly: bool
    parts: list[Part]


@dataclass
class Model:
    bias: float
    weights: dict[str, float]

    def score(self, step: Step) -> int:
        return max((self.score_of_part(part) for part in step.parts), default=0)

    def score_of_part(self, part: Part) -> int:
        log_odds = self.bias + sum(weight * part.features[name] for name, weight in self.weights.items())
        return math.floor(part.lowest + (part.highest - part.lowest) * logistic(log_odds) + 0.5)


# For each step of one history, its score and whether it went badly.
Ranking = list[tuple[int, bool]]


def logistic(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def read(binary: str, path: Path) -> list[Step]:
    try:
        replay = subprocess.run([binary, "replay", "--features", "--", path], stdout=subprocess.PIPE, check=False)
    except OSError as error:
        sys.exit(f"could not run {binary}: {error.strerror}")
    if replay.returncode != 0:
        sys.exit(f"could not replay {path}")
    steps = []
    for sample in map(json.loads, replay.stdout.splitlines()):
        if sample["wentBadly"] is not None:
            steps.append(Step(sample["wentBadly"], [Part(**part) for part in sample["parts"]]))
    return steps


def read_all(binary: str, paths: list[Path]) -> dict[Path, list[Step]]:
    """Only those that can be ranked."""
    histories = {}
    for path in paths:
        steps = read(binary, path)
        if len({step.went_badly for step in steps if is_modelled(step)}) == 2:
            histories[path] = steps
        else:
            print(f"{path} needs a change that went badly and one that did not, so it is left out.", file=sys.stderr)
    if not histories:
        sys.exit("There is nothing to fit.")
    bad = sum(step.went_badly for steps in histories.values() for step in steps)
    if bad < ENOUGH_BAD_STEPS:
        print(f"Only {bad} went badly. With under {ENOUGH_BAD_STEPS}, keep the built-in weights.", file=sys.stderr)
    return histories


def is_modelled(step: Step) -> bool:
    """Whether the weights can move its score. One that changes no setting always scores 0."""
    return any(part.lowest < part.highest for part in step.parts)


def fit(histories: list[list[Step]]) -> Model:
    """Logistic regression by Newton's method. A step that changes several workloads has the worst of each feature."""
    steps = [step for history in histories for step in history if is_modelled(step)]
    names = list(steps[0].parts[0].features)
    rows = [[1.0, *(max(part.features[name] for part in step.parts) for name in names)] for step in steps]
    outcomes = [step.went_badly for step in steps]
    usual = math.log(outcomes.count(True) / outcomes.count(False))
    coefficients = [usual] + [0.0] * len(names)
    for _ in range(NEWTON_STEPS):
        move = newton_step(rows, outcomes, coefficients)
        # A whole step can overshoot where a feature all but decides the outcome.
        length = max(1.0, *map(abs, move))
        coefficients = [value - change / length for value, change in zip(coefficients, move)]
    intercept, *weights = coefficients
    # The bias leaves out the usual odds, so that a usual change scores in the middle of its span.
    return Model(round(intercept - usual, 2), {name: round(weight, 2) for name, weight in zip(names, weights)})


def newton_step(rows: list[Vector], outcomes: list[bool], coefficients: Vector) -> Vector:
    penalties = [0.0] + [PENALTY] * (len(coefficients) - 1)
    chances = [logistic(dot(row, coefficients)) for row in rows]
    errors = [chance - outcome for chance, outcome in zip(chances, outcomes)]
    columns = [list(column) for column in zip(*rows)]
    gradient, hessian = [], []
    for index, column in enumerate(columns):
        gradient.append(dot(column, errors) + penalties[index] * coefficients[index])
        weighted = [value * chance * (1 - chance) for value, chance in zip(column, chances)]
        hessian.append([dot(weighted, other) for other in columns])
        hessian[index][index] += penalties[index]
    return solve(hessian, gradient)


def dot(one: Vector, other: Vector) -> float:
    return sum(a * b for a, b in zip(one, other))


def solve(matrix: list[Vector], targets: Vector) -> Vector:
    """Gauss-Jordan elimination. The matrix is positive definite, so no pivot is zero."""
    rows = [[*row, target] for row, target in zip(matrix, targets)]
    for index in range(len(rows)):
        pivot = [value / rows[index][index] for value in rows[index]]
        rows = [[value - row[index] * by for value, by in zip(row, pivot)] for row in rows]
        rows[index] = pivot
    return [row[-1] for row in rows]


def count_bad(ranking: Ranking) -> int:
    return sum(went_badly for _, went_badly in ranking)


def bad_in_top_tenth(ranking: Ranking) -> float:
    """The steps that tie at its edge count by their share of the places that are left."""
    steps = Counter(score for score, _ in ranking)
    bad = Counter(score for score, went_badly in ranking if went_badly)
    places, found = max(len(ranking) // 10, 1), 0.0
    for score in sorted(steps, reverse=True):
        taken = min(places, steps[score])
        found += bad[score] * taken / steps[score]
        places -= taken
    return found


def area_under_curve(ranking: Ranking) -> float:
    """The chance that a step that went badly outscores one that did not. A tie counts as half."""
    bad = Counter(score for score, went_badly in ranking if went_badly)
    good = Counter(score for score, went_badly in ranking if not went_badly)
    wins, good_below = 0.0, 0
    for score in sorted(bad | good):
        wins += bad[score] * (good_below + good[score] / 2)
        good_below += good[score]
    return wins / (bad.total() * good.total())


def figures(rankings: list[Ranking]) -> tuple[float, float, float]:
    """The top tenth's share, the area for all steps together, and the area within each history."""
    together = [step for ranking in rankings for step in ranking]
    bad = count_bad(together)
    within = sum(area_under_curve(ranking) * count_bad(ranking) for ranking in rankings) / bad
    return sum(map(bad_in_top_tenth, rankings)) / bad, area_under_curve(together), within


def resampled(ranking: Ranking, dice: random.Random) -> Ranking:
    """With as many bad steps as before, so that every figure has a value."""
    groups = [[step for step in ranking if step[1] == went_badly] for went_badly in (True, False)]
    return [step for group in groups for step in dice.choices(group, k=len(group))]


def table_row(name: str, rankings: list[Ranking]) -> str:
    dice = random.Random(0)
    trials = [figures([resampled(ranking, dice) for ranking in rankings]) for _ in range(RESAMPLES)]
    cells = [name, str(sum(map(len, rankings))), str(sum(map(count_bad, rankings)))]
    for value, tried, form in zip(figures(rankings), zip(*trials), (".1%", ".3f", ".3f")):
        ordered, tail = sorted(tried), RESAMPLES // 40
        cells.append(f"{value:{form}} ({ordered[tail]:{form}} to {ordered[-tail - 1]:{form}})")
    return f"| {' | '.join(cells)} |"


def report(title: str, paths: list[Path], histories: list[list[Step]], models: list[Model]) -> None:
    rankings = [[(model.score(step), step.went_badly) for step in steps] for model, steps in zip(models, histories)]
    lines = [f"{title}, with 95% bootstrap intervals:", ""]
    lines += [
        "| History | Steps | Went badly | In the top tenth | ROC area | ROC area within a history |",
        "|---" * 6 + "|",
    ]
    lines += [table_row(path.stem, [ranking]) for path, ranking in zip(paths, rankings)]
    print(*lines, table_row("All", rankings), "", sep="\n", file=sys.stderr)


def as_rust(model: Model) -> str:
    lines = ["//! The weights of the score's model, as `benches/fit_score.py` prints them.", ""]
    lines += ["use super::odds::Features;", "", f"pub const BIAS: f64 = {model.bias};", ""]
    lines += ["pub const WEIGHTS: Features = Features {"]
    lines += [f"    {name}: {weight}," for name, weight in model.weights.items()]
    return "\n".join([*lines, "};"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="one history, such as one repository's")
    parser.add_argument("--precedent", default="precedent", metavar="PATH", help="the binary (default: from PATH)")
    arguments = parser.parse_args()
    by_path = read_all(arguments.precedent, arguments.files)
    paths, histories = list(by_path), list(by_path.values())
    model = fit(histories)
    report("Fitted to all the files", paths, histories, [model] * len(paths))
    if len(paths) > 1:
        models = [fit(histories[:index] + histories[index + 1 :]) for index in range(len(paths))]
        report("Each file scored by weights fitted to the others", paths, histories, models)
    else:
        print("Give two files or more to measure on a history that the weights have not seen.", file=sys.stderr)
    print(as_rust(model))


if __name__ == "__main__":
    main()
