#include "dispatch/plan_table.hpp"

namespace updraft {

void PlanTable::insert(const void* plan, const PlanRecord& record) {
  erase(plan);
  ++size_;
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
  Node* node = node_of(plan);
  if (node == nullptr) return;
  node->plan = nullptr;
  --size_;
}

}  // namespace updraft
