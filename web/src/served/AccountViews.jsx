// The served usage and plan, with the controls for their price, grouping and span.

import { Heading, Select } from "../components/basics.jsx";
import { address, go, picked, viewLink } from "../lib/address.js";
import { zone } from "../lib/time.js";
import { PlanView } from "../views/PlanView.jsx";
import { UsageView } from "../views/UsageView.jsx";
import { useDocument } from "./api.js";
import { Loading } from "./Loading.jsx";
import { chosenSpan, SpanPicker } from "./span.jsx";

const CURRENCIES = ["USD", "EUR", "GBP", "JPY", "INR", "CHF", "CAD", "AUD", "CNY"];
/** The fleet's filter for each grouping that has one. @type {Record<string, string>} */
const FLEET_FILTERS = { user: "user", namespace: "namespace", "gpu-model": "gpu_model" };

/** The view of one group, over the same span. @param {Json} about @param {Json} shown @returns {(name: string) => string | null} */
const groupLinks =
  (about, { by, from, to }) =>
  (name) => {
    if (name.startsWith("(")) return null;
    if (by === "node") return viewLink("node", { node: name, from, to });
    if (by === "job" || by === "workload") return viewLink("workload", { workload: name, from, to });
    return about.mode === "fleet" && FLEET_FILTERS[by]
      ? viewLink("fleet", { [FLEET_FILTERS[by]]: name })
      : null;
  };

/** @param {{about: Json, route: string, range: string | null, shown?: Json}} props */
function Controls({ about, route, range, shown }) {
  const { by = shown?.by ?? "", price = about.price ?? "", currency = about.currency ?? "USD" } = address();
  /** @param {string[]} values @param {string} chosen */
  const optionsOf = (values, chosen) => Array.from(new Set([...values, chosen]), (value) => [value, value]);
  const groupings = about[`${route}_by`].filter((/** @type {string} */ name) => !name.includes(":"));
  return (
    <div class="controls panel account">
      <div class="field">
        <span>Span</span>
        <SpanPicker about={about} chosen={range} ranges={["day", "week", "month", "quarter"]} shown={shown} />
      </div>
      <Select
        label="Group by"
        value={by}
        options={optionsOf(groupings, by)}
        onChange={(next) => go({ by: next, open: null })}
      />
      <label class="field">
        <span>Price of a GPU-hour</span>
        <input
          defaultValue={price}
          ref={showValue(price)}
          placeholder="2.50, or H100=4,L4=0.80"
          onChange={(event) => go({ price: event.currentTarget.value.trim() })}
        />
      </label>
      <Select
        label="Currency"
        value={currency}
        options={optionsOf(CURRENCIES, currency)}
        onChange={(next) => go({ currency: next })}
      />
    </div>
  );
}

/** Follows the address, as after the back button, but leaves alone what is being typed. @param {string} value */
const showValue = (value) => (/** @type {HTMLInputElement | null} */ field) => {
  if (!field || field.dataset.shown === value) return;
  field.dataset.shown = value;
  field.value = value;
};

/** @param {{about: Json, route: "usage" | "plan"}} props */
export function AccountView({ about, route }) {
  const { range, query } = chosenSpan(about, "month");
  const loaded = useDocument(route, {
    ...query,
    ...picked(["by", "price", "currency", "node"]),
    timezone: zone(),
    ...(route === "plan" && { max_workloads: "1000" }),
  });
  const View = route === "plan" ? PlanView : UsageView;
  return (
    <>
      <Controls about={about} route={route} range={range} shown={loaded.document} />
      {!loaded.document && <Heading title={route === "plan" ? "Plan" : "Usage"} />}
      <Loading loaded={loaded}>
        {(shown) => <View document={shown} linkOf={groupLinks(about, shown)} />}
      </Loading>
    </>
  );
}
