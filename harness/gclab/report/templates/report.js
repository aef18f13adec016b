// Clicking a series fades the others in every figure that has it; clicking again restores them.
const followed = new Set();
document.addEventListener("click", (event) => {
  const name = event.target.closest("[data-series]")?.dataset.series;
  if (name === undefined) return;
  if (!followed.delete(name)) followed.add(name);
  for (const figure of document.querySelectorAll("figure")) {
    const series = [...figure.querySelectorAll("[data-series]")];
    const concerned = series.some((each) => followed.has(each.dataset.series));
    for (const each of series) {
      each.classList.toggle("faded", concerned && !followed.has(each.dataset.series));
    }
  }
});
