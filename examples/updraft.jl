# Sends Julia's level-3 BLAS calls to a preloaded Updraft. Use it with `julia --load`, or include it
# in startup.jl. Without the preload it does nothing.

import Libdl, LinearAlgebra

let process = Libdl.dlopen("")
    preloaded = Libdl.dlsym(process, "updraft_version"; throw_error = false) !== nothing
    operations = ("gemm", "symm", "hemm", "syrk", "herk", "syr2k", "her2k", "trmm", "trsm")
    for letter in "sdcz", operation in operations
        preloaded && (letter in "cz" || !startswith(operation, "he")) || continue
        name = letter * operation * "_"
        LinearAlgebra.BLAS.lbt_set_forward(name, Libdl.dlsym(process, name * "64_"), :ilp64)
    end
end
