// For the console's scripts. tsc finds the names that are not defined.

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc"];

module.exports = [
  require("@eslint/js").configs.recommended,
  {
    rules: {
      "no-undef": "off",
      "no-console": "error",
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      eqeqeq: "error",
      "max-len": ["error", { code: 120 }],
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property, message: "Use dom.js." }))],
    },
  },
];
