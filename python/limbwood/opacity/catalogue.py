"""Where publication-grade tables are published."""

from dataclasses import dataclass

from limbwood.errors import InputError

# The isotopologue, the line list, and the SHA-256 that other projects record for its cross-sections
_EXOMOLOP = {
    "H2O": (
        "1H2-16O",
        "POKAZATEL",
        "ba9d455db93809661aee79e7d322fde19da0236af1c1a9bb68f5b24735efb7fb",
    ),
    "CO": ("12C-16O", "Li2015", "4f66cfca115eeb76fd8580bdf10f616db038d928b4af9d18ddc0c584a7116596"),
    "CO2": (
        "12C-16O2",
        "UCL-4000",
        "de25847fada9879ee11dc9bfd031b57e8747bbef108d05c242b62c2cfe82b314",
    ),
    "CH4": ("12C-1H4", "MM", None),
    "NH3": (
        "14N-1H3",
        "CoYuTe",
        "e5069a45aabffad377e26cb8025ae051ed64c3109ab31d41cff9081461bba8e7",
    ),
    "HCN": (
        "1H-12C-14N",
        "Harris",
        "9d0a50c7a08a788d52c8947787bdd6be59acd9a00960ee59d3f15fba979fb3df",
    ),
    "SO2": ("32S-16O2", "ExoAmes", None),
    "H2S": ("1H2-32S", "AYT2", None),
    "C2H2": ("12C2-1H2", "aCeTY", None),
}
_PAIRS = ("H2-H2", "H2-He")
NAMES = (*_EXOMOLOP, *_PAIRS)


@dataclass(frozen=True)
class Entry:
    urls: list[str]  # tried in turn
    credit: str
    sha256: str | None = None


def look_up(name: str, *, correlated_k: bool = False) -> Entry:
    if name in _PAIRS:
        return Entry([f"https://hitran.org/data/CIA/main/{name}_2011.cia"], "HITRAN")
    if name not in _EXOMOLOP:
        raise InputError(
            f"no address is known for {name}, only for {', '.join(NAMES)}; give one with --url"
        )
    slug, line_list, sha256 = _EXOMOLOP[name]
    stem = f"https://www.exomol.com/db/{name}/{slug}/{line_list}/{slug}__{line_list}"
    kind = "R1000_0.3-50mu.ktable.petitRADTRANS" if correlated_k else "R15000_0.3-50mu.xsec.TauREx"
    joints = ("__", ".") if name == "H2O" else (".", "__")
    return Entry(
        [f"{stem}{joint}{kind}.h5" for joint in joints],
        f"ExoMolOP (Chubb et al. 2021; CC BY-SA 4.0), line list {line_list}",
        None if correlated_k else sha256,
    )
