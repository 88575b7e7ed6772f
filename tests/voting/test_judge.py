import pytest

from tests.support.script import Status, abstain, call, council, fix, judge_joining, partition, shown_candidates

SEATS = (fix(), fix("return a+b  # sum"), fix("return b + a"), fix("return 0"), abstain())


def judge_requests(server):
    return [asked for asked in server.requests if asked.is_judge]


async def test_the_judge_groups_distinct_fixes_blind(convene, server, model):
    server.script = council(*SEATS, judge=judge_joining("a + b", "a+b", "b + a"))
    report = await convene(agents=5, model=model)
    leader = report.approaches[0]
    assert (report.confidence, leader.votes, [len(v.agents) for v in leader.variants]) == ("HIGH", 3, [2, 1])
    assert "b + a" not in leader.patch
    (asked,) = judge_requests(server)
    assert len(shown_candidates(asked)) == 3
    assert not any(word in asked.prompt.lower() for word in ("agent", "seat", "vote", model.partition(":")[2]))


@pytest.mark.parametrize(("seats", "options"), [((fix(), fix(), abstain()), {}), (SEATS, {"judge": False})])
async def test_no_judge_is_called_when_none_is_needed_or_wanted(convene, server, seats, options):
    server.script = council(*seats)
    assert (await convene(**options)).grouped_by == "equivalence"
    assert judge_requests(server) == []


@pytest.mark.parametrize("bad", [partition([[1, 2]]), partition([[1, 2], [2, 3]]), call("group"), "They look alike."])
async def test_a_malformed_answer_is_tried_again_once(convene, server, model, bad):
    server.script = council(*SEATS, judge=lambda asked: partition([[1, 2, 3]]) if asked.step else bad)
    assert (await convene(agents=5, model=model)).approaches[0].votes == 4
    server.script = council(*SEATS, judge=lambda asked: bad)
    report = await convene(agents=5, model=model)
    assert (report.confidence, len(judge_requests(server))) == ("MEDIUM", 4)
    assert "only equivalent fixes" in report.warnings[0]


async def test_a_failed_judge_is_named_with_its_status_and_the_cure(convene, server):
    server.script = council(*SEATS, judge=lambda asked: Status(404, "no such model"))
    report = await convene(agents=5, judge_model="compat:chair")
    assert all(word in report.warnings[0] for word in ("compat:chair", "404", "--judge-model"))
    assert report.approaches[0].votes == 2


async def test_a_split_that_names_no_input_does_not_stand(convene, server):
    answer = call("group", approaches=[{"description": "d", "variants": [{"candidates": [n]} for n in (1, 2, 3)]}])
    server.script = council(*SEATS, judge=lambda asked: answer)
    assert len((await convene(agents=5)).approaches[0].variants) == 1


async def test_the_order_is_shuffled_from_a_seed_that_replays(convene, server):
    seats = [fix(f"return {n}") for n in range(10)]
    server.script = council(*seats, judge=lambda asked: partition([[1, 2, 3]], *([[n]] for n in range(4, 11))))
    first = await convene(agents=10)
    await convene(agents=10)
    assert len({asked.prompt for asked in judge_requests(server)}) == 2
    replayed = await convene("", model=f"replay:{first.run_id}", agents=None)
    assert (replayed.replay, replayed.approaches) == (True, first.approaches)
