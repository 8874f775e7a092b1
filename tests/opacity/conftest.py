import pytest

from limbwood.cli.main import main


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LIMBWOOD_OPACITY_DIR", str(tmp_path / "folder"))
    return tmp_path / "folder"


@pytest.fixture
def command(capsys):
    """Run `limbwood opacity ...`, check its exit status, and return all that it printed."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(["opacity", *map(str, arguments)])
        printed = "".join(capsys.readouterr())
        assert stopped.value.code == status, printed
        return printed

    return run
