#include "multi_gpu/plan/fft_task.hpp"

#include <algorithm>

#include "multi_gpu/plan/transfer_layout.hpp"

namespace updraft {
namespace {

/// The dense array in the order in which it crosses, as a gather from that in its own order.
Gather into_transfer_order(const View& array, Address from, Address to) {
  const View own = array.packed_at(from);
  View source{from, array.precision};
  for (const int axis : array.axes_by_stride()) {
    Axis step = own.axes[axis];
    if (step.extent == 1) continue;
    if (array.axes[axis].stride < 0) {
      source.address += (step.extent - 1) * step.stride * element_bytes(array.precision);
      step.stride = -step.stride;
    }
    source.axes[source.rank++] = step;
  }
  return {source, source.packed_at(to)};
}

/// The array's memory. A device copies scratch itself, which takes a matrix unless it is dense.
View memory_of(const Samples& samples) {
  const View host = TransferLayout(samples.whole(), 0).host;
  if (!is_in_scratch(host) || host.rank != 1 || host.is_dense()) return host;
  return View::matrix(host.address, host.precision, 1, host.rows(), host.axes[0].stride);
}

bool is_reordered(const Samples& samples) {
  return TransferLayout(samples.whole(), 0).needs_reordering();
}

/// With axis 0 last, the two parts of a fold lie one after the other.
Samples axis_0_last(Samples samples) {
  auto& axes = samples.view.axes;
  std::rotate(axes.begin(), axes.begin() + 1, axes.begin() + samples.view.rank);
  return samples;
}

/// A real-to-real transform scales as it goes.
bool converts_output(const Fft& fft) {
  return (fft.scale != 1 && !fft.r2r) || fft.packed_at(0, 0).out.view != fft.out.packed_at(0);
}

/// A dense array as columns that a `Check` can share among its threads. They overlap a little.
View as_columns(const View& array) {
  const Index columns = std::clamp<Index>(array.elements() / 4096, 1, 1024);
  const Index ld = array.elements() / columns;
  return View::matrix(array.address, array.precision, array.elements() - (columns - 1) * ld,
                      columns, ld);
}

/// Each step that cannot work in place moves the data to the other buffer.
struct TaskWriter {
  Program& program;
  Address held;
  Address spare;

  void gather(const View& from) {
    program.compute(Gather{from, from.packed_at(spare)});
    std::swap(held, spare);
  }

  void convert(const View& from, const View& to, double scale = 1) {
    program.compute(Convert{from.packed_at(held), to.packed_at(spare), scale});
    std::swap(held, spare);
  }

  /// Leaves the array at `landing` as it crossed, or else in its own order at `target`.
  void receive(const Samples& samples, Address landing, std::optional<Address> target) const {
    const View host = memory_of(samples);
    program.upload(host, host.packed_at(landing));
    const View arrived = TransferLayout(samples.whole(), landing).on_device;
    if (target) program.compute(Gather{arrived, arrived.packed_at(*target)});
  }

  void send(const Samples& samples, Address source, Address reordered) const {
    if (is_reordered(samples)) {
      program.compute(into_transfer_order(samples.whole(), source, reordered));
      source = reordered;
    }
    const View host = memory_of(samples);
    program.download(host.packed_at(source), host);
  }

  void receive(const Samples& samples) {
    const bool moves = is_reordered(samples);
    receive(samples, held, moves ? std::optional(spare) : std::nullopt);
    if (moves) std::swap(held, spare);
  }

  void receive(const Fold& fold, const Samples& lines) {
    const Index first_bytes = fold.first.packed_at(0).bytes();
    receive(axis_0_last(fold.first), held, spare);
    receive(axis_0_last(*fold.rest), held + first_bytes, spare + first_bytes);
    std::swap(held, spare);
    program.compute(Conjugate{fold.rest->packed_at(held + first_bytes)});
    View joined = axis_0_last(lines).packed_at(held);
    std::rotate(joined.axes.begin(), joined.axes.begin() + joined.rank - 1,
                joined.axes.begin() + joined.rank);
    gather(joined);
  }

  void send(const Fold& fold, const Samples& lines) {
    const Index first_bytes = fold.first.packed_at(0).bytes();
    gather(axis_0_last({lines.packed_at(held)}).view);
    send(axis_0_last(fold.first), held, spare);
    if (!fold.rest) return;
    program.compute(Conjugate{fold.rest->packed_at(held + first_bytes)});
    send(axis_0_last(*fold.rest), held + first_bytes, spare + first_bytes);
  }

  void transform(const Fft& fft) {
    program.compute(fft.packed_at(held, fft.is_real() ? spare : held));
    if (fft.is_real()) std::swap(held, spare);
  }

  void transform_axis_0(const View& array, R2rKind kind, double scale) {
    const Fft ffts = ffts_along(array, 0, kind);
    const View lines = View::matrix(0, array.precision, array.rows(), ffts.batch(), array.rows());
    program.compute(Preprocess{kind, lines.packed_at(held), ffts.in.packed_at(spare)});
    std::swap(held, spare);
    if (ffts.points() > 1) transform(ffts);
    program.compute(Postprocess{kind, ffts.out.packed_at(held), lines.packed_at(spare), scale});
    std::swap(held, spare);
  }

  /// Each axis is transformed as the fastest and then made the slowest, which ends in the old
  /// order.
  void transform(View array, int rank, const Fft::R2r& r2r, double scale) {
    for (int axis = 0; axis < rank; ++axis) {
      transform_axis_0(array, r2r.kinds[axis], axis + 1 == rank ? scale : 1);
      array = array.packed_at(held);
      std::rotate(array.axes.begin(), array.axes.begin() + 1, array.axes.begin() + rank);
      if (rank > 1) gather(array);
    }
  }

  /// From the input as it was received to the output as it is sent.
  void extend_and_transform(const Fft& fft) {
    const Fft dense = fft.packed_at(0, 0);
    const View& in = dense.in.view;
    const View& out = dense.out.view;
    if (fft.extension) convert(fft.in.packed_at(0), in);
    if (fft.is_conjugated() && !fft.has_real_input())
      program.compute(Conjugate{in.packed_at(held)});
    if (fft.r2r) {
      transform(in, fft.rank, *fft.r2r, fft.scale);
    } else {
      transform(dense);
    }
    if (fft.is_conjugated() && fft.has_real_input())
      program.compute(Conjugate{out.packed_at(held)});
    if (converts_output(fft)) convert(out, fft.out.packed_at(0), fft.r2r ? 1 : fft.scale);
    if (fft.must_be_finite) program.compute(Check{as_columns(fft.out.packed_at(held))});
  }

  void write(const Pass& task) {
    const Fft& fft = task.fft;
    if (task.fold && !fft.forward) {
      receive(*task.fold, fft.in);
    } else {
      receive(fft.in);
    }
    extend_and_transform(fft);
    if (task.twiddle_length != 0) {
      program.compute(
          Twiddle{fft.out.packed_at(held), task.first_column, task.twiddle_length, fft.forward});
    }
    if (task.fold && fft.forward) {
      send(*task.fold, fft.out);
    } else {
      send(fft.out, held, spare);
    }
  }
};

}  // namespace

Index larger_array_bytes(const Fft& fft) {
  return std::max(fft.in.packed_at(0).bytes(), fft.out.packed_at(0).bytes());
}

int transforming_steps(const Fft& fft) {
  const std::array further{fft.extension.has_value(), fft.is_conjugated(), converts_output(fft),
                           fft.must_be_finite};
  const int own = !fft.r2r ? 1 : fft.rank == 1 ? 3 : 4 * fft.rank;
  return own + static_cast<int>(std::ranges::count(further, true));
}

Index buffer_bytes(const Fft& fft) {
  const Fft dense = fft.packed_at(0, 0);
  Index bytes = larger_array_bytes(dense);
  for (int axis = 0; fft.r2r && axis < fft.rank; ++axis)
    bytes =
        std::max(bytes, larger_array_bytes(ffts_along(dense.in.view, axis, fft.r2r->kinds[axis])));
  return bytes;
}

// Only a complex transform can leave its result where its input was.
Index buffers_needed(const Pass& task) {
  const Fft& fft = task.fft;
  const bool converts = fft.extension || converts_output(fft);
  return task.fold || fft.is_real() || converts || is_reordered(fft.in) || is_reordered(fft.out)
             ? 2
             : 1;
}

void write_task(Program& program, const Pass& task, Address held, Address spare) {
  TaskWriter{program, held, spare}.write(task);
}

}  // namespace updraft
