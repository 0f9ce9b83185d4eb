#include "dispatch/offloader.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <memory>
#include <utility>

#include "core/messages.hpp"
#include "core/process_cores.hpp"
#include "dispatch/keeping/kept_cost.hpp"

namespace updraft {
namespace {

/// Breaks a deadlock: the waiting thread may be in a constructor under dlopen, holding the loader's
/// lock, while CUDA wants that lock for the call or the start that is running.
constexpr auto patience_with_other_calls = std::chrono::seconds(10);

/// `Sharing` counts other processes again after a set time in calls, taken from the CPU's predicted
/// time. A call on a kept matrix is about this much briefer, and would feel so many counts.
constexpr double usual_speed_up_of_keeping = 16;

bool is_known(const DeviceUsage& device) { return device.memory_limit > 0; }

}  // namespace

Offloader::Offloader(const Settings& settings, const Calibration& calibration, void (*at_exit)(),
                     void (*at_forced_exit)(), UsageListener after_offload, Backend* backend)
    : settings_(settings),
      calibration_(calibration),
      runner_(settings, at_exit, at_forced_exit, backend),
      after_offload_(std::move(after_offload)),
      cores_at_first_call_(ProcessCores().share_among(settings.rank.count)),
      sharing_(settings),
      router_(calibration.machine(settings, cores_at_first_call_)) {}

// Only the router knows the company and the card.
Machine Offloader::best_machine() const {
  const int cores = std::max(cores_at_first_call_, sharing_.own_cores());
  Machine best = is_other_card_ ? Calibration().machine(settings_, cores)
                                : calibration_.machine(settings_, cores);
  best.ranks_per_gpu = 1;
  return best;
}

Route Offloader::screen(Mode mode, const Call& call, double cpu_seconds) const {
  if (const auto reason = closed()) return {reason};
  if (would_be_barred_by_fork_) return {Reason::forked};
  if (mode == Mode::gpu) return {};
  if (const auto* op = std::get_if<MatrixVector>(&call); op != nullptr && !op->is_resident)
    return {Reason::not_resident};
  return Router::screen(call, cpu_seconds, best_machine());
}

Company Offloader::update_company(double cpu_seconds) {
  const Company company = sharing_.before_call(cpu_seconds);
  if (std::exchange(company_, company) != company) inform_router();
  return company;
}

Offloader::Result Offloader::offer(Mode in_force, Routine routine, const Call& call, CpuTime cpu,
                                   const FinishOnCpu& finish, bool may_keep) {
  const Mode mode = settings_.mode_for(in_force, routine, call);
  const Route screened = screen(mode, call, cpu.seconds);
  const Keeper::Offer offered{
      call, mode == Mode::gpu ? std::numeric_limits<double>::infinity() : cpu.seconds,
      in_force == Mode::gpu};
  const Keeper::Candidates candidates =
      settings_.keep_operands && may_keep && is_usable() && !would_be_barred_by_fork_
          ? Keeper::candidates_in(offered, best_machine())
          : Keeper::Candidates{};
  if (screened.cpu_reason && !candidates[0] && !keeper_.keeps_any()) return {screened};
  const SignalsBlocked blocked;
  Result result;
  Company company;
  std::optional<Keeper::Plan> plan;
  {
    const std::scoped_lock routing(routing_mutex_);
    keeper_.before_writing(call);
    const std::optional<Keeper::Prospect> prospect = keeper_.recognise(candidates);
    if (screened.cpu_reason && !prospect) return {screened};
    company = update_company(prospect && prospect->is_kept ? cpu.seconds / usual_speed_up_of_keeping
                                                           : cpu.seconds);
    if (mode != Mode::gpu) router_.note_caller(std::this_thread::get_id());
    if (prospect) plan = keeper_.weigh(offered, *prospect, router_);
    if (screened.cpu_reason && !plan) return {screened};
    const auto price = plan ? std::optional(plan->price) : std::nullopt;
    result = {mode == Mode::gpu ? router_.force(call, cpu.seconds, in_force == Mode::gpu, price)
                                : router_.decide(call, cpu, price)};
    if (plan && !result.cpu_reason) keeper_.adopt(*plan);
    if (plan && !result.cpu_reason && settings_.dry_run) keeper_.learn_in_dry_run(*plan);
  }
  if (settings_.dry_run) {
    if (std::exchange(result.begins_set_up, false) || !result.cpu_reason)
      would_have_started_ = true;
    if (!result.cpu_reason) result.cpu_reason = Reason::dry_run;
    return result;
  }
  runner_.background().release_jobs();
  if (in_force == Mode::gpu) company.first_device = 0;
  if (result.begins_set_up)
    runner_.set_up_later(call, company.rank, {.first_device = company.first_device});
  if (result.cpu_reason) return result;

  Outcome outcome;
  {
    const auto before = std::chrono::steady_clock::now();
    const bool is_first = !has_routed_to_gpu_ && !has_routed_to_gpu_.exchange(true);
    const bool is_stuck = has_waited_in_vain_ && !runner_.has_started();
    const Lease lease(runner_.engines(),
                      is_stuck ? std::chrono::seconds() : patience_with_other_calls);
    if (!lease.is_held()) has_waited_in_vain_ = true;
    const bool is_admitted = admits(lease, mode, call, cpu.seconds, company, result, plan);
    if (is_first) result.starting = std::chrono::steady_clock::now() - before;
    if (!is_admitted) return result;
    outcome = run(lease, call, allowance_of(lease, result, company), plan);
    learn_from(lease.engine());
    if (after_offload_) after_offload_(lease.index(), lease.engine(), keeping_usage());
  }
  if (!outcome.finished) result.cpu_reason = outcome.reason;
  if (routine.is_lapack() && (outcome.finished || result.cpu_reason == Reason::numerical)) {
    const std::scoped_lock routing(routing_mutex_);
    router_.note_verdict(routine, !outcome.finished, cpu.seconds, result.gpu_seconds);
  }
  result.is_done = outcome.finished || (finish && outcome.partial);
  if (outcome.finished || !result.is_done) return result;
  const SignalsAllowed allowed;
  outcome.partial->for_each_unwritten(finish);
  return result;
}

// A call that finds no copy sends its operand, and so keeps its route.
Outcome Offloader::run(const Lease& lease, const Call& call, Allowance allowance,
                       const std::optional<Keeper::Plan>& plan) {
  if (!plan) return runner_.run(lease, call, allowance);
  allowance.traffic_bytes = unlimited;
  KeptUse use(runner_.kept(), call, plan->operand, plan->price.devices);
  Outcome outcome = runner_.run(lease, call, allowance, &use);
  // The same matrix would be declined every time.
  if (!outcome.finished && !use.refusal() && outcome.reason == Reason::degenerate)
    use.refuse(NotKept::unrepaid);
  const std::scoped_lock routing(routing_mutex_);
  if (outcome.finished || use.refusal())
    keeper_.learn(*plan, use.refusal(), use.effort(), router_.machine());
  return outcome;
}

void Offloader::promise(ByteRange bytes) {
  const SignalsBlocked blocked;
  const std::scoped_lock routing(routing_mutex_);
  runner_.kept().promise(bytes);
  keeper_.note_promise(bytes);
}

bool Offloader::release_promise(Address begin) {
  const SignalsBlocked blocked;
  const std::scoped_lock routing(routing_mutex_);
  const std::optional<ByteRange> released = runner_.kept().release_promise(begin);
  if (released) keeper_.note_promise(*released);
  return released.has_value();
}

KeepingUsage Offloader::keeping_usage() {
  const SignalsBlocked blocked;
  const std::scoped_lock routing(routing_mutex_);
  return keeper_.usage();
}

Usage Offloader::usage() {
  Usage usage = runner_.usage();
  usage.keeping = keeping_usage();
  return usage;
}

void Offloader::begin_set_up() {
  const SignalsBlocked blocked;
  runner_.background().release_jobs_soon();
}

// Calls that run side by side take different GPUs, and divide the cores.
Allowance Offloader::allowance_of(const Lease& lease, const Route& route, const Company& company) {
  Allowance allowance = runner_.with_patience(route.allowance, route.gpu_seconds);
  const int callers = runner_.engines().callers();
  const int cards = std::clamp(working_devices_.load(), 1, route.cards);
  if (callers > 1) allowance.devices = std::clamp(cards / callers, 1, allowance.devices);
  allowance.first_device = company.first_device + lease.index() * allowance.devices % cards;
  allowance.callers = static_cast<int>(divide_up(callers, cards));
  allowance.processes = company.holding_memory;
  if (const int rivals = callers * company.rivals; rivals > 1)
    allowance.cores = {company.cores / callers, rivals};
  return allowance;
}

bool Offloader::get_ready(Mode in_force, const Fft& fft, double cpu_seconds) {
  const Mode mode = settings_.mode_for(in_force, fft.routine(), fft);
  Result result{screen(mode, fft, cpu_seconds)};
  if (result.cpu_reason || settings_.dry_run) return false;
  const SignalsBlocked blocked;
  Company company;
  {
    const std::scoped_lock routing(routing_mutex_);
    company = update_company(cpu_seconds);
    if (mode != Mode::gpu && !router_.gains_on(1, fft, cpu_seconds)) return false;
    result.allowance = mode == Mode::gpu ? Allowance{in_force == Mode::gpu ? max_devices : 1}
                                         : router_.allowance_for(1, cpu_seconds);
  }
  const Lease lease(runner_.engines(), patience_with_other_calls);
  if (!admits(lease, mode, fft, cpu_seconds, company, result) ||
      !runner_.rehearse(lease, fft, allowance_of(lease, result, company)).finished)
    return false;
  const std::scoped_lock routing(routing_mutex_);
  router_.waive_set_up(fft);
  return true;
}

void Offloader::insist(const Call& call) {
  if (!is_blas(call)) give_up(EXIT_FAILURE, "LAPACK was given an array in GPU memory");
  const SignalsBlocked blocked;
  Result result;
  Company company;
  {
    const std::scoped_lock routing(routing_mutex_);
    company = update_company(0);
    result = {router_.force(call, 0, true)};
  }
  Outcome outcome;
  bool is_admitted = false;
  {
    // A call that holds an engine ends by itself, even if its GPU hangs.
    const Lease lease(runner_.engines(), std::chrono::nanoseconds::max());
    is_admitted = admits(lease, Mode::gpu, call, 0, company, result);
    if (is_admitted) outcome = runner_.run(lease, call, allowance_of(lease, result, company));
  }
  if (is_admitted && !outcome.finished && !outcome.partial)
    outcome = runner_.run_alone(call, runner_.with_patience({}, result.gpu_seconds));
  if (outcome.finished) return;
  give_up(EXIT_FAILURE, "a call's operands are in GPU memory, and that GPU cannot run it");
}

// The router learns of the card only here, at a call that it chose, and never from the background.
bool Offloader::admits(const Lease& lease, Mode mode, const Call& call, double cpu_seconds,
                       const Company& company, Result& result,
                       const std::optional<Keeper::Plan>& plan) {
  const auto refuse = [&](std::optional<Reason> reason) {
    result.cpu_reason = reason;
    return false;
  };
  if (!lease.is_held()) return refuse(Reason::busy);
  if (!is_usable()) return refuse(closed());
  if (working_devices_ > 0) return true;
  const Outcome outcome =
      runner_.start(lease, company.rank, {.first_device = company.first_device});
  if (!outcome.finished) return refuse(outcome.reason);
  learn_from(lease.engine());
  // The route was chosen before the real card was known.
  const std::scoped_lock routing(routing_mutex_);
  const Machine& machine = router_.machine();
  const bool gains =
      plan ? machine.costs.gains(cpu_seconds, kept_seconds(call, plan->operand, 0, machine))
           : router_.gains_on(result.allowance.devices, call, cpu_seconds);
  return mode == Mode::gpu || gains || refuse(Reason::no_gain);
}

void Offloader::learn_from(const Engine& engine) {
  const std::vector<DeviceUsage>& devices = engine.devices();
  const auto first = std::ranges::find_if(devices, is_known);
  if (first == devices.end()) return;
  decltype(known_rates_) rates{};
  int working = 0;
  // A GPU that is not yet open is taken to be like the one before it.
  FlopRates last = first->info.rates;
  for (const DeviceUsage& device : devices) {
    if (is_known(device)) last = device.info.rates;
    if (!device.is_retired()) rates[working++] = last;
  }
  const std::scoped_lock routing(routing_mutex_);
  const auto in_double = [](const FlopRates& any) { return any.double_precision; };
  if (working == 0 ||
      std::ranges::equal(std::exchange(known_rates_, rates), rates, {}, in_double, in_double))
    return;
  if (working_devices_.exchange(working) == 0) {
    check_card(*first);
    sharing_.note_start(*first, working, engine.most_ranks_per_gpu());
    company_ = sharing_.company();
  }
  inform_router();
}

void Offloader::check_card(const DeviceUsage& device) {
  const std::string& calibrated = calibration_.profile.gpu.name;
  if (calibrated.empty() || calibrated == device.info.name.data()) return;
  is_other_card_ = true;
  warn("ignoring the GPU's part of %s: it is for the %s, not the %s; run `updraft calibrate`",
       settings_.profile.c_str(), calibrated.c_str(), device.info.name.data());
}

void Offloader::inform_router() {
  const Calibration defaults;
  Machine machine = (is_other_card_ ? defaults : calibration_)
                        .machine(settings_, company_.cores, sharing_.card());
  machine.ranks_per_gpu = company_.on_gpu;
  machine.has_mps = company_.has_mps;
  machine.ranks_started = company_.holding_memory - 1;
  std::copy_n(known_rates_.begin(), working_devices_.load(), machine.gpus.begin());
  const int devices =
      settings_.dry_run ? calibration_.assumed_devices(settings_) : working_devices_.load();
  router_.learn(std::max(1, devices / company_.on_visible_gpus), machine);
}

void Offloader::stop_background() {
  const SignalsBlocked blocked;
  runner_.stop_background();
}

void Offloader::shut_down() {
  const SignalsBlocked blocked;
  runner_.shut_down();
  const std::scoped_lock routing(routing_mutex_);
  sharing_.leave();
}

// A child has its own neighbours, and does not inherit set-up that had yet to begin.
void Offloader::reset_after_fork() {
  runner_.reset_after_fork();
  std::construct_at(&routing_mutex_);
  std::construct_at(&sharing_, settings_, true);
  std::construct_at(&router_, calibration_.machine(settings_, cores_at_first_call_));
  std::construct_at(&keeper_, runner_.kept());
  company_ = {};
  would_be_barred_by_fork_ = would_have_started_;
}

}  // namespace updraft
