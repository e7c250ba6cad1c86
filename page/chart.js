// A chart that the engine drew. It is shown as an image, in which nothing can run.
/** @import { Picture, Themed } from "./types" */
import { download, make, part } from "./dom.js";

const SVG = "image/svg+xml";
/** The size of text that charts are drawn for. */
const CHART_FONT_PX = 15;

/** The width in points at which a chart's text is as large as the page's. */
export function chartWidth() {
  const font = parseFloat(getComputedStyle(document.documentElement).fontSize);
  return Math.round((part("verdict").clientWidth * CHART_FONT_PX) / font);
}

/**
 * The style sheet shows the picture that suits the theme.
 * @param {Themed} pictures
 */
export function themed([light, dark]) {
  return [make("div", { className: "by-day" }, figure(light)), make("div", { className: "by-night" }, figure(dark))];
}

/**
 * @param {Picture} picture
 * @param {(moment: string) => void} pick
 */
export function figure(picture, pick = () => {}) {
  const { name, title, svg, spots, moments } = picture;
  const image = make("img", { alt: title, src: `data:${SVG},${encodeURIComponent(svg)}` });
  const tip = make("div", { className: "tip", hidden: true });
  const save = make("button", { ariaLabel: `Download the chart ${name}`, onclick: () => download(`${name}.svg`, picture.download ?? svg, SVG) }, "Download");
  const hint = make("span", {}, moments.length ? "Pick a time on the chart to add an event there." : "");

  image.addEventListener("pointerleave", () => (tip.hidden = true));
  image.addEventListener("pointermove", (event) => {
    const place = placeOf(event, picture, image);
    tip.hidden = !place || spots.length === 0;
    if (!place || tip.hidden) return;
    const distance = (/** @type {Picture["spots"][0]} */ [x, y]) => Math.hypot(x - place.x, (y ?? place.y) - place.y);
    tip.textContent = spots.reduce((best, next) => (distance(next) < distance(best) ? next : best))[2];
    tip.style.left = `${Math.max(0, place.x > 0.5 ? event.offsetX - tip.offsetWidth - 12 : event.offsetX + 12)}px`;
    tip.style.top = `${event.offsetY + 12}px`;
  });
  image.addEventListener("click", (event) => {
    const place = placeOf(event, picture, image);
    const moment = place && moments[Math.round(place.x * (moments.length - 1))];
    if (moment) pick(moment);
  });
  return make("figure", { className: moments.length ? "pickable" : "" }, image, tip, make("figcaption", {}, hint, save));
}

/**
 * The pointer's position, from 0 to 1 across the plot and up the plot, or null outside the plot.
 * @param {MouseEvent} event
 * @param {Picture} picture
 * @param {HTMLImageElement} image
 */
function placeOf(event, { frame: [left, top, right, bottom] }, image) {
  const x = (event.offsetX / image.clientWidth - left) / (right - left);
  const y = (bottom - event.offsetY / image.clientHeight) / (bottom - top);
  return x >= 0 && x <= 1 && y >= 0 && y <= 1 ? { x, y } : null;
}
