import csv

import numpy as np
import pytest

from limbwood import read_spectrum


def test_every_published_file_is_read_to_its_manifest(shared_data):
    folder = shared_data / "spectra"
    with (folder / "manifest.csv").open() as manifest:
        entries = list(csv.DictReader(manifest))
    assert entries
    for entry in entries:
        spectrum = read_spectrum(folder / entry["file"])
        assert len(spectrum) == int(entry["n_points"]), entry["file"]
        for key, column in [
            ("wavelength", "first_wavelength_um"),
            ("half_width", "first_half_width_um"),
            ("depth", "first_depth"),
            ("depth_error", "first_depth_error"),
        ]:
            if entry[column]:
                tolerance = 1e-4 if key == "depth_error" else 2e-6
                expected = pytest.approx(float(entry[column]), rel=tolerance)
                assert getattr(spectrum, key)[0] == expected, (entry["file"], key)


def test_inferred_bins_stay_out_of_the_nirspec_detector_gap(shared_data):
    spectrum = read_spectrum(shared_data / "spectra" / "K2-18b_NIRSPEC.txt")
    assert np.diff(spectrum.wavelength).max() > 0.09
    np.testing.assert_allclose(2 * spectrum.half_width, 6.7e-4, rtol=0.06)
