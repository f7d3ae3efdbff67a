// The review page: linked zoom, the outline's brush, and keys. The form also works without it.
const $ = (selector, within = document) => within.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

const MASK_SIDE = 600;
const form = $("form.case");
const pairs = all(".pair");
const unseen = new Set(pairs.keys());
let shown = 0;
let view = { zoom: 1, x: 0, y: 0 }; // the shift, in pixels from the pane's centre

function setView(zoom, x, y) {
  const pane = $(".pane", pairs[shown]);
  const [across, down] = [pane.clientWidth, pane.clientHeight].map((side) => (side * (zoom - 1)) / 2);
  view = { zoom, x: clamp(x, -across, across), y: clamp(y, -down, down) };
  for (const stage of all(".stage")) stage.style.transform = `translate(${view.x}px, ${view.y}px) scale(${zoom})`;
  $("#zoom").value = zoom.toFixed(1);
}

// The point (x, y) stays where it is.
function zoomBy(factor, x = 0, y = 0) {
  const zoom = clamp(view.zoom * factor, 1, 12);
  const change = zoom / view.zoom;
  setView(zoom, x - (x - view.x) * change, y - (y - view.y) * change);
}

function showPair(index) {
  shown = (index + pairs.length) % pairs.length;
  pairs.forEach((pair, each) => (pair.hidden = each !== shown));
  unseen.delete(shown);
  if (pairs.length > 1) $("#pair").value = shown + 1;
  setView(1, 0, 0);
}

// White on the canvas is mucosa.
async function loadOutline(pair) {
  const [photo, canvas] = [$("img", pair), $("canvas", pair)];
  const mask = Object.assign(new Image(), { src: pair.dataset.mask ?? photo.src });
  await Promise.all([photo.decode(), mask.decode()]);
  const scale = MASK_SIDE / Math.max(photo.naturalWidth, photo.naturalHeight);
  canvas.width = Math.round(photo.naturalWidth * scale);
  canvas.height = Math.round(photo.naturalHeight * scale);
  const context = canvas.getContext("2d");
  context.fillStyle = "white";
  if (pair.dataset.mask) context.drawImage(mask, 0, 0, canvas.width, canvas.height);
  else context.fillRect(0, 0, canvas.width, canvas.height);
  canvas.dataset.ready = "yes";
}

function paint(canvas, from, to) {
  const box = canvas.getBoundingClientRect();
  const scale = Math.max(canvas.width / box.width, canvas.height / box.height);
  const at = (event) => [
    canvas.width / 2 + (event.clientX - box.left - box.width / 2) * scale,
    canvas.height / 2 + (event.clientY - box.top - box.height / 2) * scale,
  ];
  const context = canvas.getContext("2d");
  context.strokeStyle = pressed("e") ? "black" : "white";
  context.lineWidth = $("#brush-size").value * scale;
  context.lineCap = "round";
  context.beginPath();
  context.moveTo(...at(from));
  context.lineTo(...at(to).map((value) => value + 0.01)); // a line of no length is not drawn
  context.stroke();
}

const pressed = (key) => $(`button[data-key="${key}"]`).getAttribute("aria-pressed") === "true";
const toggle = (key) => $(`button[data-key="${key}"]`).setAttribute("aria-pressed", !pressed(key));

const actions = {
  "+": () => zoomBy(1.5),
  "-": () => zoomBy(1 / 1.5),
  0: () => setView(1, 0, 0),
  "[": () => showPair(shown - 1),
  "]": () => showPair(shown + 1),
  e: () => toggle("e"),
  o() {
    toggle("o");
    form.classList.toggle("outlining", pressed("o"));
    $("#brush").hidden = !pressed("o");
    for (const pair of pairs) if (!$("canvas", pair).dataset.ready) loadOutline(pair);
  },
  u() {
    const field = $("[name=outline]", pairs[shown]);
    field.value = savedOutlines[shown];
    loadOutline(pairs[shown]);
  },
};
const savedOutlines = all("[name=outline]").map((field) => field.value);

for (const button of all("button[data-key]")) button.onclick = actions[button.dataset.key];

for (const pane of all(".pane")) {
  pane.onwheel = (event) => {
    event.preventDefault();
    const box = pane.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left - box.width / 2, event.clientY - box.top - box.height / 2];
    zoomBy(Math.exp(-event.deltaY / 400), x, y);
  };
  pane.onpointerdown = (last) => {
    const canvas = last.target.closest("canvas[data-ready]");
    if (last.button) return;
    pane.setPointerCapture(last.pointerId);
    pane.onpointermove = (event) => {
      if (canvas) paint(canvas, last, event);
      else setView(view.zoom, view.x + event.clientX - last.clientX, view.y + event.clientY - last.clientY);
      last = event;
    };
    pane.onpointermove(last);
    pane.onpointerup = pane.onpointercancel = () => {
      pane.onpointermove = pane.onpointerup = pane.onpointercancel = null;
      const pair = pane.closest(".pair");
      if (canvas) $("[name=outline]", pair).value = `${pair.dataset.id}:${canvas.toDataURL().split(",")[1]}`;
    };
  };
}

form.onsubmit = (event) => {
  if (form.elements.category.value !== "no_referral" || !unseen.size) return;
  event.preventDefault();
  showPair([...unseen][0]);
  $("#unseen").hidden = false;
};

const ARROWS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };

document.onkeydown = (event) => {
  const typing = event.target.matches("textarea");
  if (event.key === "Enter") {
    if (event.target.matches("a, button, summary") || (typing && !event.ctrlKey && !event.metaKey)) return;
    event.preventDefault();
    if (!event.repeat) form.requestSubmit();
  } else if (typing) {
    if (event.key === "Escape") event.target.blur();
  } else if (event.key in ARROWS && (view.zoom > 1 || event.target.type === "radio")) {
    event.preventDefault(); // or an arrow would move the chosen category
    setView(view.zoom, view.x + ARROWS[event.key][0], view.y + ARROWS[event.key][1]);
  } else if (!event.ctrlKey && !event.metaKey && !event.altKey) {
    const key = event.key === "=" ? "+" : event.key.toLowerCase();
    const control = all("[data-key]").find((each) => each.dataset.key === key && each.offsetParent);
    if (!control) return;
    event.preventDefault();
    if (!control.matches("button")) control.focus();
    control.click();
  }
};

showPair(0);
