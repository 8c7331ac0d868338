// The page of `gpusol serve`.

import { useEffect, useState } from "preact/hooks";
import { Select } from "./components/basics.jsx";
import { Shell } from "./components/Shell.jsx";
import { address, go, useAddress, viewLink } from "./lib/address.js";
import { capitalized } from "./lib/format.js";
import { mount } from "./lib/mount.js";
import { browserZone, setZone, zone } from "./lib/time.js";
import { AccountView } from "./served/AccountViews.jsx";
import { refusals, setToken, token, useDocument } from "./served/api.js";
import { FleetView } from "./served/FleetView.jsx";
import { Loading } from "./served/Loading.jsx";
import { SignIn } from "./served/SignIn.jsx";
import { SubjectView } from "./served/SubjectView.jsx";

const ABOUT_REFRESH_S = 60;

/** @param {Json} about */
const viewOf = (about) => address().view ?? (about.mode === "fleet" ? "fleet" : "live");

/** @param {Json} about */
function tabsOf(about) {
  const views = about.mode === "fleet" ? ["fleet", "usage", "plan"] : ["live", "trends", "usage", "plan"];
  return views.map((view) => ({
    label: view === "live" ? "Now" : capitalized(view),
    link: viewLink(view),
    isCurrent: view === viewOf(about),
  }));
}

/** @param {{about: Json}} props */
function View({ about }) {
  const view = viewOf(about);
  const { node, gpu, workload } = address();
  if (view === "usage" || view === "plan") return <AccountView about={about} route={view} />;
  const isWholeFleet = about.mode === "fleet" && !node && !gpu && !workload;
  return view === "fleet" || isWholeFleet ? <FleetView about={about} /> : <SubjectView about={about} />;
}

function Site() {
  setZone(useAddress().tz ?? browserZone());
  const loaded = useDocument("about", {}, ABOUT_REFRESH_S);
  const about = loaded.document;
  const zones = Array.from(new Set([browserZone(), "UTC", zone()]), (name) => [name, name]);
  return (
    <Shell
      name={about?.name}
      tabs={about && tabsOf(about)}
      settings={
        <Select
          label="Time zone"
          isLabelHidden
          value={zone()}
          options={zones}
          onChange={(tz) => go({ tz })}
        />
      }
    >
      {about ? <View about={about} /> : <Loading loaded={loaded}>{() => null}</Loading>}
    </Shell>
  );
}

function Page() {
  const [refused, setRefused] = useState(/** @type {{wasWrong: boolean} | null} */ (null));
  useEffect(() => {
    refusals.addEventListener("refused", () => {
      const wasWrong = token() !== "";
      setRefused((before) => before ?? { wasWrong });
      setToken("");
    });
  }, []);
  if (!refused) return <Site />;
  return (
    <Shell>
      <SignIn
        wasWrong={refused.wasWrong}
        onToken={(typed) => {
          setToken(typed);
          setRefused(null);
        }}
      />
    </Shell>
  );
}

mount(<Page />);
