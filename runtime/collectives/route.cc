#include "runtime/collectives/route.h"

#include <algorithm>

namespace xla_gpu {

CollectiveRoute RouteOf(const Collective& collective, int64_t rank) {
  CollectiveRoute route;
  if (collective.kind == Collective::Kind::kPermute) {
    for (const std::vector<int64_t>& pair : collective.groups) {
      if (pair[0] == rank) route.targets = {pair[1]};
      if (pair[1] == rank) route.sources = {pair[0]};
    }
    return route;
  }
  for (int64_t i = 0; i < collective.groups.size(); ++i) {
    const std::vector<int64_t>& group = collective.groups[i];
    const auto found = std::ranges::find(group, rank);
    if (found != group.end()) route = {i, found - group.begin(), group, group};
  }
  if (collective.kind == Collective::Kind::kBroadcast &&
      route.group != CollectiveRoute::kNoGroup) {
    route.sources.resize(1);
    if (route.position != 0) route.targets.clear();
  }
  return route;
}

}  // namespace xla_gpu
