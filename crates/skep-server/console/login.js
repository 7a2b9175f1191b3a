// The login form. It leaves the address alone, so a shared link opens once the password is given.

import { ApiError, errorBox, post } from "./api.js";
import { fill, h } from "./dom.js";
import { words } from "./words.js";

const t = words({
  en: {
    title: "Log in to skep",
    password: "Password",
    submit: "Log in",
    wrong: "The password is wrong.",
    help: "The password is the value of SKEP_SERVE_PASSWORD, or else skep serve printed it when it started.",
  },
  zh: {
    title: "登录 skep",
    password: "密码",
    submit: "登录",
    wrong: "密码不正确。",
    help: "密码是 SKEP_SERVE_PASSWORD 的值，或 skep serve 启动时打印的那一个。",
  },
});

/** @param {() => void} loggedIn */
export function loginForm(loggedIn) {
  const about = { autocomplete: "current-password", "aria-describedby": "password-help" };
  const password = h("input", { id: "password", type: "password", required: true, ...about });
  const outcome = h("div");
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      await post("/login", { password: password.value });
      loggedIn();
    } catch (error) {
      fill(outcome, errorBox(error instanceof ApiError && error.status === 403 ? t("wrong") : error));
      password.select();
    }
  };
  return h(
    "form",
    { class: "login card", onsubmit },
    h("img", { src: "icon.svg", alt: "", width: 44, height: 44 }),
    h("h1", {}, t("title")),
    h("label", { for: "password" }, t("password")),
    password,
    outcome,
    h("button", { class: "primary" }, t("submit")),
    h("p", { id: "password-help", class: "muted" }, t("help")),
  );
}
