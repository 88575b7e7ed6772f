import os
import subprocess
import sys

import numpy as np
import pytest

from council.voting import embeddings
from tests.support.script import council, fix

AXES = np.eye(5)


@pytest.mark.parametrize(
    ("axes", "expected"),
    [([0, 0, 1, 1, 2], [[0, 1], [2, 3], [4]]), ([0, 0], [[0, 1]]), ([0, 1, 2], [[0], [1], [2]])],
)
def test_near_vectors_cluster_and_far_ones_never_do(axes, expected):
    assert embeddings.clusters(AXES[axes]) == expected


async def test_root_causes_group_in_place_of_the_judge(convene, server, monkeypatch):
    monkeypatch.setattr(embeddings, "embed", lambda text: AXES[int("sign" in text)])
    server.script = council(fix(root_cause="the sign"), fix("return b + a", root_cause="a sign"), fix("return 0"))
    report = await convene(group="embeddings")
    assert (report.grouped_by, report.approaches[0].votes, len(server.requests)) == ("embeddings", 2, 3)


@pytest.mark.skipif(not os.environ.get("CI"), reason="downloads the embedding model, so it runs only in CI")
def test_the_real_model_joins_paraphrases():
    texts = [
        "add subtracts b instead of adding it",
        "add subtracts b rather than adding it",
        "the cache is never cleared",
    ]
    program = f"from council.voting.embeddings import *; print(clusters(np.array([embed(t) for t in {texts}])))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[[0, 1], [2]]\n"
