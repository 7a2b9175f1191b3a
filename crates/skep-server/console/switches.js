// The buttons for the language and the theme.

import { h, icon } from "./dom.js";
import { language, switchLanguage, words } from "./words.js";

const t = words({ en: { dark: "Dark theme" }, zh: { dark: "深色主题" } });
const MOON = "M13.8 9.6A6 6 0 1 1 6.4 2.2a5.3 5.3 0 0 0 7.4 7.4z";
const system = matchMedia("(prefers-color-scheme: dark)");

function isDark() {
  return (localStorage.getItem("theme") ?? (system.matches ? "dark" : "light")) === "dark";
}

function applyTheme() {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  document.getElementById("theme")?.setAttribute("aria-pressed", String(isDark()));
}

function switchTheme() {
  // Going back to the system's theme is going back to following it.
  if (isDark() === system.matches) localStorage.setItem("theme", isDark() ? "light" : "dark");
  else localStorage.removeItem("theme");
  applyTheme();
}

system.addEventListener("change", applyTheme);
applyTheme();

/** @param {() => void} redraw is called when the language has changed */
export function switches(redraw) {
  const [lang, name] = language === "en" ? ["zh", "中文"] : ["en", "English"];
  const translate = () => {
    switchLanguage();
    redraw();
    document.getElementById("language")?.focus();
  };
  const theme = { "aria-label": t("dark"), title: t("dark"), "aria-pressed": isDark(), onclick: switchTheme };
  return [
    h("button", { id: "language", class: "quiet", lang, onclick: translate }, name),
    h("button", { id: "theme", class: "quiet", ...theme }, icon(MOON)),
  ];
}
