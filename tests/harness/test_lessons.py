"""Every lesson is whole, and its commands work as they are written."""

import re
import shlex

import pytest

from gclab.paths import ROOT

FOLDER = ROOT / "docs/lessons"
LESSONS = sorted(FOLDER.glob("[0-9]*.md"))


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda page: page.stem)
def test_commands(lesson, gclab, tmp_path):
    commands = list(map(shlex.split, re.findall(r"(?m)^\./gclab (.*)", lesson.read_text())))
    assert ["show", lesson.stem] in [command[:2] for command in commands]
    assert ["run", lesson.stem] in commands
    for command in commands:
        if command[0] == "run":
            gclab(*command, "--dry-run", "-o", tmp_path / "run", cwd=tmp_path)
        else:
            gclab(*command, cwd=tmp_path)
            assert (tmp_path / command[-1]).stat().st_size


def test_each_is_listed_has_its_parts_and_links_to_what_exists():
    index = FOLDER / "README.md"
    assert re.findall(r"\]\((\d.*?)\)", index.read_text()) == [page.name for page in LESSONS]
    for page in LESSONS:
        assert re.findall(r"(?m)^## (.*)", page.read_text()) == ["Watch", "Question", "Experiment"]
    for page in [index, *LESSONS]:
        for target in re.findall(r"\]\((.*?)\)", page.read_text()):
            assert (FOLDER / target).exists(), f"{page.name}: {target}"
