from pytest_skillforge.stages.synth.shrink import minimise


def test_delta_debugging_keeps_just_the_items_that_matter_together():
    assert minimise(range(12), lambda chosen: {2, 9} <= set(chosen)) == [2, 9]


def test_it_gives_up_in_bounded_time_with_a_result_that_still_holds():
    trials = []

    def needs_all(chosen):
        trials.append(chosen)
        return len(chosen) == 500

    assert len(minimise(range(500), needs_all)) == 500
    assert len(trials) < 200
