// What every page has, served or exported: the theme, and a quiz's answers.

// A browser may refuse storage, above all to a page on disk. The theme then lasts for one page.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

const root = document.documentElement;
root.dataset.theme = withStorage((storage) => storage.getItem("workbook-theme")) ?? "";

function switchTheme() {
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  withStorage((storage) => storage.setItem("workbook-theme", root.dataset.theme));
}

function answer(question) {
  const chosen = question.querySelector("input:checked");
  const [verdict, reason] = question.querySelector(".reason").children;
  if (!chosen) {
    verdict.textContent = "Choose one first.";
    return;
  }
  const right = Number(question.dataset.right);
  const isRight = Number(chosen.value) === right;
  verdict.textContent = isRight ? "✓ Right." : `✗ It is number ${right + 1}.`;
  verdict.className = isRight ? "good" : "bad";
  reason.hidden = false;
}

addEventListener("click", ({ target }) => {
  if (target.matches("#theme")) switchTheme();
  if (target.matches(".question button")) answer(target.parentElement);
});
