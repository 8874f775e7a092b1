import pytest

import limbwood as lw
from limbwood.cli.main import main


def load(name, folder, *options):
    with pytest.raises(SystemExit, match="0"):
        main(["example", name, "--out", str(folder), "--no-run", *map(str, options)])
    return lw.load_run(folder / "run.toml")


def test_k2_18b_goes_from_its_files_to_methane(shared_data, tmp_path):
    problem = load("k2-18b", tmp_path, "--data", shared_data / "spectra")
    result = lw.retrieve(problem, lw.Nested(live_points=50), threads=1)
    assert result.quantiles("gases.CH4", [0.05])[0] > -5
    assert result.quantiles("gases.NH3", [0.95])[0] < -3


def test_wasp_107b_is_read_as_saved_and_carries_table_error(shared_data, tmp_path):
    problem = load("wasp107b", tmp_path, "--data", shared_data / "spectra")
    assert problem.dataset_names == ["SOSS", "G395H"]
    assert problem.model_error.all()
