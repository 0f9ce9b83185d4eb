#pragma once

// A wrapper's arrays cross the link as they lie, and are transposed and converted on the device.

#include "core/lapack/steps.hpp"

namespace updraft::wrappers {

View with_axes_exchanged(View matrix);
bool lies_by_rows(const View& host);

/// The matrix by columns, in a precision that holds its own. It may be the same array.
View widened(Steps& steps, const View& matrix, Precision precision);
/// The same for one that is no wider, and no less complex.
View narrowed(Steps& steps, const View& matrix, Precision precision);

/// An input in the routine's precision, which steps may change. At least `part` of it is sent.
View receive(const Lapack& call, Steps& steps, const View& host, const Triangle& part = {});
/// A result, which must be finite. Nothing is done if the call has no such array.
void deliver(Steps& steps, const View& device, const View& host);

/// A routine with the call's precision and options, and no array but A.
Lapack routine_on(const Lapack& call, Operation operation, const View& a);
/// Replaces A by its factors, and gives the getrs or potrs that solves with them.
Lapack factorise_lu(const Lapack& call, Steps& steps, const View& a);
Lapack factorise_cholesky(const Lapack& call, Steps& steps, const View& a);

}  // namespace updraft::wrappers
