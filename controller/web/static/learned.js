// What an axis's law has learned: a map of its output, with the inputs' sets along two edges.

import { figure, html, setText } from "./dom.js";
import { colour, Plot, roomyRange } from "./plots.js";

const GAP = 0.03; // between the map and the sets, as a share of the map
const SETS = 0.2; // the height of a full membership, likewise
const SHADES = Bokeh.Palettes.viridis(256);
const SET_COLOURS = ["measured", "ref", "u", "armed"];

export class Learned {
  #axis;
  #panel;
  #selects;
  #plot;
  #sources;
  #inputs;

  constructor(axis, panel) {
    this.#axis = axis;
    this.#panel = panel;
    this.#selects = [...panel.querySelectorAll("select")];
  }

  /** The inputs that the user wants to see, as no or one entry of a mapping from axes. */
  choice() {
    return this.#inputs ? [[this.#axis, this.#selects.map((select) => select.value)]] : [];
  }

  show(surfaces, asked, inView) {
    const surface = surfaces.get(this.#axis);
    this.#panel.hidden = !surface;
    if (!surface) return;
    const part = (selector) => this.#panel.querySelector(selector);
    setText(part(".rules"), `${surface.rules} ${surface.rules === 1 ? "rule" : "rules"}`);
    setText(part(".low"), figure(surface.range[0], 2));
    setText(part(".high"), figure(surface.range[1], 2));
    part(".scale").hidden = !surface.bands.length;
    this.#offer(surface, asked);
    if (inView) this.#draw(surface);
  }

  #draw(surface) {
    if (!this.#plot) this.#addPlot();
    const [x, y] = surface.across;
    const xEnds = [x.values[0], x.values.at(-1)];
    const yEnds = y ? [y.values[0], y.values.at(-1)] : roomyRange(surface.range);
    this.#frame("x", xEnds);
    this.#frame("y", yEnds);

    const { bands, curve, sets } = this.#sources;
    const shade = (index) =>
      SHADES[Math.floor((SHADES.length * (index + 0.5)) / surface.bands.length)];
    bands.data = {
      xs: surface.bands.map((band) => band.xs),
      ys: surface.bands.map((band) => band.ys),
      colour: surface.bands.map((_, index) => shade(index)),
    };
    curve.data = { x: y ? [] : x.values, y: surface.curve.map((value) => value ?? NaN) };
    const top = outlines(x, yEnds);
    const side = y ? outlines(y, xEnds) : [];
    sets.data = {
      xs: [...top.map((set) => set.along), ...side.map((set) => set.height)],
      ys: [...top.map((set) => set.height), ...side.map((set) => set.along)],
      colour: [...top, ...side].map((set) => set.colour),
    };
  }

  remove() {
    this.#plot?.remove();
  }

  #frame(side, [low, high]) {
    this.#plot.setRange(side, low, high + (high - low) * (2 * GAP + SETS));
    this.#plot.figure[`${side}axis`].bounds = [low, high];
  }

  #offer({ inputs, across }, asked) {
    const renewed = this.#inputs !== (this.#inputs = JSON.stringify(inputs));
    this.#selects.forEach((select, index) => {
      if (renewed)
        select.replaceChildren(...inputs.map((name) => html("option", { value: name }, name)));
      // A choice made since the question was sent is left for the next one.
      if (renewed || select.value === asked[this.#axis]?.[index])
        select.value = across[index]?.name;
      select.parentElement.hidden = !across[index];
      if (across[index]?.log && select.value === across[index].name)
        setText(select.selectedOptions[0], `ln ${select.value}`);
    });
  }

  #addPlot() {
    const plot = new Plot(this.#panel.querySelector(".surface"), {
      min_border: 0,
      min_border_left: 38,
      min_border_right: 0,
    });
    plot.figure.grid.visible = false;
    const shapes = { xs: "xs", ys: "ys", line_color: "colour", fill_color: "colour" };
    this.#sources = {
      bands: plot.add("multi_polygons", shapes),
      curve: plot.add("line", { x: "x", y: "y" }, { line_color: colour("armed"), line_width: 2 }),
      sets: plot.add("patches", shapes, { fill_alpha: 0.16, line_width: 1.25 }),
    };
    this.#plot = plot;
  }
}

/** Each set of an input as a closed shape that stands on the far edge of the other input. */
function outlines({ values, memberships }, [low, high]) {
  return memberships.map((curve, index) => ({
    along: [values[0], ...values, values.at(-1)],
    height: [0, ...curve, 0].map((degree) => high + (high - low) * (GAP + SETS * degree)),
    colour: colour(SET_COLOURS[index % SET_COLOURS.length]),
  }));
}
