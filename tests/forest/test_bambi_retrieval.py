"""BAMBI on a transit, from the command line."""

import json

import pytest

import limbwood as lw


def test_a_retrieval_and_its_follow_up(run_file, tmp_path, limbwood, no_figures):
    def retrieve(out, *words):
        status, _, said = limbwood("retrieve", run_file, "--out", tmp_path / out, *words)
        assert not status, said
        return json.loads((tmp_path / out / "summary.json").read_text())

    plain = lw.retrieve(lw.load_run(run_file), "nested")
    first = retrieve("first", "--method", "bambi")
    run_file.write_text(run_file.read_text() + '[method]\nname = "bambi"\nnetworks = "first"\n')
    second = retrieve("second")
    assert max(first["model_calls"], second["model_calls"]) < 0.3 * plain.model_calls
    assert second["diagnostics"]["passes"] == 1 < first["diagnostics"]["passes"]
    for found in (first, second):
        assert found["ln_z"] == pytest.approx(plain.ln_z, abs=4 * plain.ln_z_error)
        for name, summary in found["parameters"].items():
            low, median, high = plain.quantiles(name)
            assert summary["median"] == pytest.approx(median, abs=0.075 * (high - low))
