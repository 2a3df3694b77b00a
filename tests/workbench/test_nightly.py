import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "labelling.md"


def test_the_manuals_nightly_job(diner_template, travel_model, tmp_path):
    shutil.copytree(diner_template, tmp_path / "support")
    shutil.copytree(travel_model, tmp_path / "support-model")
    script = tmp_path / "nightly.sh"
    script.write_text(re.search(r"nightly.sh\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1])
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}

    def night():
        return subprocess.run(["sh", script], env=environment, capture_output=True, text=True)

    quiet = night()
    assert (quiet.returncode, quiet.stdout, quiet.stderr) == (0, "", "")

    (tmp_path / "todo" / "0-earlier").mkdir()
    (tmp_path / "todo" / "0-earlier" / "chats.csv").write_bytes("text\nit’s a".encode() + b"\xe9\n")
    rows = ["chat,sender,message", "1,customer,my parcel never came", ",customer,of no chat"]
    (tmp_path / "inbox" / "new chats.csv").write_text("\n".join(rows))
    done = night()
    assert done.returncode == 1
    assert "0-earlier/chats.csv, line 2" in done.stderr
    summary = json.loads(done.stdout)
    assert (summary["user_turns"], summary["bad_records"]) == (1, 1)
    assert summary["sent"]["new_dialogues"] == summary["unsure_turns"]
    assert "my parcel never came" in (tmp_path / summary["files"][0]).read_text()
    assert [path.name for path in tmp_path.glob("done/*/*")] == ["new chats.csv"]
    assert [path.name for path in tmp_path.glob("todo/*")] == ["0-earlier"]
