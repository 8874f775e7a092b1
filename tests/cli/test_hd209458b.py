"""A small version of bench/hd209458b.py."""

import hd209458b as case
import limbwood as lw


def test_nested_sampling_agrees_with_a_grid(shared_data):
    problem = case.problem(case.read(shared_data))
    truth = case.grid(problem, survey=(10, 120, 20), shape=(20, 100, 75), drop=9)
    result = lw.retrieve(problem, lw.Nested(), seed=1)
    found = case.Estimate.of(result)
    assert abs(found.shifts(truth)).max() < 0.2  # so coarse a grid itself errs by 0.09
    assert abs(found.ln_z - truth.ln_z) < 3 * result.ln_z_error
