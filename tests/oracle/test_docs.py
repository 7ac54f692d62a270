"""The commands and models in the manual work as printed."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    ("page", "folder"), [("docs/tutorial.md", "rainfall"), ("examples/social/README.md", "social")]
)
def test_the_commands_of_a_page_run(tmp_path, page, folder):
    shutil.copytree(ROOT / "examples" / folder, tmp_path, dirs_exist_ok=True)
    path = f"{Path(os.environ['IOANET']).parent}{os.pathsep}{os.environ['PATH']}"
    script = "".join(blocks(page, "sh"))
    done = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env={"PATH": path}, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("(exact") >= script.count("ioanet check")


def test_the_example_of_a_model_file_means_what_it_says(ioanet, tmp_path):
    (tmp_path / "model.toml").write_text(blocks("docs/model-file.md", "toml")[0], encoding="utf-8")
    [result] = ioanet("check", tmp_path / "model.toml", 'P=? [ X "both" ]')["results"]
    assert result["value"] == pytest.approx(0.01 * 0.7 * 0.7 + 2 * 0.09 * 0.7 * 0.2)
