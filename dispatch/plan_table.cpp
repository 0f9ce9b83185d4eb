#include "dispatch/plan_table.hpp"

namespace updraft {

void PlanTable::insert(const void* plan, const PlanRecord& record) {
  erase(plan);
  std::atomic<Node*>& head = buckets_[bucket_of(plan)];
  for (Node* node = head; node != nullptr; node = node->next) {
    const void* vacant = nullptr;
    if (node->plan.compare_exchange_strong(vacant, plan)) {
      node->record = record;
      return;
    }
  }
  auto* node = new Node{plan, head, record};
  while (!head.compare_exchange_weak(node->next, node)) {
  }
}

void PlanTable::erase(const void* plan) {
  if (Node* node = node_of(plan)) node->plan = nullptr;
}

}  // namespace updraft
