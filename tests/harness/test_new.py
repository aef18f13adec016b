"""gclab new: copies work under their own names, and a refusal changes nothing."""
import shlex
from pathlib import Path

import pytest

from gclab import build, collectors


def contents(folder):
    return {path.relative_to(folder): path.read_bytes()
            for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("original", collectors.builtin(), ids=lambda each: each.name)
def test_a_copy_differs_only_in_name(gclab, tmp_path, original):
    gclab("new", tmp_path / "mine", "--from", original.name)
    before, after = contents(original.folder), contents(tmp_path / "mine")
    assert before.keys() - {Path("check-log")} == after.keys()
    changed = [new.strip() for name in after
               for old, new in zip(before[name].splitlines(), after[name].splitlines(), strict=True)
               if old != new]
    assert changed == [b'.name = "mine",']


@pytest.mark.long
@pytest.mark.parametrize("original", collectors.builtin(), ids=lambda each: each.name)
def test_a_copy_passes_the_check(gclab, tmp_path, original):
    gclab("new", "mine", "--from", original.name, cwd=tmp_path)
    assert build.describe(collectors.resolve(str(tmp_path / "mine"))) == {
        **build.describe(original), "name": "mine"}
    gclab("check", "./mine", "--quick", cwd=tmp_path)


def test_a_copy_needs_programs_of_its_own_only_once_its_fast_paths_differ(gclab, tmp_path):
    gclab("new", tmp_path / "mine", "--from", "nogc")
    mine = collectors.resolve(str(tmp_path / "mine"))
    header = mine.folder / "gc_fast_paths.h"
    for is_edited in (False, True):
        header.write_text(header.read_text() + "#define EDITED\n" * is_edited)
        assert build.describe(mine)["name"] == "mine"
        assert (build.output_folder(mine) / "mutators").exists() == is_edited


def test_any_name_stays_text_through_two_copies(gclab, tmp_path):
    name = 'Zoë\'s "gc" \\1 $(x) };'
    gclab("new", tmp_path / "first \"};", "--from", "nogc")
    said = gclab("new", name, "--from", tmp_path / "first \"};", cwd=tmp_path).stdout
    assert shlex.split(said.splitlines()[-1]) == ["Next:", "gclab", "check", f"./{name}", "--quick"]
    assert build.describe(collectors.resolve(str(tmp_path / name)))["name"] == name


def test_an_empty_folder_is_filled(gclab, tmp_path):
    gclab("new", ".", cwd=tmp_path)
    assert f'.name = "{tmp_path.name}"' in (tmp_path / "semispace.c").read_text()


@pytest.mark.parametrize("arguments, message", [
    (["work"], "already exists"),
    (["work/semispace.c"], "already exists"),
    (["work/semispace.c/mine"], "cannot write"),
    (["mine", "--from", "marksweeep"], "did you mean 'marksweep'"),
    (["mine", "--assignment", "semispaec"], "'semispace'"),
    (["mine", "--assignment", "barrier", "--from", "copying"], "not allowed with"),
    (["mine", "--from", "./work"], "none of its C files defines gc_collector"),
])
def test_a_refusal_changes_nothing(gclab, tmp_path, arguments, message):
    (tmp_path / "work").mkdir()
    for name in ("semispace.c", "gc_fast_paths.h"):
        (tmp_path / "work" / name).write_text("/* a week's work */")
    before = contents(tmp_path)
    assert message in gclab("new", *arguments, status=2, cwd=tmp_path).stderr
    assert contents(tmp_path) == before and not (tmp_path / "mine").exists()
