// Folded parts are not printed, so a button opens them all.
for (const button of document.querySelectorAll(".sqlimp .opener[hidden]")) {
  const folds = [...button.closest(".unfolds").querySelectorAll(".opens")];
  const atFirst = folds.map((fold) => fold.open);
  let opens = true;
  button.hidden = false;
  button.addEventListener("click", () => {
    folds.forEach((fold, k) => (fold.open = opens ? !fold.hidden : atFirst[k]));
    opens = !opens;
    button.textContent = opens ? "Open all" : "Fold again";
  });
}
