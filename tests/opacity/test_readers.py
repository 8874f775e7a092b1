import pickle
import tracemalloc

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose

from limbwood import InputError
from limbwood.opacity import Table, load_table, molar_mass
from opacity import writers as w


def written(tmp_path, file):
    w.EVERY[file](tmp_path / file)
    return "H2-He" if file in w.PAIRS else "H2O", tmp_path / file


@pytest.mark.parametrize("file", w.EVERY)
def test_every_format_and_unit_gives_one_table(tmp_path, file):
    table = load_table(*written(tmp_path, file), (2.001, 2.999), (800, 2000))
    inside = np.flatnonzero((w.NU >= 3330) & (w.NU <= 5000))[::-1]
    assert_allclose(table.wavelengths, 1e4 / w.NU[inside], rtol=2e-6)
    assert_allclose(table.lower_edges, 1e4 / (w.NU[inside] + 5), rtol=2e-6)
    assert_allclose(table.upper_edges, 1e4 / (w.NU[inside] - 5), rtol=2e-6)
    assert_allclose(table.temperatures, w.T[1:])
    assert table.full_temperatures == (300, 2500)
    if file in w.PAIRS:
        assert_allclose(table.values, w.CIA[1:, inside] * w.LOSCHMIDT**2, rtol=1e-6)
        return
    assert_allclose(table.pressures, w.P, rtol=1e-6)
    assert_allclose(table.g_weights, [] if file in w.SAMPLED else w.WEIGHTS, rtol=1e-6)
    expected = w.SIGMA if file in w.SAMPLED else w.K
    assert_allclose(table.values, expected[:, 1:, inside], rtol=1e-6)


@pytest.mark.parametrize("file", w.EVERY)
def test_a_table_that_is_read_in_pieces_is_the_same(tmp_path, monkeypatch, file):
    arguments = *written(tmp_path, file), (2.001, 2.999), (800, 2600)
    whole = load_table(*arguments)
    monkeypatch.setattr("limbwood.opacity.stored._PIECE", 1)
    assert load_table(*arguments).fingerprint() == whole.fingerprint()


@pytest.mark.parametrize("file", w.EVERY)
def test_a_truncated_file_is_refused(tmp_path, file):
    name, path = written(tmp_path, file)
    whole = path.read_bytes()
    for length in (0, 7, 150, int(0.61 * len(whole)), len(whole) - 5):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=file):
            load_table(name, path)


@pytest.mark.parametrize("file", sorted(set(w.EVERY) - {"si.hdf5"}))
def test_another_absorber_is_refused(tmp_path, file):
    _, path = written(tmp_path, file)
    for name in ("CO2", "O2-Ar"):
        with pytest.raises(InputError, match=r"not of|it has no"):
            load_table(name, path)


@pytest.mark.parametrize("file", ["hitran.cia", "borysow.dat", "opacH2O.dat", "opacCIA.dat"])
def test_text_as_windows_saves_it(tmp_path, file):
    name, path = written(tmp_path, file)
    clean = load_table(name, path).fingerprint()
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b"\n", b" \r\n\r\n"))
    assert load_table(name, path).fingerprint() == clean


@pytest.mark.parametrize(
    ("value", "message"),
    [(np.nan, "2.5 µm and 700 K is nan"), (np.inf, "inf"), (-22.0, "-22"), (30.0, "per gram")],
)
def test_impossible_values_are_refused(tmp_path, value, message):
    sigma = w.SIGMA.copy()
    sigma[2, 1, 200] = value
    w.taurex(tmp_path / "a.h5", sigma)
    with pytest.raises(InputError, match=message):
        load_table("H2O", tmp_path / "a.h5")


def test_negative_rounding_becomes_zero_and_a_zero_wavenumber_is_dropped(tmp_path):
    w.taurex(tmp_path / "a.h5", w.SIGMA - 1e-26, nu=w.NU - 2000)
    table = load_table("H2O", tmp_path / "a.h5")
    assert_allclose(table.values, (w.SIGMA - 1e-26).clip(0)[..., :0:-1], rtol=1e-6)


def test_a_negative_zero_is_valid_and_hides_no_fault(tmp_path):
    sigma = w.SIGMA.copy()
    sigma[0, 0, 0] = -0.0
    w.taurex(tmp_path / "a.h5", sigma)
    assert load_table("H2O", tmp_path / "a.h5").values[0, 0, -1] == 0
    for value, message in ((np.nan, "is nan"), (np.inf, "is inf"), (30.0, "per gram")):
        sigma[2, 1, 200] = value
        w.taurex(tmp_path / "a.h5", sigma)
        with pytest.raises(InputError, match=message):
            load_table("H2O", tmp_path / "a.h5")


def test_unknown_units_and_missing_files_are_named(tmp_path):
    name, path = written(tmp_path, "taurex.h5")
    with h5py.File(path, "a") as file:
        file["xsecarr"].attrs["units"] = "cm^2/g"
    with pytest.raises(InputError, match=r"'xsecarr' is in 'cm\^2/g'"):
        load_table(name, path)
    with pytest.raises(InputError, match=r"cannot read .*absent\.h5"):
        load_table(name, tmp_path / "absent.h5")


def test_a_text_pickle_of_python_2_is_read(tmp_path):
    """Its arrays' bytes are quoted strings, which are not ASCII."""
    raw = "".join(f"\\x{byte:02x}" for byte in np.array([300.0, 900.0], "<f8").tobytes())
    array = (
        "cnumpy.core.multiarray\n_reconstruct\n(cnumpy\nndarray\n(I0\ntS'b'\ntR(I1\n(L2L\nt"
        f"cnumpy\ndtype\n(S'f8'\nI0\nI1\ntR(I3\nS'<'\nNNNI-1\nI-1\nI0\ntbI00\nS'{raw}'\ntb"
    )
    row = "(F1e-55\nF1e-55\nl"
    text = f"(dp0\nS't'\n{array}sS'wno'\n{array}sS'xsecarr'\n({row}{row}ls."
    (tmp_path / "a.db").write_text(text)
    assert load_table("H2-He", tmp_path / "a.db").temperatures.tolist() == [300, 900]


def test_a_pickle_runs_nothing(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    for payload in (MakesAFile(), np.array([{}], dtype=object)):
        (tmp_path / "a.pickle").write_bytes(pickle.dumps({"t": payload}))
        with pytest.raises(InputError, match="save the table as HDF5"):
            load_table("H2O", tmp_path / "a.pickle")
    assert not (tmp_path / "made").exists()


def test_only_a_slice_of_a_huge_table_is_read(tmp_path):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file["p"], file["t"] = np.logspace(-5, 2, 100), np.linspace(100, 3000, 300)
        file["bin_edges"] = np.geomspace(200, 30000, 100_000)
        file.create_dataset("xsecarr", (100, 300, 100_000), "f8", chunks=True, fillvalue=1e-22)
    tracemalloc.start()
    table = load_table("H2O", tmp_path / "huge.h5", (1.4, 1.41), (1000, 1050))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7
    assert_allclose(table.values, 1e-22)
    with pytest.raises(InputError, match="12 GB, above the limit"):
        load_table("H2O", tmp_path / "huge.h5")


def test_bands_of_a_pair_have_their_own_temperatures(tmp_path):
    far, near = np.arange(100.0, 201), np.arange(4000.0, 4201, 2)
    blocks = [(200, far, 1), (400, far, 3), (300, near, 5)]
    text = "".join(w.cia_block(t, nu, [k * 1e-45] * nu.size) for t, nu, k in blocks)
    (tmp_path / "a.cia").write_text(text)
    table = load_table("He-H2", tmp_path / "a.cia")
    at = np.searchsorted(table.wavelengths, 1e4 / np.array([150, 2000, 4100]))
    expected = [[1, 0, 5], [2, 0, 5], [3, 0, 5]]
    assert_allclose(table.values[:, at] / (1e-45 * w.LOSCHMIDT**2), expected, rtol=1e-5)


@pytest.mark.parametrize(
    "ends", ["  5000.00010000.000", "5000 10000", "5000.000000 10000.000000", "5.0e+03 1.0e+04"]
)
def test_a_pairs_header_may_write_its_numbers_in_any_way(tmp_path, ends):
    block = "H2-H2 {} 2 {} 2e-45\n5000 1e-45\n10000 2e-45\n"
    (tmp_path / "a.cia").write_text(block.format(ends, 200) + block.format(ends, "3.0e+03"))
    table = load_table("H2-H2", tmp_path / "a.cia")
    assert list(table.temperatures) == [200, 3000]
    assert_allclose(table.values / (1e-45 * w.LOSCHMIDT**2), [[2, 1]] * 2, rtol=1e-5)


def test_measured_cross_sections_are_held_beyond_their_temperatures(tmp_path):
    nu, shape = np.linspace(2800, 3100, 33), np.r_[-0.1, np.arange(1, 33)] * 1e-21
    (tmp_path / "cold.xsc").write_text(w.xsc_block(278, nu, shape))
    warm = w.xsc_block(323, nu, 9 * shape) + w.xsc_block(323, nu, 2 * shape, torr=7.5)
    (tmp_path / "warm.xsc").write_text(warm)
    table = load_table("DMS", tmp_path)
    assert_allclose(table.temperatures, [50, 278, 323, 5000])
    assert_allclose(table.values[0], np.outer([1, 1, 2, 2], shape.clip(0)[::-1]), rtol=1e-6)
    assert table.source["reliable_temperatures"] == [278, 323]
    assert table.transparent == (False, False)
    (tmp_path / "warm.xsc").write_text(warm[:-11] + "\n")
    with pytest.raises(InputError, match="should have 33 values, not 32"):
        load_table("DMS", tmp_path)


def flat(name, wavelengths, **fields):
    pressures = [] if "-" in name else [1.0]
    values = np.ones((*[1] * len(pressures), 1, len(wavelengths)))
    axes = {"wavelengths": wavelengths, "pressures": pressures, "temperatures": [500]}
    return Table(name=name, values=values, **axes, **fields)


@pytest.mark.parametrize(
    ("name", "start", "wanted", "clear"),
    [
        ("H2-H2", 1.0, 0.3, True),
        ("H2-H2", 2.0, 0.3, False),
        ("CO", 0.5, 0.3, True),
        ("CO", 0.5, 0.12, False),
        ("CO", 4.0, 0.3, False),
        ("H2O", 1.1, 0.8, False),
        ("SO2", 0.5, 0.3, False),
    ],
)
def test_transparent_only_where_known(name, start, wanted, clear):
    table = load_table(name, flat(name, np.geomspace(start, 5, 300)), (wanted, 9))
    assert table.transparent == (clear, False)


def test_cells_do_not_span_a_gap():
    table = flat("CO", [1, 1.001, 1.002, 2, 2.002, 2.004])
    assert_allclose(table.upper_edges[2], 1.0025, rtol=1e-5)
    assert_allclose(table.lower_edges[3], 1.999, rtol=1e-5)


def test_a_cut_encloses_any_range_tightly():
    rng, whole = np.random.default_rng(0), flat("CO", np.geomspace(1, 5, 40))
    for low, high in np.sort(rng.uniform(1, 5, (50, 2))):
        kept = load_table("CO", whole, (low, high)).wavelengths
        assert kept[0] <= low < kept[1]
        assert kept[-2] < high <= kept[-1]


def test_molar_masses():
    expected = {"H2O": 18.015, "He": 4.0026, "DMS": 62.13, "HDO": 19.021, "13CO": 29.002}
    assert {gas: molar_mass(gas) for gas in expected} == pytest.approx(expected, rel=2e-4)
    for slip, hint in {"H20": "H2O", "co2": "CO2", "water": "formula", "": "formula"}.items():
        with pytest.raises(InputError, match=hint):
            molar_mass(slip)
