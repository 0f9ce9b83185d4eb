#pragma once

namespace updraft {

/// For a library that came by dlopen: takes over the calls of the objects that are already bound to
/// a CPU library, as a preload would have. Each object keeps that library, and so its integer
/// width.
void rebind_loaded_objects();

}  // namespace updraft
