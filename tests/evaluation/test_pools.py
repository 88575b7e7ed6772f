import json
import random

import pytest

from council.evaluation import statistics
from tests.support.patches import RIGHT, returning


def write_pool(path, bugs):
    """Each bug is a string of ballots: `r` is the right patch, a space none, and any other a wrong one."""
    patches = {"r": RIGHT, " ": ""}
    lines = [
        {
            "id": f"bug-{n}",
            "candidates": [{"patch": patches.get(b, returning(f"{b}()")), "resolved": b == "r"} for b in bug],
        }
        for n, bug in enumerate(bugs)
    ]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def test_the_figures_of_a_pool_worked_out_on_paper(cli, tmp_path):
    pool = write_pool(tmp_path / "p.jsonl", ["rrrxy", "xxxrr", "rrrrr", "rrrr "])
    outcome = cli("eval", "pools", pool, "--format", "json", "--plot", tmp_path / "plot.png")
    (score,) = outcome.json["scores"]
    five = score["headline"]
    assert (five["n"], five["bugs"], five["best_of_n"]) == (5, 3, 1)
    assert (five["single_shot"], five["vote"], five["pass_all_k"]) == pytest.approx((2 / 3, 2 / 3, 1 / 3))
    assert score["levels"]["HIGH"] == pytest.approx({"share": 1, "accuracy": 2 / 3})
    assert score["variance_by_bug"] == pytest.approx({"bug-0": 0.24, "bug-1": 0.24, "bug-2": 0})
    assert [each["n"] for each in score["by_size"]] == [1, 3, 5]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert cli("eval", "pools", pool, "--format", "json").out == outcome.out
    assert "66.7%" in cli("eval", "pools", pool).out


@pytest.mark.parametrize(
    "line",
    [
        "{broken",
        '{"id": "x"}',
        '{"id": "x", "candidates": [{"patch": "", "resolved": "no"}]}',
        '{"id": "x", "candidates": [], "judged": {"candidates": [9], "decision": [[9]], "behaviour": [[9]]}}',
    ],
)
def test_a_malformed_line_is_named(cli, tmp_path, line):
    pool = write_pool(tmp_path / "p.jsonl", ["rrrxy"])
    pool.write_text(pool.read_text() + "\n" + line)
    outcome = cli("eval", "pools", pool)
    assert (outcome.status, "p.jsonl:3:" in outcome.err) == (2, True)


def test_statistics():
    assert (statistics.pass_at(2, 2, 4), statistics.pass_all(2, 2, 4)) == pytest.approx((5 / 6, 1 / 6))
    assert statistics.interval([0, 1] * 200, 0) == pytest.approx((0.451, 0.549), abs=0.01)
    assert statistics.knee([1, 3, 5, 10], [0.5, 0.7, 0.72, 0.73]) == 1
    assert (statistics.knee([1, 3, 4], [0.47, 0.67, 0.89]), statistics.knee([1, 3, 5], [0.5, 0.5, 0.5])) == (2, 0)
    assert statistics.brier([1, 0.5], [True, False]) == 0.125
    bins = statistics.reliability([0.9, 0.9, 0.1, 0.1], [True, False, False, False])
    assert statistics.calibration_error(bins) == pytest.approx(0.25)


@pytest.mark.parametrize("informative", [True, False])
def test_a_fit_is_scored_on_bugs_that_it_has_not_seen(cli, tmp_path, informative):
    chance = random.Random(0)
    agreement = [chance.randint(0, 5) for _ in range(400)]
    labels = [
        {"id": str(n), "right": chance.random() < (k / 5 if informative else 0.5)}
        | {"signals": {"entropy": 1 - k / 5, "isolation": chance.random()}}
        for n, k in enumerate(agreement)
    ]
    (tmp_path / "l.jsonl").write_text("".join(json.dumps(label) + "\n" for label in labels))
    fit = cli("calibrate", tmp_path / "l.jsonl", "-o", tmp_path / "fit.json", "--format", "json").json
    assert (fit["held_out"]["auroc"] > 0.8, fit["held_out"]["auroc"] < 0.58) == (informative, not informative)
    assert not informative or (fit["terms"]["entropy"]["weight"] > 0.8 and fit["low_below"] < fit["high_above"])
    assert (tmp_path / "fit.png").exists()


def test_feedback_gives_a_probability_of_the_users_own(cli, repo, tmp_path):
    repo.write({"r": RIGHT, "w": returning("0"), "x": returning("None")})
    assert "Too few labels" in cli("calibrate").err
    for number in range(20):
        cli("vote", *("rrr" if number % 2 else "rwx"))
        assert cli("feedback", "right").status == 0
        assert number % 2 or cli("feedback", "latest", "wrong").status == 0
    assert cli("calibrate").status == 0
    sure, unsure = (cli("vote", *files, "--format", "json").json["uncertainty"] for files in ("rrr", "rwx"))
    assert unsure["probability_right"] < 0.5 < sure["probability_right"]
    assert "your calibration on 20 bugs" in cli("show").out
    assert cli("feedback", "maybe").status == 2
