import pytest


@pytest.fixture
def limbwood(limbwood, tmp_path, monkeypatch):
    """Runs a command in a scratch folder. Gives its output, or its message if it should fail."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        code, out, err = limbwood(*line.split(), *more)
        assert code == status, err
        return err if status else out

    return run
