"""Holds the manual to the tree: its links, its excerpts, and the files and flags that it names."""

import re
import subprocess

import pytest
from checkout import ROOT
from pages import PAGES, anchors_of, blocks_of, contains, prose_of

# Where an excerpt in each language may come from.
SOURCES = {
    "c": ["examples/*.c"],
    "cmake": ["examples/*/CMakeLists.txt"],
    "cpp": ["examples/**/*.cc", "passes/*/*.cc", "passes/*/*.h"],
    "py": ["examples/*.py"],
    "starlark": ["examples/*/WORKSPACE"],
}
FOLDERS = (
    "base|benchmarks|codegen|examples|hlo|packaging|passes|python|runtime|scripts|target|tests"
    "|thunks|tools|xla_gpu"
)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def output_of(tool, flag):
    command = [ROOT / "bazel-bin/tools" / tool, flag]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https:)([^)]+)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


@each_page
def test_the_files_that_it_names_exist(page):
    for name in re.findall(rf"`((?:{FOLDERS})/[\w/.*]*)`", prose_of(page)):
        assert list(ROOT.glob(name)), name


@each_page
def test_excerpts_are_from_the_source(page):
    for block in blocks_of(page):
        if block.language in {"", "python", "sh", "text"}:
            continue
        files = [file for pattern in SOURCES[block.language] for file in ROOT.glob(pattern)]
        assert any(contains(file.read_text(), block.text) for file in files), block.place


def test_the_readme_lists_every_page():
    linked = set(re.findall(r"\(docs/(\w+\.md)\)", prose_of(PAGES[0])))
    assert linked == {page.name for page in PAGES[1:]}


@pytest.mark.parametrize(
    ("tool", "page"), [("hlo-opt", "tools.md"), ("hlo-run", "tools.md"), ("hlo-tune", "tuning.md")]
)
def test_every_flag_is_described(tool, page):
    flags = set(re.findall(r"^  --([\w-]+)", output_of(tool, "--help"), re.MULTILINE))
    described = re.findall(r"`--([\w-]+)", prose_of(ROOT / "docs" / page))
    options = re.findall(r"`(\w+)`", prose_of(ROOT / "docs/options.md"))
    assert len(flags) > 10
    assert flags - {*described, *options, "help"} == set()


@pytest.mark.parametrize(
    ("excerpt", "found"),
    [("b  c", True), ("a ... d", True), ("a...\n  d", True), ("a c", False), ("d ... a", False)],
)
def test_an_excerpt_must_keep_its_order(excerpt, found):
    assert contains("a b\nc d", excerpt) == found
