#include "multi_gpu/share_uploads.hpp"

#include <algorithm>

namespace updraft {
namespace {

/// One device's uploads, as they are rewritten.
struct Rewrite {
  Index device = 0;
  const std::vector<Transfer>* old = nullptr;
  std::vector<Transfer> uploads{};
  std::vector<Index> lengths{0};  ///< Of `uploads`, after each number of old ones.
  Index staged_bytes = 0;

  bool is_done() const { return lengths.size() > old->size(); }
  const Transfer& next() const { return (*old)[lengths.size() - 1]; }
  void advance() { lengths.push_back(std::ssize(uploads)); }

  /// Adds these columns of the next old upload.
  UploadId add(Range columns) {
    Transfer part = next();
    part.host = part.host.slice(1, columns);
    part.device = part.device.slice(1, columns);
    uploads.push_back(part);
    return {device, std::ssize(uploads) - 1};
  }

  UploadId add_own(Range columns) {
    const UploadId id = add(columns);
    staged_bytes += uploads.back().host.bytes();
    return id;
  }

  void borrow(Range columns, Rewrite& lender, UploadId lent, bool between_peers) {
    const UploadId id = add(columns);
    uploads.back().loan = {between_peers, lent};
    Loan& loan = lender.uploads[lent.upload].loan;
    loan.between_peers = between_peers;
    loan.borrowers.push_back(id);
  }
};

using Group = std::vector<Rewrite*>;

/// The devices whose next upload is the earliest of all, and the same.
Group next_group(std::vector<Rewrite>& rewrites) {
  Group group;
  for (Rewrite& rewrite : rewrites) {
    if (rewrite.is_done()) continue;
    if (!group.empty() && rewrite.next().turn < group[0]->next().turn) group.clear();
    if (group.empty() || (rewrite.next().turn == group[0]->next().turn &&
                          rewrite.next().host == group[0]->next().host)) {
      group.push_back(&rewrite);
    }
  }
  return group;
}

bool all_are_peers(const Group& group, const Paths& paths) {
  return std::ranges::all_of(group, [&](const Rewrite* lender) {
    return std::ranges::all_of(group, [&](const Rewrite* borrower) {
      return lender == borrower || paths.are_peers(lender->device, borrower->device);
    });
  });
}

/// Each device's own slice comes first, so that all links to the host work at once.
void exchange_slices(const Group& group, Index columns) {
  const Index count = std::min(std::ssize(group), columns);
  std::vector<UploadId> slices(count);
  for (Index i = 0; i < count; ++i) slices[i] = group[i]->add_own(even_share(columns, count, i));
  for (Index borrower = 0; borrower < std::ssize(group); ++borrower) {
    for (Index step = 1; step <= count; ++step) {
      const Index i = (borrower + step) % count;
      if (i == borrower) continue;
      group[borrower]->borrow(even_share(columns, count, i), *group[i], slices[i], true);
    }
  }
}

void stage_once(const Group& group, Index columns) {
  Rewrite& lender = **std::ranges::min_element(group, {}, &Rewrite::staged_bytes);
  const UploadId lent = lender.add_own({0, columns});
  for (Rewrite* borrower : group) {
    if (borrower != &lender) borrower->borrow({0, columns}, lender, lent, false);
  }
}

}  // namespace

void share_uploads(Schedule& schedule, const Paths& paths) {
  std::vector<Rewrite> rewrites;
  for (const Program& program : schedule)
    rewrites.push_back({std::ssize(rewrites), &program.uploads()});
  const auto is_staged = [&](const Rewrite* rewrite) { return paths.is_staged(rewrite->next()); };
  for (Group group; !(group = next_group(rewrites)).empty();) {
    const Index columns = group[0]->next().host.columns();
    if (all_are_peers(group, paths)) {
      exchange_slices(group, columns);
    } else if (std::ranges::all_of(group, is_staged)) {
      stage_once(group, columns);
    } else {
      for (Rewrite* rewrite : group) rewrite->add({0, columns});
    }
    for (Rewrite* rewrite : group) rewrite->advance();
  }
  for (Rewrite& rewrite : rewrites)
    schedule[rewrite.device].replace_uploads(std::move(rewrite.uploads), rewrite.lengths);
}

std::optional<Job> shared_job_for(const Call& call, Team team, const Paths& paths,
                                  bool may_use_scratch) {
  std::optional<Job> job = job_for(call, team, may_use_scratch);
  if (job && team.size() > 1 && is_blas(call)) share_uploads(job->phases[0], paths);
  return job;
}

}  // namespace updraft
