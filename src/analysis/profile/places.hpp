#pragma once

#include <map>
#include <unordered_map>

#include "analysis/profile/call_tree.hpp"
#include "analysis/profile/python_frames.hpp"

namespace gpusol::profiling {

/// An index of the places seen so far. 0 is a place of which nothing is known.
using PlaceId = std::uint32_t;

/// Names the place in the job's code that a thread was at.
class Places {
 public:
  /// Both must outlive this.
  Places(Trace& trace, const CallTree& tree);

  PlaceId at(std::uint16_t thread, Nanos time);

  /// The same without its operator, unless that is all that is known.
  PlaceId without_operator(PlaceId id);

  [[nodiscard]] NameId operator_at(PlaceId id) const { return places_[id].op; }

  /// Such as "aten::item at train.py:10". Empty for place 0.
  [[nodiscard]] std::string describe(PlaceId id) const;

 private:
  /// What the number in a frame's name is.
  enum class Line : std::uint8_t { Definition, Current, Meaningless };

  struct Site {
    NameId frame = 0;
    NameId call = 0;  ///< "train.py:10", where the trace has that.
    Line line = Line::Definition;

    auto operator<=>(const Site&) const = default;
  };

  struct Place {
    Site site;    ///< The innermost frame that is no plumbing.
    Site caller;  ///< The user's innermost frame, if `site` is a library's.
    NameId module = 0, label = 0, op = 0;
    bool is_backward = false;

    auto operator<=>(const Place&) const = default;
  };

  struct FrameFacts {
    bool is_known = false;
    FrameRole role = FrameRole::Plumbing;
    NameId module = 0;
  };

  struct Walk;

  Place walk(std::uint16_t thread, Nanos time, RangeId* backward);
  void visit_frame(Walk& walk, RangeId id);
  void visit_other(Walk& walk, RangeId id);
  bool take_site(Place& place, Site site);
  void take_stack(Place& place, NameId stack);
  FrameFacts facts_of(NameId frame);
  PlaceId intern(const Place& place);
  [[nodiscard]] std::string describe(const Site& site, bool is_brief) const;

  Trace* trace_;
  const CallTree* tree_;
  std::vector<FrameFacts> facts_;
  std::vector<RangeId> first_called_;  ///< For each thread: earlier frames ran already when recording began.
  std::unordered_map<NameId, Place> stacks_;
  std::unordered_map<NameId, NameId> labels_;
  std::vector<Place> places_{1};
  std::map<Place, PlaceId> ids_{{Place{}, 0}};
};

}  // namespace gpusol::profiling
