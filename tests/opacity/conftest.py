import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LIMBWOOD_OPACITY_DIR", str(tmp_path / "folder"))
    return tmp_path / "folder"


@pytest.fixture
def command(limbwood):
    """Run `limbwood opacity ...`, check its exit status, and return all that it printed."""

    def run(*arguments, status=0):
        code, out, err = limbwood("opacity", *arguments)
        assert code == status, out + err
        return out + err

    return run
