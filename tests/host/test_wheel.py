import subprocess
import sys
import zipfile

from tests.support.servers import ROOT

PACKAGES = ("vendostore", "threads", "knowledge", "elicitation")
SHIPPED = {".py", ".typed", ".sql", ".html", ".css", ".js", ".svg"}


def test_the_wheel_holds_the_code_and_its_data_and_nothing_else(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}

    files = (file for package in PACKAGES for file in (ROOT / package).rglob("*") if file.suffix in SHIPPED)
    assert packed == {file.relative_to(ROOT).as_posix() for file in files}
    assert {"threads/sql/write_turn.sql", "elicitation/inbox/static/inbox.js"} < packed
