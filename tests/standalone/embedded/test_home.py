import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import platformdirs
import pytest

from vendostore.standalone.embedded.errors import EmbeddedError
from vendostore.standalone.embedded.home import Home


def test_the_home_comes_from_the_environment_or_the_platform(monkeypatch, tmp_path):
    monkeypatch.setenv("VENDOSTORE_HOME", str(tmp_path))
    assert Home.locate() == Home(tmp_path)
    monkeypatch.setenv("VENDOSTORE_HOME", "")
    assert Home.locate() == Home(platformdirs.user_data_path("vendostore"))


def test_every_spelling_of_a_folder_is_the_same_home(monkeypatch, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "store")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    spellings = ["store", "store/", "~/store", "link", "other/../store"]
    assert {Home(spelling) for spelling in spellings} == {Home(tmp_path / "store")}


def test_addresses_create_nothing_and_import_nothing_heavy(new_home, python):
    home = new_home()
    script = """
        home.database_settings(), home.redis_url, home.pid("postgres")
        print([name for name in ("django", "psycopg", "rattler") if name in sys.modules])
    """
    assert python(home, script).communicate()[0] == "[]\n"
    assert not home.path.exists()


@pytest.mark.parametrize("length", range(60, 110, 7))
def test_socket_paths_fit_on_every_platform(length):
    first, second = Home("/" + "a" * length), Home("/" + "a" * length + "b")
    assert len(bytes(first.postgres_socket)) <= 103
    assert first.sockets != second.sockets


def test_racing_callers_get_one_private_secret(new_home):
    home = new_home()
    barrier = threading.Barrier(8)
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(lambda _: (barrier.wait(), home.secret_key())[1], range(8)))
    assert keys == {Home(home.path).secret_key()}
    assert len(keys.pop()) >= 50
    assert [file.name for file in home.path.iterdir()] == ["secret_key"]
    assert stat.S_IMODE((home.path / "secret_key").stat().st_mode) == 0o600
    assert new_home("other").secret_key() != home.secret_key()


def test_a_secret_saved_by_an_editor_is_the_same_secret(new_home):
    home = new_home()
    key = home.secret_key()
    (home.path / "secret_key").write_bytes(b"\xef\xbb\xbf" + key.encode() + b"\r\n")
    assert home.secret_key() == key


def test_an_empty_or_exposed_secret_is_refused_and_not_replaced(new_home):
    home = new_home()
    home.secret_key()
    file = home.path / "secret_key"
    file.write_text("")
    with pytest.raises(EmbeddedError, match="secret_key is empty"):
        home.secret_key()
    file.chmod(0o644)
    with pytest.raises(EmbeddedError, match="chmod go-rwx"):
        home.secret_key()
    assert file.read_text() == ""


def test_a_home_that_cannot_be_made_names_the_folder_and_the_fix(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(EmbeddedError, match=r"file/store: .*VENDOSTORE_HOME"):
        Home(tmp_path / "file" / "store").secret_key()
