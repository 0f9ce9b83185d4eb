#include <sys/mman.h>

#include <csetjmp>
#include <cstring>
#include <shared_mutex>
#include <thread>

#include "core/imagined.hpp"
#include "cpu_fallback/by_gemm.hpp"
#include "dispatch/offloader.hpp"
#include "tests/host_devices/host_backend.hpp"
#include "tests/host_devices/intercepted_backend.hpp"
#include "tests/host_devices/kernels.hpp"
#include "tests/support/backend_under_test.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/engines.hpp"
#include "tests/support/host_gemm.hpp"
#include "tests/support/kept_problem.hpp"
#include "tests/support/settings_in.hpp"

namespace updraft::test {
namespace {

using Kind = KeptProblem::Kind;

/// A block of it is still large enough to be kept.
constexpr Index order = 380;
/// So long that a copy repays itself at once, however often it has to be sent again.
constexpr double slow_cpu_seconds = 100;

/// An offloader that is never destroyed, as in the library.
struct Process {
  static Process& on(Backend& backend, Environment variables = {}) {
    static auto* const all = new std::deque<Process>;
    variables.insert({"UPDRAFT_COPY_THREADS", "3"});
    return all->emplace_back(backend, variables);
  }
  Process(Backend& backend, const Environment& variables)
      : settings(settings_in(variables)),
        offloader(
            settings, calibration, [] {}, nullptr, {}, &backend) {}

  Offloader::Result offer(Routine routine, const Call& call, double cpu_seconds) {
    ByGemm by_gemm(call, host_gemm);
    return offloader.offer(
        Mode::automatic, routine, call, cpu_seconds,
        [&](const View& part) { by_gemm.compute_part(part); }, true);
  }

  bool agrees(const KeptProblem& problem, Random& random, Kind kind, bool on_block = false) {
    return problem.agrees(random, kind, on_block, [&](Routine routine, const Call& call) {
      return offer(routine, call, slow_cpu_seconds).is_done;
    });
  }

  /// Makes calls until one has used a copy.
  void keep(const KeptProblem& problem, Random& random, Kind kind = Kind::gemv) {
    const Index before = usage().calls;
    for (int calls = 0; usage().calls == before; ++calls)
      REQUIRE((calls < 10 && agrees(problem, random, kind)));
  }

  /// Returns the bytes that the call has sent to a copy, which it must use.
  Index bytes_sent_by(const KeptProblem& problem, Random& random, Kind kind,
                      bool on_block = false) {
    const KeepingUsage before = usage();
    CHECK(agrees(problem, random, kind, on_block));
    CHECK(usage().calls == before.calls + 1);
    return usage().bytes_sent - before.bytes_sent;
  }

  /// Ends any back-off.
  void forget(const KeptProblem& problem) {
    offloader.promise(problem.pages());
    offloader.release_promise(problem.pages().begin);
  }

  KeepingUsage usage() { return offloader.keeping_usage(); }
  Index count_of(NotKept reason) { return usage().not_kept[static_cast<int>(reason)]; }

  const Settings settings;
  const Calibration calibration{};
  Offloader offloader;
};

HostBackend& host_with(const HostOptions& options = {}) {
  static auto* const all = new std::deque<HostBackend>;
  return all->emplace_back(options);
}

void require_watching() {
  if (obstacle_to_watching()) skip("this system cannot watch for writes");
}

Kind random_kind(Random& random, Kind last = KeptProblem::last_kind) {
  return static_cast<Kind>(random.between(0, static_cast<int>(last)));
}

void store(const KeptProblem::Change& change) {
  std::memcpy(pointer_to(change.target), change.data.data(), change.data.size());
}

/// y = A x, with y wherever the caller likes.
MatrixVector product_into(Address y, const View& a, const Array& x) {
  return {.a = a,
          .x = Vector::at(x.address(), a.precision, a.columns()),
          .y = Vector::at(y, a.precision, a.rows())};
}

Array constant(Precision precision, Index size, Scalar value) {
  Array array(precision, size);
  for (Index i = 0; i < size; ++i) array.set(i, value);
  return array;
}

constexpr Routine dgemv{Operation::gemv, Precision::d};

}  // namespace

TEST_CASE("Calls on a kept matrix see every kind of write between them", "[device]") {
  require_watching();
  const unsigned seed = GENERATE(1, 2, 3, 4);
  Random random(seed);
  Process& process = Process::on(backend_under_test());
  const KeptProblem problem(random, seed % 3 == 0 ? Precision::z : Precision::d, order);
  const KeptProblem other(random, problem.matrix().precision, order);
  Index calls = 0;
  const auto check_after = [&](std::string_view write) {
    CAPTURE(seed, write);
    problem.mend_diagonal();
    for (Index left = random.between(1, 3); left > 0; --left, ++calls) {
      const Kind kind = random.coin() ? random_kind(random) : random_kind(random, Kind::symv);
      CAPTURE(kind);
      REQUIRE(process.agrees(problem, random, kind, random.between(0, 2) == 0));
    }
  };
  // A call scans first for a while after a write, and otherwise beside its kernels.
  const auto sometimes_settle = [&] {
    for (Index left = random.pick({0, 0, 5}); left > 0; --left, ++calls)
      REQUIRE(process.agrees(problem, random, Kind::gemv));
  };
  process.keep(problem, random, random.pick({Kind::gemv, Kind::symv}));
  for (const auto kinds : {kinds_of_write(), kinds_of_disturbance()}) {
    for (const KindOfWrite& kind : kinds) {
      const KeptProblem::Change change = problem.random_change(random);
      if (kind.apply(change.target, change.data)) check_after(kind.name);
      sometimes_settle();
    }
  }
  const KeepingUsage usage = process.usage();
  CHECK(usage.calls > calls * 3 / 4);
  CHECK(usage.bytes_reused > 3 * usage.bytes_sent);

  const Array x = constant(other.matrix().precision, order, 1.0 / 4096);
  const View below = problem.matrix().block({order - 99, 99}, {random.between(0, 200), 1});
  REQUIRE(process.offloader
              .offer(Mode::gpu, {},
                     product_into(below.address, other.matrix().slice(0, {0, 99}), x), 0, {})
              .is_done);
  check_after("another call's output");
  map_afresh(problem.pages());
  check_after("free and malloc");
  problem.refill(random);
  check_after("new values throughout");

  for (const KindOfHiddenWriter& kind : kinds_of_hidden_writer()) {
    process.forget(problem);
    if (random.coin()) process.keep(problem, random);
    const HiddenWriter write = kind.attach(problem.pages());
    for (int round = 0; write && round < 4; ++round) {
      const KeptProblem::Change change = problem.random_change(random);
      write(change.target, change.data);
      check_after(kind.name);
    }
  }
  process.offloader.shut_down();
}

TEST_CASE("Every kind of call reuses a copy, and a write has only its page sent", "[device]") {
  require_watching();
  Random random(4);
  Process& process = Process::on(backend_under_test());
  const KeptProblem problem(random, Precision::d, 640);
  const Index page = getpagesize();
  process.keep(problem, random);
  for (int kind = 0; kind <= static_cast<int>(KeptProblem::last_kind); ++kind) {
    for (const bool on_block : {false, true}) {
      CAPTURE(kind, on_block);
      CHECK(process.bytes_sent_by(problem, random, static_cast<Kind>(kind), on_block) < 2 * page);
    }
  }
  // In the end such pages are protected again, and no longer sent.
  for (Index column = 100; column < 600; column += 100)
    *pointer_to<double>(problem.matrix().block({9, 1}, {column, 1}).address) += 1;
  const Index sent = process.bytes_sent_by(problem, random, Kind::gemv);
  CHECK((sent > 4 * page && sent < 7 * page));
  for (int calls = 0; calls < 30; ++calls) REQUIRE(process.agrees(problem, random, Kind::gemv));
  CHECK(process.bytes_sent_by(problem, random, Kind::gemv) < 2 * page);
  process.offloader.shut_down();
}

TEST_CASE("The first and last page are sent only if they differ, or a call left some of them out") {
  require_watching();
  Random random(18);
  Process& process = Process::on(host_with());
  const KeptProblem problem(random, Precision::d, order);
  process.keep(problem, random);
  const View& a = problem.matrix();
  for (const Index corner : {Index{0}, order - 1}) {
    double& element = *pointer_to<double>(a.block({corner, 1}, {corner, 1}).address);
    for (const Kind between : {Kind::gemv, Kind::symv}) {
      CAPTURE(corner, between);
      CHECK(process.bytes_sent_by(problem, random, Kind::gemv) == 0);
      const double before = std::exchange(element, 5);
      CHECK(process.bytes_sent_by(problem, random, between) > 0);
      element = before;
      CHECK(process.bytes_sent_by(problem, random, Kind::gemv) > 0);
    }
  }
  process.offloader.shut_down();
}

TEST_CASE("A block or a half that is sent again leaves the rest of its pages missing") {
  require_watching();
  Random random(5);
  Process& process = Process::on(host_with());
  const KeptProblem problem(random, Precision::d, order);
  const View& a = problem.matrix();
  const Array x = constant(Precision::d, order, 1);
  const Array y(Precision::d, order);
  MatrixVector part = product_into(y.address(), a.slice(0, {0, order - 20}), x);
  if (GENERATE(false, true)) {
    part = product_into(y.address(), a, x);
    part.form = MatrixVector::Form::symmetric;
    part.kept = {Uplo::upper};
  }
  process.keep(problem, random);
  for (Index column = 10; column < 200; ++column)
    *pointer_to<double>(a.block({order - 1, 1}, {column, 1}).address) += 1;
  for (int calls = 0; calls < 60; ++calls)
    REQUIRE(process.offer(dgemv, part, slow_cpu_seconds).is_done);
  process.bytes_sent_by(problem, random, Kind::gemv);
  process.offloader.shut_down();
}

TEST_CASE("A kept half does not stand in for another input in the same array") {
  Random random(6);
  Process& process = Process::on(host_with());
  const KeptProblem problem(random, Precision::d, order);
  process.offloader.promise(problem.pages());
  const View& a = problem.matrix();
  const auto multiply = [&](const Array& c) {
    return Product{1,
                   {a, Transpose::none, {Uplo::lower}},
                   {a.slice(1, {order - 2, 2})},
                   0,
                   View::matrix(c.address(), Precision::d, order, 2, order)};
  };
  const Array expected(Precision::d, 2 * order);
  const Array actual(Precision::d, 2 * order);
  ByGemm(multiply(expected), host_gemm).compute_all();
  CHECK_FALSE(keepable_operands(multiply(actual))[0]);
  REQUIRE(process.offer({}, multiply(actual), slow_cpu_seconds).is_done);
  CHECK(actual.matches(expected, 1e-10));
  process.offloader.shut_down();
}

TEST_CASE("A kept half does not serve a triangle that lies across its diagonal") {
  Random random(15);
  Process& process = Process::on(host_with());
  const KeptProblem problem(random, Precision::d, 700);
  process.offloader.promise(problem.pages());
  const Array x = constant(Precision::d, 700, 1);
  for (const View& a : {problem.matrix(), problem.matrix().block({0, 380}, {320, 380})}) {
    const Array expected(Precision::d, a.rows());
    const Array actual(Precision::d, a.rows());
    MatrixVector op = product_into(expected.address(), a, x);
    op.form = MatrixVector::Form::symmetric;
    op.kept = {Uplo::lower};
    run_on_host(op);
    op.y.stored.address = actual.address();
    REQUIRE(process.offer(dgemv, op, slow_cpu_seconds).is_done);
    CHECK(actual.matches(expected, 1e-10));
  }
  CHECK(process.usage().calls == 2);
  process.offloader.shut_down();
}

TEST_CASE("A call has the same bits with its matrix sent, freshly kept or reused", "[device]") {
  Random random(16);
  Process& process = Process::on(backend_under_test());
  const KeptProblem problem(random, Precision::d, order);
  const Array x = constant(Precision::d, order, 0.1);
  std::vector<Array> results(3, Array(Precision::d, order));
  for (const Array& y : results) {
    const Call call = product_into(y.address(), problem.matrix(), x);
    REQUIRE(process.offloader.offer(Mode::gpu, {}, call, 0, {}, true).is_done);
    CHECK(y.matches(results[0]));
    process.offloader.promise(problem.pages());
  }
  CHECK(process.usage().calls == 2);
  process.offloader.shut_down();
}

TEST_CASE("The store drops a matrix with the last promise that holds it") {
  KeptStore store;
  const View matrix = View::matrix(4096, Precision::d, 16, 16, 16);
  for (const Address begin : {0, 4096}) store.promise({begin, 8192});
  store.let_go(*store.try_to_hold(matrix), false);
  CHECK((store.release_promise(0) && !store.has_dropped()));
  const KeptMatrix* held = store.try_to_hold(matrix);
  CHECK((store.try_to_hold(matrix) == nullptr && !store.drop_least_recently_used()));
  CHECK((store.release_promise(4096) && !store.has_dropped()));
  store.let_go(*held, false);
  CHECK(store.has_dropped());
}

TEST_CASE("Of two promises at one address, only what both cover is left after a release") {
  const View matrix = imagined_gemm(Precision::d, 512, 512, 512).c;
  const View half = matrix.slice(1, {0, 256});
  KeptStore store;
  store.promise(span_of(matrix));
  store.promise(span_of(half));
  REQUIRE(store.release_promise(matrix.address));
  CHECK((store.is_promised(half) && !store.is_promised(matrix)));
}

TEST_CASE("Pages that were never touched are proved like any others") {
  require_watching();
  constexpr Index bytes = 2 * mebibyte;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  {
    WriteWatch watch({address_of(memory), address_of(memory) + bytes});
    REQUIRE_FALSE(watch.arm());
    CHECK(WriteCheck(watch).unproved().empty());
    static_cast<volatile char*>(memory)[bytes / 2] = 1;
    CHECK(WriteCheck(watch).unproved().size() == 1);
  }
  munmap(memory, bytes);
}

TEST_CASE("Memory that CUDA has registered is not watched, even if it is one page") {
  require_watching();
  Random random(7);
  HostBackend& host = host_with();
  Process& process = Process::on(host);
  const KeptProblem problem(random, Precision::d, order);
  const bool is_kept_first = GENERATE(false, true);
  if (is_kept_first) process.keep(problem, random);
  const Address page = problem.pages().begin + Index{77} * getpagesize();
  host.memory.pin(page, getpagesize());
  *pointer_to<double>(page) += 1;  // As pinning does.
  for (int calls = 0; calls < 200 && process.count_of(NotKept::registered) == 0; ++calls)
    REQUIRE(process.agrees(problem, random, Kind::gemv));
  CHECK(process.count_of(NotKept::registered) == 1);
  CHECK_FALSE(overlaps_armed_watch(problem.pages()));
  host.memory.unpin(page);
  process.offloader.shut_down();
}

TEST_CASE("A promise keeps what cannot be watched, and only until it is released", "[device]") {
  Random random(8);
  Process& process = Process::on(backend_under_test());
  const KeptProblem problem(random, Precision::d, order);
  const HiddenWriter write = kinds_of_hidden_writer()[0].attach(problem.pages());
  REQUIRE(write);
  for (int calls = 0; calls < 3; ++calls) REQUIRE(process.agrees(problem, random, Kind::gemv));
  CHECK((process.usage().calls == 0 && process.count_of(NotKept::first_seen) == 1));
  for (int round = 0; round < 2; ++round) {
    process.offloader.promise(problem.pages());
    CHECK(process.bytes_sent_by(problem, random, Kind::gemv) == problem.matrix().bytes());
    CHECK(process.bytes_sent_by(problem, random, Kind::thin_gemm) == 0);
    CHECK(process.offloader.release_promise(problem.pages().begin));
    const KeptProblem::Change change = problem.random_change(random);
    write(change.target, change.data);
  }
  CHECK_FALSE(process.offloader.release_promise(problem.pages().begin));
  process.offloader.shut_down();
}

TEST_CASE("A matrix that is too large for one device is kept in eight shards", "[device]") {
  require_watching();
  Random random(9);
  const Precision precision = GENERATE(Precision::d, Precision::z);
  const KeptProblem problem(random, precision, 768);
  const Index limit = problem.matrix().bytes() / 8 * 5 / 4;
  Process& process =
      Process::on(testing_cuda() ? backend_under_test() : host_with({.devices = 8}),
                  {{"UPDRAFT_GPUS", testing_cuda() ? "0,0,0,0,0,0,0,0" : ""},
                   {"UPDRAFT_GPU_MEMORY", std::to_string(limit / kibibyte) + "KiB"}});
  process.keep(problem, random);
  for (int round = 0; round < 18; ++round) {
    if (round % 5 == 4) store(problem.random_change(random));
    const Kind kind = round % 6 == 5 ? Kind::thin_gemm : random_kind(random, Kind::symv);
    CAPTURE(precision, round, kind);
    process.bytes_sent_by(problem, random, kind, round % 4 == 3);
  }
  CHECK(process.usage().bytes_sent < 2 * problem.matrix().bytes());
  CHECK(process.agrees(problem, random, Kind::trsv));
  CHECK(process.count_of(NotKept::sharded) == 1);
  process.offloader.shut_down();
  const std::vector<DeviceUsage> devices = process.offloader.usage().devices;
  CHECK(std::ranges::count_if(devices, [](const auto& one) { return one.tasks >= 18; }) == 8);
}

TEST_CASE("Kept matrices give way to each other and to other calls, and go when idle") {
  require_watching();
  Random random(10);
  HostBackend& host = host_with();
  Process& process = Process::on(host, {{"UPDRAFT_GPU_MEMORY", "3MiB"}});
  const std::array<KeptProblem, 3> problems{{{random, Precision::d, order},
                                             {random, Precision::d, order},
                                             {random, Precision::d, order}}};
  const auto is_watched = [&](int index) { return overlaps_armed_watch(problems[index].pages()); };
  for (const int index : {0, 1, 0, 2}) process.keep(problems[index], random);
  CHECK((is_watched(0) && !is_watched(1) && is_watched(2)));
  // The miss costs an upload, and leaves the route as it was.
  CHECK(process.bytes_sent_by(problems[1], random, Kind::gemv) == problems[1].matrix().bytes());

  const KeptProblem large(random, Precision::d, 520);
  CHECK(large.agrees(random, Kind::gemv, false, [&](Routine /*routine*/, const Call& call) {
    const bool is_done = process.offloader.offer(Mode::gpu, {}, call, 0, {}).is_done;
    CHECK(is_done);
    return is_done;
  }));
  CHECK((host.lasting.bytes_on(0) == 0 && host.memory.reserved_bytes <= 3 * mebibyte));

  process.keep(problems[0], random);
  for (int naps = 0; naps < 6000 && host.memory.reserved_bytes > 0; ++naps)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  CHECK((host.memory.reserved_bytes == 0 && !is_watched(0)));
  process.offloader.shut_down();
}

TEST_CASE("A kept matrix gives way when another process comes to share the card") {
  Random random(17);
  HostBackend host({.capacity = 2 * mebibyte});
  KeptStore store;
  EngineOptions options = on(host);
  options.kept = &store;
  Engine engine(options);
  const KeptProblem problem(random, Precision::d, order);
  store.promise(problem.pages());
  const Array x = constant(Precision::d, order, 1);
  const Array y(Precision::d, order);
  const Call call = product_into(y.address(), problem.matrix(), x);
  for (const int processes : {1, 2}) {
    KeptUse use(store, call, {problem.matrix()});
    CHECK(engine.run(call, {.processes = processes}, &use).finished == (processes == 1));
    CHECK((use.refusal() == NotKept::memory) == (processes == 2));
    CHECK((host.lasting.bytes_on(0) > 0) == (processes == 1));
  }
}

TEST_CASE("A call that is about to overwrite a kept matrix first ends its watch") {
  require_watching();
  Random random(11);
  Process& process = Process::on(host_with());
  const KeptProblem problem(random, Precision::d, order);
  process.keep(problem, random);
  Product product = imagined_gemm(Precision::d, order, order, 1);
  product.c = problem.matrix();
  REQUIRE(overlaps_armed_watch(problem.pages()));
  CHECK(process.offer({}, product, 1e-9).cpu_reason == Reason::too_small);
  CHECK_FALSE(overlaps_armed_watch(problem.pages()));
  process.offloader.shut_down();
}

TEST_CASE("Threads use, change and evict the same matrices while devices fail") {
  require_watching();
  constexpr int callers = 3;
  constexpr int rounds = 12;
  Random shared(12);
  const std::array<KeptProblem, 2> problems{
      {{shared, Precision::d, order}, {shared, Precision::d, order}}};
  std::array<std::shared_mutex, 2> locks;
  Index calls_on_copies = 0;
  for (int trial = 0; trial < 12; ++trial) {
    const int cards = 1 + trial % 3;
    CAPTURE(trial);
    // There is room for one matrix on a card, or with three cards for half of one.
    Process& process = Process::on(
        host_with(
            {.devices = cards, .fail_at = 9 + 37 * trial, .fails_for_memory = trial % 4 == 3}),
        {{"UPDRAFT_GPU_MEMORY", cards == 3 ? "1MiB" : "2MiB"}});
    std::atomic<int> right = 0;
    const auto make_calls = [&](unsigned seed) {
      Random random(seed);
      for (int round = 0; round < rounds; ++round) {
        const Index which = random.pick({0, 0, 0, 1});
        if (random.between(0, 3) == 0) {
          const std::scoped_lock lock(locks[which]);
          store(problems[which].random_change(random));
        }
        const std::shared_lock lock(locks[which]);
        const Kind kind = random.coin() ? Kind::gemv : random_kind(random);
        right += process.agrees(problems[which], random, kind, round % 4 == 3) ? 1 : 0;
      }
    };
    std::vector<std::jthread> threads(callers);
    for (int caller = 0; caller < callers; ++caller)
      threads[caller] = std::jthread(make_calls, trial * callers + caller);
    threads.clear();
    REQUIRE(right == callers * rounds);
    calls_on_copies += process.usage().calls;
    for (const KeptProblem& problem : problems) process.forget(problem);
    process.offloader.shut_down();
  }
  CHECK(calls_on_copies > 60);
}

TEST_CASE("A handler may jump out of a call that holds a kept matrix") {
  require_watching();
  static sigjmp_buf back;
  static std::atomic<bool> interrupts;
  static std::atomic<bool> is_handled;
  static const pthread_t caller = pthread_self();
  const auto interrupt = [](int /*ordinal*/, DeviceCall call) {
    if (call == DeviceCall::compute && interrupts.exchange(false)) {
      pthread_kill(caller, SIGUSR1);
      while (!is_handled) std::this_thread::yield();
    }
    return std::nullopt;
  };
  static auto* const backend = new InterceptedBackend(host_with(), interrupt);
  Random random(13);
  Process& process = Process::on(*backend);
  const KeptProblem problem(random, Precision::d, order);
  process.keep(problem, random);
  store(problem.random_change(random));
  const Array x = constant(Precision::d, order, 1);
  const Array y(Precision::d, order);
  const Call call = product_into(y.address(), problem.matrix(), x);
  const auto before = std::signal(SIGUSR1, [](int) {
    is_handled = true;
    siglongjmp(back, 1);
  });
  interrupts = true;
  if (sigsetjmp(back, 1) == 0) process.offloader.offer(Mode::automatic, dgemv, call, 100, {}, true);
  std::signal(SIGUSR1, before);
  CHECK(is_handled);
  CHECK(process.bytes_sent_by(problem, random, Kind::gemv) < problem.matrix().bytes() / 8);
  process.offloader.shut_down();
}

TEST_CASE("A matrix is routed to stay once that is repaid, unless it keeps changing") {
  require_watching();
  Random random(14);
  const KeptProblem problem(random, Precision::d, 2048);
  const Array x = constant(Precision::d, 2048, 1);
  const Array y(Precision::d, 2048);
  const Call call = product_into(y.address(), problem.matrix(), x);
  HostBackend& host = host_with();
  Process& process = Process::on(host, {{"UPDRAFT_DRY_RUN", "on"}});
  const auto reasons_of = [&](int calls) {
    std::map<Reason, int> reasons;
    while (calls-- > 0) ++reasons[*process.offer(dgemv, call, 1e-3).cpu_reason];
    return reasons;
  };
  const auto negate = [&] {
    auto* const first = pointer_to<double>(problem.matrix().address);
    std::transform(first, first + problem.matrix().span_bytes() / 8, first, std::negate());
  };
  for (int round = 0; round < 3; ++round, negate())
    CHECK(reasons_of(1) == std::map<Reason, int>{{Reason::not_resident, 1}});
  CHECK(process.count_of(NotKept::changing) == 2);

  // These calls alone start the GPU.
  std::map<Reason, int> reasons = reasons_of(1500);
  CHECK((reasons[Reason::not_resident] > 1 && reasons[Reason::not_resident] < 10));
  CHECK((reasons[Reason::start_up] > 300 && reasons[Reason::dry_run] > 300));
  CHECK(process.usage().bytes_reused == (reasons[Reason::dry_run] - 1) * problem.matrix().bytes());

  // Runs that are too short to repay the faults are soon left alone, but a long one is not.
  int runs_kept = 0;
  for (int run = 0; run < 5; ++run) {
    negate();
    runs_kept += reasons_of(12).contains(Reason::dry_run) ? 1 : 0;
  }
  CHECK(runs_kept == 1);
  CHECK(reasons_of(200)[Reason::dry_run] > 100);

  // So are such runs with a new shape each.
  runs_kept = 0;
  for (Index n = 2047; n > 2039; --n) {
    const Call smaller = product_into(
        y.address(), problem.matrix().block({0, n}, {0, n}).packed_at(problem.matrix().address), x);
    bool is_kept = false;
    for (int calls = 0; calls < 10; ++calls)
      is_kept = process.offer(dgemv, smaller, 1e-3).cpu_reason == Reason::dry_run;
    runs_kept += is_kept ? 1 : 0;
  }
  CHECK((runs_kept > 0 && runs_kept < 5));
  CHECK((host.operations == 0 && !overlaps_armed_watch(problem.pages())));
}

}  // namespace updraft::test
