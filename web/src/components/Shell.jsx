// What surrounds every view: the bar at the top, and the move from one view to the next.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { subjectKey } from "../lib/address.js";
import { setTheme, THEMES, theme } from "../lib/theme.js";
import { Select } from "./basics.jsx";

/** @typedef {{label: string, link: string, isCurrent: boolean}} Tab */

/** @param {{name?: string, tabs?: Tab[], settings?: Children, children: Children}} props */
export function Shell({ name, tabs = [], settings, children }) {
  const [chosen, choose] = useState(theme());
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  const subject = subjectKey();
  const first = useRef(subject);
  // The link that led here is gone, so the keyboard starts again at the top of the new view.
  useLayoutEffect(() => {
    if (first.current === subject) return;
    first.current = subject;
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [subject]);
  return (
    <>
      <div class="top">
        <b class="brand">gpusol</b>
        <span class="site">{name}</span>
        {tabs.length > 0 && (
          <nav aria-label="Views">
            {tabs.map(({ label, link, isCurrent }) => (
              <a key={label} href={link} aria-current={isCurrent ? "page" : undefined}>
                {label}
              </a>
            ))}
          </nav>
        )}
        <div class="settings">
          {settings}
          <Select
            label="Theme"
            isLabelHidden
            value={chosen}
            options={Object.entries(THEMES)}
            onChange={(next) => {
              setTheme(next);
              choose(next);
            }}
          />
        </div>
      </div>
      <main key={subject} ref={main} tabIndex={-1}>
        {children}
      </main>
    </>
  );
}

/** The way back up. @param {{steps: (string[] | false)[]}} props Each with a text and a link. */
export const Crumbs = ({ steps }) => (
  <nav class="crumbs" aria-label="Above this view">
    {steps.map((step) => step && <a href={step[1]}>{step[0]}</a>)}
  </nav>
);
