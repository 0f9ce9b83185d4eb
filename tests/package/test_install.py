"""Each way of getting Updraft gives one that works outside the checkout."""

import re
import shutil

import pytest
from conftest import BUILD, SOURCE, give_host_devices, shell

needs_module = pytest.mark.skipif(
    not (BUILD / "libupdraft_cuda.so").exists(), reason="the build has no CUDA module"
)


def check_preload_and_relink(user):
    user.run("cc product.c -o product -lopenblas -lm")
    assert user.offloaded("updraft run ./product 100") == {"dgemm": 1}
    user.run("cc regions.c -o regions $(pkg-config --cflags --libs updraft)")
    assert user.routes("./regions 100") == {"cpu": {"dgemm": 1}, "gpu": {"dgemm": 1}}
    version = user.run("pkg-config --modversion updraft")
    assert f"Updraft {version}" in user.output
    assert user.run("updraft --version") == f"updraft {version}"
    user.run("cc regions.c $(pkg-config --cflags --libs updraft64)")
    assert "[libupdraft64.so.0]" in user.run("readelf -d a.out")
    assert f"{user.library}\n" in user.run("updraft info")
    script = "import numpy, updraft; numpy.eye(9) @ numpy.ones((9, 9)); print(updraft.report())"
    assert re.search("dgemm +GPU +1", user.run(f"updraft run python -c '{script}'"))


def test_a_moved_prefix_works(user):
    check_preload_and_relink(user)


def test_the_command_works_through_a_link_to_a_prefix_with_a_space(user):
    user.run("cc product.c -o product -lopenblas -lm")
    user.run(f"mv '{user.prefix}' 'My Tools' && ln -s 'My Tools/bin/updraft' link")
    assert user.offloaded("./link run ./product 100") == {"dgemm": 1}


def test_the_tarball_works(packages, user_of, tmp_path):
    shell(f"mkdir prefix && tar -xf {packages}/*.tar.gz -C prefix --strip-components 1", tmp_path)
    check_preload_and_relink(user_of(give_host_devices(tmp_path / "prefix")))


@pytest.mark.skipif(not shutil.which("dpkg"), reason="this is not Debian or Ubuntu")
def test_the_debian_package_works(packages, user_of, tmp_path):
    package = next(packages.glob("*.deb"))
    assert "Inst updraft" in shell(f"apt-get install --simulate {package}", tmp_path)
    assert "libc6" in shell(f"dpkg-deb --field {package} Depends", tmp_path)
    # That root has none of the dependencies, which apt has just found.
    shell(
        "mkdir -p root/var/lib/dpkg && PATH=$PATH:/usr/sbin:/sbin dpkg --root root --log log "
        f"--force-not-root,depends,script-chrootless --unpack {package}",
        tmp_path,
    )
    check_preload_and_relink(user_of(give_host_devices(tmp_path / "root/usr")))


@pytest.mark.skipif(not (SOURCE / ".git").exists(), reason="the source is not a git checkout")
def test_a_project_can_build_it_from_a_git_url(user):
    """It builds the last commit."""
    (user.folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.23)
        project(Fetching C)
        set(CMAKE_CUDA_ARCHITECTURES 80)
        include(FetchContent)
        FetchContent_Declare(Updraft GIT_REPOSITORY "file://{SOURCE}"
          GIT_TAG {shell("git rev-parse HEAD", SOURCE)})
        FetchContent_MakeAvailable(Updraft)
        add_executable(regions regions.c)
        target_link_libraries(regions Updraft::updraft)
        """)
    has_module = (BUILD / "libupdraft_cuda.so").exists()
    cache = (BUILD / "CMakeCache.txt").read_text()
    toolkit = dict(re.findall(r"^(CUDAToolkit_ROOT):\w+=(.*)", cache, re.MULTILINE))
    user.run(f"cmake -B build -DUPDRAFT_CUDA={has_module} -DCMAKE_BUILD_TYPE=None", **toolkit)
    user.run("cmake --build build --parallel 2 --target regions")
    assert bool(list(user.folder.rglob("libupdraft_cuda.so"))) == has_module
    give_host_devices(user.folder / "build")
    assert user.offloaded("build/regions 100") == {"dgemm": 1}


def test_nothing_installed_leads_back_to_the_checkout(installed):
    libraries = {path.name for path in installed.rglob("*.so")}
    assert libraries == {path.name for path in BUILD.glob("*.so")}
    loaded = shell("readelf -d bin/updraft $(find . -name '*.so')", installed)
    assert "soname: [libupdraft.so.0]" in loaded
    recipes = shell("cat $(find . -name '*.cmake' -o -name '*.pc')", installed)
    for folder in SOURCE, BUILD, installed.with_name("first"):
        assert str(folder) not in loaded + recipes


def test_no_library_is_searched_for_in_the_working_folder(installed):
    for files in f"'{BUILD}'/{{updraft,*.so}}", "bin/updraft $(find . -name '*.so')":
        for path in re.findall(r"path: \[(.*)\]", shell(f"readelf -d {files}", installed)):
            assert all(folder.startswith("/") for folder in path.split(":")), path


@needs_module
def test_the_module_exports_only_its_entry(installed):
    names = shell("nm -D --defined-only -j $(find . -name libupdraft_cuda.so)", installed)
    assert re.fullmatch(r"updraft_backend_\d+\n", names)


@needs_module
def test_a_driver_that_is_too_old_gives_the_cpu_and_is_named(installed, user_of):
    user = user_of(installed)
    cause = r"the driver is for CUDA 11\.4, and this build needs CUDA 1\d"
    user.run("cc diffusion.c -o diffusion -lfftw3 -lm")
    routes = user.routes("updraft run ./diffusion 8")
    assert routes == {"cpu": {"fftw_dft_r2c": 20, "fftw_dft_c2r": 20}, "gpu": {}}
    assert len(re.findall(cause, user.output)) == 1
    assert re.search(f"{cause}.*update NVIDIA's driver", user.run("updraft info"))
