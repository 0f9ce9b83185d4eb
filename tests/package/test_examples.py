"""Each example runs by the commands at its head, against an installed Updraft."""

import re

import pytest

# For each, the size to run at, and the fewest calls that must then be offloaded.
EXAMPLES = {
    "convolution.f90": (60, {"dgemm": 1, "fftw_dft_r2c": 1, "fftw_dft_c2r": 1}),
    "deblur.m": (60, {"dpotrf": 1, "fftw_dft_r2c": 2, "fftw_dft": 1}),
    "diffusion.c": (12, {"fftw_dft_r2c": 20, "fftw_dft_c2r": 20}),
    "principal_axes.py": (60, {"dsyrk": 1, "dsyevd": 1, "dgemm": 1}),
    "product.c": (100, {"dgemm": 1}),
    "ranks.c": (100, {"dgemm": 2}),
    "regions.c": (100, {"dgemm": 1}),
    "regression.R": (60, {"dsyrk": 1, "dgesv": 1}),
}
STRICT = "-Wall -Wextra -Werror"


def commands_of(user, name):
    head = (user.folder / name).read_text().split("\n\n")[0]
    commands = "\n".join(re.findall(r"^(?://|[#!%])   (.*)", head, re.MULTILINE))
    assert commands
    return commands.replace("-O2", f"-O2 {STRICT}")


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_right_on_both_sides(user, name):
    size, expected = EXAMPLES[name]
    commands = f"{commands_of(user, name)} {size}"
    offloaded = user.offloaded(commands)
    assert all(offloaded[routine] >= calls for routine, calls in expected.items()), offloaded
    without_gpu = user.routes(commands, UPDRAFT_TEST_DEVICES="0")
    assert without_gpu["cpu"].keys() >= expected.keys() and not without_gpu["gpu"]


def test_the_config_file_is_valid_and_takes_effect(user):
    user.run(commands_of(user, "updraft.toml"))
    explained = user.run("updraft explain --config updraft.toml --mode auto dtrsm 8192")
    assert "CPU: a threshold" in explained


def test_the_list_of_examples_is_complete(user):
    listed = set(re.findall(r"\]\((\w[^)]*)\)", (user.folder / "README.md").read_text()))
    present = {path.name for path in user.folder.iterdir()}
    assert listed == present - {"README.md"}
