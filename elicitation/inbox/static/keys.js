// The keyboard in a list: "/" goes to the filter, and the arrows go from there through the questions.
const filter = document.getElementById("filter");

document.addEventListener("keydown", (event) => {
  if (!filter || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const stops = [filter, ...document.querySelectorAll(".origin, #more a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    filter.focus();
    filter.select();
  } else if (step && stops.includes(event.target)) {
    stops[stops.indexOf(event.target) + step]?.focus();
  } else {
    return;
  }
  event.preventDefault();
});
