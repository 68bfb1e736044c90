// Paper cannot be clicked or resized. So open everything, and draw it at the paper's width.

let openedToPrint = [];

addEventListener("beforeprint", () => {
  openedToPrint = [...document.querySelectorAll("details:not([open])")];
  for (const details of openedToPrint) details.open = true;
  document.documentElement.classList.add("on-paper");
  redrawAll();
});

addEventListener("afterprint", () => {
  for (const details of openedToPrint) details.open = false;
  document.documentElement.classList.remove("on-paper");
  redrawAll();
});
