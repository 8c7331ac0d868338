#include "sources/slurm/sacct.hpp"

#include <gmock/gmock.h>

namespace gpusol {
namespace {

TEST(NodeList, IsExpandedWithItsLeadingZeros) {
  EXPECT_THAT(expand_node_list("gpu[08-10,7],big", 9),
              testing::ElementsAre("gpu08", "gpu09", "gpu10", "gpu7", "big"));
  EXPECT_THAT(expand_node_list("r[1-2]n[3,4]-ib", 9),
              testing::UnorderedElementsAre("r1n3-ib", "r1n4-ib", "r2n3-ib", "r2n4-ib"));
}

TEST(NodeList, IsEmptyWhenItIsMalformedOrTooLong) {
  for (const auto* list : {"gpu[3-1]", "gpu[a]", "gpu[0-4000000000]", "a,b,c,d,e", "n[0-2][0-2]"})
    EXPECT_THAT(expand_node_list(list, 4), testing::IsEmpty()) << list;
}

}  // namespace
}  // namespace gpusol
