// Folded parts are not printed, so a button opens them all.
for (const button of document.querySelectorAll(".sqlimp .opener[hidden]")) {
  const folds = [...button.closest(".unfolds").querySelectorAll(".opens")];
  let opens = true;
  button.hidden = false;
  button.addEventListener("click", () => {
    for (const fold of folds) fold.open = opens && !fold.hidden;
    opens = !opens;
    button.textContent = opens ? "Open all" : "Close all";
  });
}
