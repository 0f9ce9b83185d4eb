# Sends Julia's calls to level 3 of BLAS and to LAPACK to a preloaded Updraft. Use it with
# `julia --load`, or include it in startup.jl. Without the preload it does nothing.

import Libdl, LinearAlgebra

let process = Libdl.dlopen("")
    find(name) = Libdl.dlsym(process, name; throw_error = false)
    operations = split("""gemm symm hemm syrk herk syr2k her2k trmm trsm
        getrf getrs gesv getri potrf potrs posv potri geqrf gesdd gesvd
        orgqr syev syevd syevr sygvd sygvx ungqr heev heevd heevr hegvd hegvx""")
    for letter in "sdcz", operation in operations
        name = letter * operation * "_"
        address = find("updraft_version") === nothing ? nothing : find(name * "64_")
        address === nothing || LinearAlgebra.BLAS.lbt_set_forward(name, address, :ilp64)
    end
end
