import pytest

from tests.lab.cache import cached


@pytest.fixture(autouse=True)
def _scratch_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def writing(name):
    return lambda directory: (directory / name).touch()


def contents(directory):
    return [path.name for path in directory.iterdir()]


def test_builds_once_for_each_recipe():
    assert contents(cached("image", "old", writing("first"))) == ["first"]
    assert contents(cached("image", "old", writing("second"))) == ["first"]
    assert contents(cached("image", "new", writing("third"))) == ["third"]


def test_interrupted_build_is_begun_again():
    def interrupted(directory):
        writing("half")(directory)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("image", "recipe", interrupted)
    assert contents(cached("image", "recipe", writing("whole"))) == ["whole"]
