"""The commands example, spectrum and check, run files, and start-up."""

import io
import subprocess
import sys

import numpy as np
import pytest

import limbwood as lw
from limbwood.cli.example import EXAMPLES


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "limbwood", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pydantic", "matplotlib", "scipy", "rich.console"}


def test_spectrum_of_an_opaque_ball(limbwood, fixed_run_file):
    # With no absorber above a deck at the reference pressure, the depth is (Rp / Rs)².
    run = fixed_run_file(
        {
            "[gases]\nH2O = 1e-4": "[clouds]\ntop_pressure = 1e-5",
            "= 0.1": "= 1e-5",
            "1.20,": "1.60,",
        }
    )
    status, printed, _ = limbwood("spectrum", run)
    assert (status, printed.splitlines()[0]) == (0, "wavelength_um,depth")
    wavelength, depth = np.loadtxt(io.StringIO(printed), delimiter=",", skiprows=1).T
    assert list(wavelength) == [1.60, 1.28, 1.36, 1.44, 1.52]
    assert depth == pytest.approx((1.35 * 71492 / (1.16 * 695700)) ** 2, abs=1e-7)


def test_run_files_as_people_save_them(limbwood, fixed_run_file):
    run = fixed_run_file()
    clean = limbwood("spectrum", run)
    text = run.read_text().replace("[[data]]", "[data]").replace("1.16", '"807012 km"')
    run.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert limbwood("spectrum", run) == clean


def test_every_path_is_taken_from_the_run_files_folder(run_file, tmp_path, monkeypatch):
    extra = f"""[opacity]
        H2O = "tables/water.h5"
        H2-H2 = "{tmp_path.parent}/pairs.cia"
        [limbs.evening.clouds]
        mie = {{ refractive_index = "index.txt", radius = 1, abundance = 1e-15 }}
        [gases]"""
    run_file({"[gases]": extra, "file =": 'covariance = "../c.npy"\nfile ='})
    monkeypatch.chdir(tmp_path.parent)
    assert set(lw.read_run(f"{tmp_path.name}/run.toml").files()) == {
        tmp_path / "tables/water.h5",
        tmp_path.parent / "pairs.cia",
        tmp_path / "index.txt",
        tmp_path / "spectrum.csv",
        tmp_path / "../c.npy",
    }


def test_table_error_is_carried_unless_switched_off(run_file):
    assert lw.load_run(run_file({"table_error = false": ""})).model_error.all()
    assert not lw.load_run(run_file()).model_error.any()


def test_check(limbwood, run_file, tmp_path):
    status, printed, _ = limbwood("check", run_file())
    assert status == 0
    for phrase in ("5 points from 1.2 to 1.52", "60 ppm", "H2-He: embedded", "planet.radius"):
        assert phrase in printed
    assert "Warning" not in printed
    figure = tmp_path / "run.check.png"
    assert figure.read_bytes().startswith(b"\x89PNG")
    assert limbwood("check", run_file(), "--out", figure).status == 2


def test_check_takes_a_run_with_no_priors(limbwood, fixed_run_file, tmp_path):
    status, printed, _ = limbwood("check", fixed_run_file())
    assert status == 0
    assert "H2O: embedded" in printed and "Parameters: 0" in printed
    assert (tmp_path / "run.check.png").exists()


def test_check_finds_priors_that_miss_the_data(limbwood, run_file):
    printed = limbwood("check", run_file({"[1.3, 1.4]": "[1.0, 1.1]"})).out
    assert "5 of 5 points lie over 4σ beyond every draw" in printed


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_whole_or_asks_for_data(name, limbwood, tmp_path):
    status, _, message = limbwood("example", name, "--out", tmp_path, "--no-run")
    if all(path.exists() for path in lw.read_run(EXAMPLES[name]).files()):
        assert status == 0
        assert lw.read_run(tmp_path / "run.toml").spectra()
        assert (tmp_path / "CREDITS.md").exists()
    else:
        assert (status, list(tmp_path.iterdir())) == (2, [])
        assert "--data" in message


def test_an_edited_example_is_kept(limbwood, tmp_path):
    command = ("example", "wasp39b", "--out", tmp_path, "--no-run")
    assert limbwood(*command).status == limbwood(*command).status == 0
    run = tmp_path / "run.toml"
    run.write_text("# mine")
    status, _, message = limbwood(*command)
    assert (status, run.read_text()) == (2, "# mine")
    assert "limbwood retrieve" in message
    assert limbwood(*command, "--overwrite").status == 0
    assert run.read_bytes() == EXAMPLES["wasp39b"].read_bytes()


def test_an_example_with_the_users_data(limbwood, run_file, tmp_path, monkeypatch, no_figures):
    (tmp_path / "shipped").mkdir()
    monkeypatch.setitem(EXAMPLES, "small", run_file().rename(tmp_path / "shipped" / "small.toml"))
    for out, data in (("a", tmp_path / "spectrum.csv"), ("b", tmp_path)):
        assert limbwood("example", "small", "--out", tmp_path / out, "--data", data).status == 0
        assert lw.load_result(tmp_path / out / "result.h5").converged
    for name, data in (("small", tmp_path / "shipped"), ("wasp39b", tmp_path)):
        status, _, message = limbwood("example", name, "--out", tmp_path / "c", "--data", data)
        assert status == 2
        assert "--data" in message


def test_unknown_example(limbwood, tmp_path):
    status, _, message = limbwood("example", "wasp93b", "--out", tmp_path)
    assert status == 2
    assert "wasp39b" in message
    assert "wasp39b  " in limbwood("example", "--help").out
