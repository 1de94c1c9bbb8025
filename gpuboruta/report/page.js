"use strict";
// What the page does beside its table of features.

for (const link of document.querySelectorAll("a[download]")) {
  link.href = link.closest("figure").querySelector("img").src;
  link.hidden = false;
}

// Phones show no scroll bar, so say when a table has more columns than fit.
for (const frame of document.querySelectorAll(".wide")) {
  const cue = document.createElement("p");
  cue.className = "cue";
  cue.textContent = "Scroll sideways for more columns →";
  frame.before(cue);
  const update = () => { cue.hidden = frame.scrollWidth <= frame.clientWidth; };
  const observer = new ResizeObserver(update);
  observer.observe(frame);
  observer.observe(frame.firstElementChild);
  update();
}
