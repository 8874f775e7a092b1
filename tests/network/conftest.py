import pytest

from limbwood.cli.main import main


@pytest.fixture
def limbwood(capsys, tmp_path, monkeypatch):
    """Runs a command in a scratch folder. Gives its output, or its message if it should fail."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return err if status else out

    return run
