"""The manual holds together: every page is listed, and every link leads somewhere."""

import re
import runpy

import pytest

from halocline_app.shell.manual import anchor_of, contents
from halocline_resources import manual_folder

FOLDER = manual_folder()
PAGES = [*sorted(FOLDER.rglob("*.md")), FOLDER.parent / "README.md", FOLDER.parent / "CHANGELOG.md"]


def test_the_contents_list_every_page():
    listed = {path for _, path in contents() if path}
    assert listed == set(FOLDER.rglob("*.md")) - {FOLDER / "README.md"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(FOLDER.parent)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in map(anchor_of, headings), f"{target}#{anchor}"


def test_the_api_reference_follows_the_docstrings():
    pages = runpy.run_path(str(FOLDER.parent / "packaging" / "api_reference.py"))["pages"]()
    for path, text in pages.items():
        assert path.read_text("utf-8") == text, "Run `make reference`."
