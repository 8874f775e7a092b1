"""Runs the command line as `python -m limbwood`."""

from limbwood.cli.main import main

if __name__ == "__main__":  # spawned worker processes import this module too
    main()
