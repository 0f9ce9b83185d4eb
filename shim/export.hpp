#pragma once

/// Starts the definition of a standard BLAS or FFTW function.
#define UPDRAFT_EXPORT extern "C" [[gnu::visibility("default")]]

/// A code address in whoever called the exported function.
#define UPDRAFT_CALLER __builtin_return_address(0)
