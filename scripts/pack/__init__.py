"""The parts of build_pack.py."""
