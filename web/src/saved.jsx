// A page that --html wrote. Its document is inside it.

import { Shell } from "./components/Shell.jsx";
import { useAddress } from "./lib/address.js";
import { mount } from "./lib/mount.js";
import { setZone, zone } from "./lib/time.js";
import { PlanView } from "./views/PlanView.jsx";
import { ProfileView } from "./views/ProfileView.jsx";
import { ReportView } from "./views/ReportView.jsx";
import { UsageView } from "./views/UsageView.jsx";

const VIEWS = { report: ReportView, plan: PlanView, usage: UsageView, profile: ProfileView };

/** @param {string} id */
const builtIn = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "null");

/** @type {Json & {type: keyof typeof VIEWS}} */
const saved = builtIn("data");
setZone(builtIn("zone") ?? "UTC");

function Page() {
  useAddress();
  const View = VIEWS[saved.type];
  return (
    <Shell name={saved.type} settings={saved.from && <span class="dim">Times are in {zone()}</span>}>
      <View document={saved} />
    </Shell>
  );
}

mount(<Page />);
