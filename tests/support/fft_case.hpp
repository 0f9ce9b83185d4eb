#pragma once

// Seeded transforms with their answers, worked out by definition. All arrays lie in one block of
// memory, whose every other element is a canary.

#include "shim/fftw/arguments.hpp"
#include "tests/support/cases.hpp"

namespace updraft::test {

inline constexpr std::array fft_forms{FftForm("dft"),       FftForm("r2c"),
                                      FftForm("c2r"),       FftForm("split_dft"),
                                      FftForm("split_r2c"), FftForm("split_c2r")};

inline constexpr FftForm r2r_form("r2r");

struct FftRecipe {
  enum class Layout : std::uint8_t {
    dense,     ///< As for the basic planners.
    embedded,  ///< As for the advanced ones: with gaps, and the batch slowest or fastest.
    any,       ///< Axes also come in any order, run backwards, and may repeat an input.
  };
  enum class Siting : std::uint8_t {
    apart,
    in_place,
    transposed_in_place,  ///< Each array is dense in an order of its own.
  };

  /// Small enough for the definition, with lengths of all sorts.
  static FftRecipe any(Random& random, Index most_elements);

  FftForm form{};
  Precision precision = Precision::z;
  int rank = 1;
  std::vector<Index> extents;  ///< The transformed ones first, from the halved one on.
  Siting siting = Siting::apart;
  Layout layout = Layout::any;
  std::vector<R2rKind> kinds{};  ///< Of an r2r's axes. Those left out are random.
};

class FftCase {
 public:
  /// The input of a c2r is not Hermitian.
  FftCase(Random& random, const FftRecipe& recipe);

  FftArrays arrays() const;
  Fft op() const;

  bool input_is_intact() const;
  /// Whether the outputs are right and nothing else has changed, but for inputs that may.
  bool is_right(bool may_spoil_input = false) const;
  /// Takes as the right outputs those that a copy of this case holds.
  void take_answers_from(const FftCase& solved);

  FftRecipe recipe;
  bool forward;
  std::vector<Dimension> dimensions;

 private:
  /// One array. Places are indices of reals in the memory.
  struct Side {
    std::vector<Index> extents;
    bool is_complex = true;
    bool split = false;
    std::vector<Index> strides{};
    Index start = 0;
    Index imaginary = 1;

    std::vector<Index> places() const;
  };

  void lay_out(Random& random, Side& side, bool halved_axis_first, bool may_repeat) const;
  Index set_aside(Random& random, Side& side, Index free) const;
  Index place_arrays(Random& random);
  void choose_kinds(Random& random);
  void solve();

  Side in_, out_;
  Array memory_, original_;
  std::vector<double> answers_;
};

}  // namespace updraft::test
