import math

import numpy as np
import pytest

import limbwood as lw

PRIORS = {"x": lw.Uniform(0, 1)}
METHOD = {"live_points": 50, "layers": (8,)}
LN_Z = math.log(0.1 * math.sqrt(2 * math.pi))


def ln_l(values):
    return -0.5 * ((values[0] - 0.5) / 0.1) ** 2


def test_likelihood_networks_predict_and_are_followed_up(stored):
    path = stored / "networks/likelihood-networks-1.lwn"
    networks = lw.LikelihoodNetworks.load(path)
    predicted, errors = networks.predict([[0.5], [0.6], [9]])
    assert predicted == pytest.approx([0, -0.5, np.nan], abs=0.15, nan_ok=True)
    assert networks.names == ["x"] and (errors[:2] > 0).all()
    result = lw.retrieve(lw.Problem(PRIORS, ln_l), lw.Bambi(**METHOD, networks=path))
    assert result.ln_z == pytest.approx(LN_Z, abs=3 * result.ln_z_error) and not result.warnings


@pytest.mark.parametrize("method", [METHOD, {"live_points": 50}], ids=["same", "default layers"])
def test_a_checkpoint_spares_its_calls(stored, method):
    seen = []
    problem = lw.Problem(PRIORS, lambda values: seen.append(None) or ln_l(values))
    checkpoint = stored / "checkpoints/bambi-1.checkpoint"
    result = lw.retrieve(problem, lw.Bambi(**method), seed=1, checkpoint=checkpoint)
    assert result.ln_z == pytest.approx(LN_Z, abs=3 * result.ln_z_error)
    assert len(seen) <= result.model_calls + 8 - 50  # eight identify it, and the survey is stored
