"""Each recipe of docs/relinking.md, against an installed Updraft."""

import pytest
from conftest import SOURCE

CONVOLUTION = {"dgemm": 1, "fftw_dft_r2c": 1, "fftw_dft_c2r": 1}
PKG_CONFIG = "$(pkg-config --cflags --libs updraft)"
# It offloads dgesv, and then calls a routine that Updraft lacks.
LAPACK_USER = SOURCE / "tests/package/condition.F90"


@pytest.mark.parametrize("way", ["pkg-config", "plain"])
@pytest.mark.parametrize(
    "compile, expected",
    [
        ("cc diffusion.c -lm", {"fftw_dft_r2c": 20, "fftw_dft_c2r": 20}),
        ("c++ -x c++ regions.c", {"dgemm": 1}),
        ("gfortran -I/usr/include convolution.f90", CONVOLUTION),
    ],
)
def test_each_language_links_to_updraft_alone(user, way, compile, expected):
    folder = user.library.parent
    plain = f"-I{user.prefix}/include -L{folder} -Wl,-rpath,{folder} -lupdraft"
    user.run(f"{compile} {plain if way == 'plain' else PKG_CONFIG}")
    needed = user.run("readelf -d a.out")
    assert "[libupdraft.so.0]" in needed and "blas" not in needed and "fftw" not in needed
    assert user.offloaded("./a.out 12") == expected


def test_find_package_serves_each_language(user):
    user.run(f"cmake -S relink -B build -DCMAKE_PREFIX_PATH={user.prefix} && cmake --build build")
    assert user.offloaded("build/regions 12") == {"dgemm": 1}
    assert user.offloaded("build/convolution 12") == CONVOLUTION
    assert "[libupdraft.so.0]" in user.run("readelf -d build/multiply_and_transform")


def test_lapacks_other_routines_come_after_it(user):
    user.run(f"gfortran '{LAPACK_USER}' {PKG_CONFIG} -llapack")
    assert user.offloaded("./a.out") == {"dgesv": 1}


def test_pkg_config_keeps_a_blas_with_wide_integers(user):
    user.run(
        f"gfortran -fdefault-integer-8 -DONLY_SOLVE '{LAPACK_USER}' {PKG_CONFIG} "
        "-l:libopenblas64.so.0"
    )
    assert user.offloaded("./a.out") == {"dgesv": 1}


def test_cmakes_find_modules_take_it(user):
    (user.folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.18)
        project(Finding C Fortran)
        find_package(BLAS REQUIRED)
        find_package(LAPACK REQUIRED)
        add_executable(product product.c)
        target_link_libraries(product BLAS::BLAS m)
        add_executable(condition "{LAPACK_USER}")
        target_link_libraries(condition LAPACK::LAPACK)
        """)
    ours = user.library
    user.run(f'cmake -B build -DBLAS_LIBRARIES={ours} -DLAPACK_LIBRARIES="{ours}.0;lapack"')
    user.run("cmake --build build")
    assert user.offloaded("build/product 12") == {"dgemm": 1}
    assert user.offloaded("build/condition") == {"dgesv": 1}


def test_a_makefile_takes_it(user):
    user.run('make product LDLIBS="$(pkg-config --libs updraft) -llapack -lm"')
    assert user.offloaded("./product 12") == {"dgemm": 1}


def test_autoconfs_macros_take_it(user):
    (user.folder / "configure.ac").write_text(
        "AC_INIT([condition], [1])\nAC_PROG_F77\nAX_LAPACK([], [AC_MSG_ERROR([no LAPACK])])\n"
        "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"
    )
    (user.folder / "Makefile.in").write_text(
        f"a.out:\n\t@F77@ '{LAPACK_USER}' @LAPACK_LIBS@ @BLAS_LIBS@\n"
    )
    user.run("""
        autoreconf --install
        libs=$(pkg-config --libs updraft)
        ./configure --with-blas="$libs" --with-lapack="$libs -llapack"
        make""")
    assert user.offloaded("./a.out") == {"dgesv": 1}
