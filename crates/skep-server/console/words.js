// English and Chinese.

const chosen = localStorage.getItem("language") ?? navigator.language;

/** @type {"en" | "zh"} */
export let language = chosen.toLowerCase().startsWith("zh") ? "zh" : "en";

export function switchLanguage() {
  language = language === "en" ? "zh" : "en";
  localStorage.setItem("language", language);
}

/**
 * Makes a module's `t(key, ...args)`, which puts its arguments in the places of `{0}`, `{1}` and so on.
 * @template {Record<string, string>} T
 * @param {{en: T, zh: Record<keyof T, string>}} table
 * @returns {(key: keyof T, ...args: (string | number)[]) => string}
 */
export function words(table) {
  return (key, ...args) =>
    table[language][key].replace(/\{(\d)\}/g, (_, index) => args[Number(index)].toLocaleString(language));
}
