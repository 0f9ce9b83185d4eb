"""The manual agrees with itself, the command and the source."""

import re

from conftest import SOURCE


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_of_the_installed_manual_leads_somewhere(installed):
    pages = list(installed.rglob("*.md"))
    assert len(pages) > len(list(SOURCE.glob("docs/*.md")))
    for page in pages:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors_of(target)), (page, path)


def test_the_readme_lists_every_page():
    readme = (SOURCE / "README.md").read_text()
    listed = set(re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", readme, re.MULTILINE))
    assert listed == {page.name for page in SOURCE.glob("docs/*.md")}


def test_the_page_on_lapack_lists_every_routine():
    rows = (SOURCE / "core/lapack/routines.def").read_text()
    names = re.findall(r"^UPDRAFT_LAPACK\((\w+), (\w+),", rows, re.MULTILINE)
    table = (SOURCE / "docs/lapack.md").read_text().split("##")[0]
    assert names
    assert {name for pair in names for name in pair} <= set(
        re.findall(r"\w+", table.replace("dqr", "qr"))
    )


def test_includes_follow_the_table_of_folders():
    table = (SOURCE / "docs/architecture.md").read_text().split("## Folders")[1].split("##")[0]
    rows = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", table, re.MULTILINE)
    assert {folder for folder, _ in rows} >= {"core", "shim"}
    for folder, others in rows:
        allowed = {folder, "core", *re.findall(r"`(\w+)`", others)}
        for file in (SOURCE / folder).rglob("*.*"):
            assert set(re.findall(r'#include "(\w+)/', file.read_text())) <= allowed, file


def test_the_man_page_is_clean_and_has_every_command_and_flag(user):
    page = user.run(f"groff -man -ww -Tascii -P-cbu -rLL=500n {user.prefix}/share/man/man1/*")
    assert "warning" not in page.split("NAME")[0] and "troff:" not in page
    commands = re.findall(r"^  (\w+)  ", user.run("updraft --help"), re.MULTILINE)
    assert "run" in commands
    helps = "".join(user.run(f"updraft {command} --help") for command in ["", *commands])
    for command in commands:
        assert f"updraft {command}" in page
    flag = r"--(?:no-)?([a-z0-9-]+)"
    listed = re.findall(rf"^  (?:-h,)?{flag}", helps, re.MULTILINE)
    assert set(re.findall(flag, page)) == set(listed)
