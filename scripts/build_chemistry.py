"""Write the embedded equilibrium constants, in FastChem's format. Needs `pip install cantera`.

Each is fitted to the NASA polynomials (McBride, Gordon & Reno 1993) in Cantera's nasa_gas.yaml,
for the reaction that makes a molecule from its atoms at a standard pressure of 1 bar.
"""

from pathlib import Path

import cantera
import numpy as np

from limbwood.atmosphere.fastchem import SOLAR_ABUNDANCES, hill_name

TARGET = Path(__file__).resolve().parents[1] / "python/limbwood/data/chemistry/log_k.dat"
HEADER = """\
# ln K = a1/T + a2 ln T + a3 + a4 T + a5 T^2, from atoms, at 1 bar
# Fitted to the NASA polynomials of McBride, Gordon & Reno (1993), NASA TM-4513
# Where a formula has isomers, only the most stable at 1000 K is kept
"""


def gibbs(species: cantera.Species, kelvin: np.ndarray) -> np.ndarray:
    """G / RT."""
    thermo = species.thermo
    return np.array([thermo.h(t) / t - thermo.s(t) for t in kelvin]) / cantera.gas_constant


def main() -> None:
    everything = cantera.Species.list_from_file("nasa_gas.yaml")
    stable: dict[str, cantera.Species] = {}
    for species in sorted(everything, key=lambda one: -gibbs(one, np.array([1000.0]))[0]):
        atoms = species.composition
        if set(atoms) <= set(SOLAR_ABUNDANCES) and atoms.get("C", 0) <= 3:
            stable[hill_name({atom: round(count) for atom, count in atoms.items()})] = species

    kelvin = np.geomspace(200, 4000, 200)
    terms = np.stack([1 / kelvin, np.log(kelvin), kelvin**0, kelvin, kelvin**2], axis=1)
    entries = []
    for name, species in sorted(stable.items()):
        atoms = species.composition
        if sum(atoms.values()) == 1:
            continue
        ln_k = sum(count * gibbs(stable[f"{atom}1"], kelvin) for atom, count in atoms.items())
        scale = np.abs(terms).max(axis=0)
        fitted = np.linalg.lstsq(terms / scale, ln_k - gibbs(species, kelvin))[0] / scale
        formula = " ".join(f"{atom} {count:g}" for atom, count in atoms.items())
        numbers = "  ".join(f"{value:.10e}" for value in fitted)
        entries.append(f"{name} {name} : {formula} # NASA\n  {numbers}\n")
    TARGET.write_text(HEADER + "\n".join(entries))


if __name__ == "__main__":
    main()
