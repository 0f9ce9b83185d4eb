"""Makes seeded calls to NumPy's and SciPy's transforms with Updraft and without, and compares all
that a caller could see. Offload must be forced.

Usage: fft_sweep.py SEED CALLS LONGEST_AXIS
"""

import random
import sys
import warnings

import numpy as np
import scipy.fft
import scipy.fftpack
import updraft

FOURIER = "fft ifft rfft irfft hfft ihfft"
COSINE = "dct idct dst idst"


def named(module, stems, *endings):
    return [(module, stem + ending) for stem in stems.split() for ending in endings]


FUNCTIONS = [
    *named(np.fft, FOURIER, ""),
    *named(np.fft, "fft ifft rfft irfft", "2", "n", "n"),
    *named(scipy.fft, FOURIER, "", "2", "n"),
    *named(scipy.fft, COSINE, "", "n", "n"),
    *named(scipy.fftpack, "fft ifft", "", "2", "n"),
    *named(scipy.fftpack, "rfft irfft", "", ""),
    *named(scipy.fftpack, COSINE, "", "n"),
]


class Subclass(np.ndarray):
    pass


class Call:
    """`is_plain` says that it must be offloaded, and just once."""

    def __init__(self, seed, longest):
        self.random = random.Random(seed)
        self.longest = longest
        self.module, self.name = self.random.choice(FUNCTIONS)
        self.is_cosine = self.name.lstrip("i").startswith("d")
        self.is_plain = True
        self.keywords = {}
        rank = {"2": 2, "n": self.random.randint(1, 3)}.get(self.name[-1], 1)
        self.a = self.array([self.length() for _ in range(rank + self.random.randint(0, 2))])
        self.choose_axes(rank)
        self.choose_options()
        if self.chance(0.15):
            self.spoil()

    def __str__(self):
        keywords = self.keywords | ({"out": "..."} if "out" in self.keywords else {})
        a = np.asarray(self.a)
        return f"{self.module.__name__}.{self.name} {a.dtype} {a.shape} {a.strides} {keywords}"

    def chance(self, share):
        return self.random.random() < share

    def length(self):
        return self.random.randint(3, self.longest)

    def array(self, shape):
        takes_reals = self.name.startswith(("rfft", "ihfft")) or (
            self.module is scipy.fftpack and self.name == "irfft"
        )
        dtypes = ["f4", "f8"] * 3 + ["i2", "u1", "?", ">f4"]
        dtype = np.dtype(self.random.choice(dtypes + ["c8", "c16"] * 4 * (not takes_reals)))
        order = self.random.sample(range(len(shape)), len(shape))
        steps = [self.random.choice([1, 1, 1, 1, 2, -1]) for _ in shape]
        whole = [shape[axis] * abs(steps[axis]) for axis in order]
        real, imaginary = np.random.default_rng(self.random.getrandbits(32)).random((2, *whole))
        values = real + 1j * imaginary if dtype.kind == "c" else 100 * real - 30
        a = (values > 0 if dtype.kind == "b" else abs(values)).astype(dtype)
        a = (values.astype(dtype) if dtype.kind in "fc" else a).transpose(np.argsort(order))
        a = a[tuple(slice(None, None, step) for step in steps)]
        return np.broadcast_to(a[:1], a.shape) if self.chance(0.05) else a

    def choose_axes(self, rank):
        ndim = self.a.ndim
        has_one_axis = self.name[-1] not in "2n"
        axes = [axis - ndim * self.chance(0.5) for axis in self.random.sample(range(ndim), rank)]
        sizes = [self.length() for _ in axes] if self.chance(0.5) else None
        if has_one_axis:
            self.keywords |= {"axis": axes[0]} | ({"n": sizes[0]} if sizes else {})
            return
        if sizes:
            self.keywords["shape" if self.module is scipy.fftpack else "s"] = sizes
        needs_axes = (ndim > rank and self.module is scipy.fftpack) if sizes else ndim > 3
        if needs_axes or self.chance(0.7):
            self.keywords["axes"] = tuple(axes)

    def choose_options(self):
        choose, keywords = self.random.choice, self.keywords
        if self.module is not scipy.fftpack or self.is_cosine:
            keywords["norm"] = choose([None, "backward", "ortho", "forward"])
        if self.is_cosine:
            keywords["type"] = self.random.randint(1, 4)
        if self.module is scipy.fft:
            keywords["workers"] = choose([None, 1, 2, -1])
            if self.is_cosine:
                keywords["orthogonalize"] = choose([None, True, False])
        if self.module is not np.fft:
            keywords["overwrite_x"] = self.a.flags.writeable and self.chance(0.3)
        elif self.chance(0.3):
            self.choose_out()

    def choose_out(self):
        with updraft.mode("cpu"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            like = getattr(np.fft, self.name)(self.a, **self.keywords)
        fits = (like.shape, like.dtype) == (self.a.shape, self.a.dtype) and self.a.flags.writeable
        spaced = np.zeros((*like.shape, 2), like.dtype)[..., 0]
        outs = [np.zeros(like.shape, like.dtype, "F"), spaced]
        self.keywords["out"] = self.random.choice(outs + [self.a, self.a[::-1]] * 2 * fits)
        # Versions of NumPy differ over an output that does not fit every pass.
        self.is_plain = "s" not in self.keywords or self.name.startswith("irfft")

    def spoil(self):
        """Makes the call invalid or unusual in one way."""
        self.is_plain = False
        a, keywords, choose = self.a, self.keywords, self.random.choice
        if self.chance(0.5) and keywords:
            key = choose(sorted(keywords))
            wrong = [0, 1, -1, 7, 2.0, "x", None, True, (), (0, 0), (-1, -1), (None, 4), (1, 5)]
            keywords[key] = choose([*wrong, np.int32(1), np.array([0]), np.zeros(3)])
            return
        not_finite = a.astype(np.result_type(a, 1.0))
        not_finite.flat[a.size // 2] = choose([np.nan, np.inf])
        unaligned = np.zeros(a.shape, [("pad", "u1"), ("x", a.dtype)])["x"]
        unaligned[...] = a
        strange = [a.real.astype(choose("egO"))] * 3
        shapes = [a[:0], a[:1], a[..., :1], a[..., :2], a[None], a[(0,) * a.ndim]]
        others = [list(a), a.view(Subclass), a + 1j, unaligned, not_finite, not_finite]
        self.a = choose([*strange, *shapes, *others])

    def outcome(self):
        """Numbers, which may differ by rounding, and everything else."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                result = getattr(self.module, self.name)(self.a, **self.keywords)
            except Exception as error:
                result = error
        facts = [(each.category, str(each.message), each.filename, each.lineno) for each in caught]
        if isinstance(result, Exception):
            # The arguments that pybind11 lists include an output that was never written.
            return [], [*facts, type(result), str(result).partition("Invoked with")[0]]
        out = self.keywords.get("out")
        result, kind = np.asanyarray(result), type(result)
        strides = [stride for stride, n in zip(result.strides, result.shape, strict=True) if n > 1]
        is_in_place = np.may_share_memory(result, self.a)
        facts += [kind, result.dtype.str, result.shape, strides, result is out, is_in_place]
        if not is_in_place and out is not self.a:
            facts.append(hash(np.asarray(self.a, complex).tobytes()))
        if np.asarray(self.a).dtype == np.float16:  # Its passes are single, whatever the output.
            result, out = result.astype(np.complex64), None
        return [result, out] if isinstance(out, np.ndarray) else [result], facts


def are_close(ours, theirs):
    if theirs.dtype.kind not in "fc" or not np.isfinite(theirs).all():
        return np.array_equal(ours, theirs, equal_nan=theirs.dtype.kind in "fc")
    error, size = (np.linalg.norm(x.astype(complex).ravel()) for x in (ours - theirs, theirs))
    return error <= 12 * np.finfo(theirs.dtype).eps * size


def offloads():
    return sum(row["gpu_calls"] for row in updraft.report().routines.values())


def differences(seeds, longest):
    outcomes = []
    for seed in seeds:
        call, before = Call(seed, longest), offloads()
        outcomes.append(call.outcome())
        if call.is_plain and offloads() != before + 1:
            yield f"{call}: {offloads() - before} offloads"
    updraft.disable()
    for seed, (our_arrays, our_facts) in zip(seeds, outcomes, strict=True):
        call = Call(seed, longest)
        arrays, facts = call.outcome()
        if our_facts != facts:
            yield f"{call}:\n  {our_facts}\n  {facts}"
        elif not all(map(are_close, our_arrays, arrays)):
            yield f"{call}: other numbers"


first, count, longest = map(int, sys.argv[1:])
sys.exit("\n".join(differences(range(first * count, (first + 1) * count), longest)) or None)
