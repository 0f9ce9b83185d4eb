#pragma once

#include <vector>

#include "core/op.hpp"

namespace updraft {

constexpr Triangle lower_half{Uplo::lower};
constexpr Triangle upper_half{Uplo::upper};

constexpr double epsilon_of(Precision precision) {
  return is_double(precision) ? 0x1p-52 : 0x1p-23;
}

/// A triangular matrix on a device.
struct TriangularFactor {
  View stored;
  Uplo uplo = Uplo::lower;
  Transpose transpose = Transpose::none;
  bool unit = false;

  /// For a factor that is read as stored, or as its adjoint.
  TriangularFactor adjoint() const;
};

/// Up to this many right-hand sides are each solved for in one op, given the factors.
constexpr Index most_vectors_solved_alone = 4;

/// Whether the call only solves with the triangles in A, and no step changes them.
bool only_substitutes(const Lapack& call);
/// How many triangles that is.
inline Index triangles_in(const Lapack& call) {
  const Operation operation = call.routine.operation;
  return operation == Operation::trtrs || operation == Operation::trcon ? 1 : 2;
}

/// As many as LAPACK allows itself. Each solves with a matrix and with its adjoint.
constexpr Index turns_of_estimate = 4;
bool estimates_condition(const Lapack& call);
/// The right-hand sides, or the vectors that an estimate tries.
inline Index vectors_solved_for(const Lapack& call) {
  return estimates_condition(call) ? 2 * turns_of_estimate + 2 : call.right_hand_sides();
}

/// The elements of a triangular A that count.
inline Triangle triangle_of(const Lapack& call) {
  return {call.uplo, false, !call.unit ? 0 : call.uplo == Uplo::lower ? 1 : -1};
}

/// What an op from the left does to one column of B.
MatrixVector on_vector(const Triangular& op, Index vector);

/// What the driver of a LAPACK routine writes its steps with. They run in order on one device, and
/// no output goes home until the last of them has passed. All views but the `host` ones are on the
/// device.
class Steps {
 public:
  /// Takes the steps down.
  class Sink {
   public:
    virtual View allocate(Precision precision, Index rows, Index columns) = 0;
    virtual void upload(const View& host, const View& device, const Triangle& part,
                        bool is_overwritten) = 0;
    /// An array that is on the device already, and that no step may change.
    virtual std::optional<View> find_kept(const View& /*host*/) { return std::nullopt; }
    virtual void compute(const Op& op) = 0;
    virtual void download(const View& device, const View& host, const Triangle& part) = 0;

   protected:
    ~Sink() = default;
  };

  /// Gives the sink all of the call's uploads and steps, and then its downloads.
  static void write(const Lapack& call, Sink& sink);

  double epsilon() const { return epsilon_of(call_.routine.precision); }
  Transpose adjoint() const { return reflection(is_complex(call_.routine.precision)); }
  Method method() const { return call_.method; }
  bool solves_vectors_alone() const {
    return only_substitutes(call_) && call_.right_hand_sides() <= most_vectors_solved_alone;
  }

  View room(Index rows, Index columns);
  View room(Precision precision, Index rows, Index columns);
  View room_for(const View& like);
  View list(Precision precision, Index length);

  View upload(const View& host, const Triangle& part = {});
  void upload(const View& host, const View& device, const Triangle& part = {});
  /// Sends the stored half, and fills in the other.
  View upload_hermitian(const View& host);
  /// Sends the call's triangular A, which must be well scaled. A zero on its diagonal makes what is
  /// solved with it not finite, so that the CPU reports it.
  TriangularFactor upload_triangle();

  void run(const Op& op) { sink_.compute(op); }
  /// Runs a routine whose arrays are on the device. It may spoil all that LAPACK may change, and
  /// the half of a matrix that it does not read.
  void run_routine(const Lapack& call);

  /// Rejects a matrix in the range where LAPACK rescales, or that is not finite.
  void require_well_scaled(const View& matrix, const Triangle& part = {});
  /// Rejects a graded one too. LAPACK often keeps the small eigenvalues and singular values of
  /// those, which divide and conquer and the polar method lose.
  void require_evenly_scaled(const View& matrix);

  View zeros(Index rows, Index columns);
  View identity_like(const View& a);
  View copy_of(const View& a);
  View transposed(const View& a, Transpose transpose);
  /// Makes a square Hermitian, from the half that is given.
  void mirror(const View& a, Uplo given);
  /// Of each column, in double precision.
  View squared_lengths(const View& a);
  /// C = alpha A B + beta C.
  void product(const Factor& a, const Factor& b, const View& c, double alpha = 1, double beta = 0);
  /// Of a triangle that is read as stored. The other half is zeros.
  View inverse(const TriangularFactor& t);
  /// B = T^-1 B, or B T^-1.
  void solve(const TriangularFactor& t, const View& b, Side side = Side::left);
  /// B = T B, or B T.
  void multiply(const TriangularFactor& t, const View& b, Side side = Side::left);

  /// A result, which must be finite. No later step may change it.
  void output(const View& device, const View& host, const Triangle& part = {});
  /// A result that a decomposition has verified already.
  void output_verified(const View& device, const View& host, const Triangle& part = {});

 private:
  struct Output {
    View device;
    View host;
    Triangle part;
  };

  Steps(const Lapack& call, Sink& sink) : call_(call), sink_(sink) {}

  Check well_scaled(const View& matrix, const Triangle& part) const;
  void apply(bool solves, const TriangularFactor& t, const View& b, Side side);

  const Lapack& call_;
  Sink& sink_;
  std::vector<Output> outputs_;
  bool is_nested_ = false;  ///< The call's own arrays are on the device too.
};

}  // namespace updraft
