// The twin rotor, seen from above and to one side. x is along the beam at zero yaw, and z is up.

import { clamp, figure, fill, setText, svg } from "./dom.js";

const SCALE = 104; // pixels for the beam's arm
const AZIMUTH = 0.4;
const ELEVATION = 0.38;
const FLOOR = -1.08;
const DIAL = 1.12;
const SPIN = 0.7; // radians a frame at full output: slow enough not to alias

const span = (count) => Array.from({ length: count }, (_, k) => (2 * Math.PI * k) / count);
const turn = (a, b, angle) => [
  a * Math.cos(angle) - b * Math.sin(angle),
  a * Math.sin(angle) + b * Math.cos(angle),
];

function project([x, y, z]) {
  const [right, away] = turn(x, y, AZIMUTH);
  const up = z * Math.cos(ELEVATION) + away * Math.sin(ELEVATION);
  return `${(SCALE * right).toFixed(1)} ${(-SCALE * up).toFixed(1)}`;
}

const line = (...points) => `M${points.map(project).join("L")}`;
const ring = (place) => `${line(...span(48).map(place))}Z`;
const onFloor = (radius, angle, z = FLOOR) => [...turn(radius, 0, angle), z];

/** From the beam's own coordinates to the room's. */
function beamAt(pitch, yaw) {
  return (x, y, z) => {
    const [forward, up] = turn(x, z, pitch);
    return [...turn(forward, y, yaw), up];
  };
}

const radians = (axis, field) => axis[field] * (/^(deg|°)/i.test(axis.unit) ? Math.PI / 180 : 1);

export class TwinRotor {
  static axes = ["pitch", "yaw"];
  static suits = (names) => names.length === 2 && this.axes.every((axis) => names.includes(axis));

  #paths = {};
  #labels = [-146, 146].map((x) =>
    svg("text", { x, y: 162, "text-anchor": x < 0 ? "start" : "end" }),
  );
  #blades = { pitch: 0, yaw: 0 };

  constructor(card) {
    const path = (name, d = "") => (this.#paths[name] = svg("path", { class: name, d }));
    const ticks = span(36).map((a, k) =>
      line(onFloor(DIAL, a), onFloor(DIAL - (k % 9 ? 0.06 : 0.16), a)),
    );
    const foot = (z) => ring((angle) => onFloor(0.3, angle, z));
    const layers = [
      path(
        "dial",
        ring((angle) => onFloor(DIAL, angle)),
      ),
      path("ticks", ticks.join("")),
      ...["shadow", "heading"].map((name) => path(name)),
      path("plinth", foot(FLOOR) + foot(FLOOR + 0.035)),
      path("foot", foot(FLOOR + 0.07)),
      path("tower", line([0, 0, FLOOR + 0.09], [0, 0, -0.04])),
      ...["ghost", "rod", "weight", "beam", "discs", "blades", "hubs"].map((name) => path(name)),
      path("pivot", line([0, 0, 0], [0, 0, 0])),
    ];
    const frame = { viewBox: "-160 -134 320 306", role: "img", "aria-label": "Twin rotor" };
    card.prepend(svg("svg", { ...frame, class: "twin-rotor" }, ...layers, ...this.#labels));
  }

  show({ axes }) {
    const [pitch, yaw] = TwinRotor.axes.map((name) => radians(axes[name], "measured"));
    const beam = beamAt(pitch, yaw);
    const wanted = beamAt(radians(axes.pitch, "ref"), radians(axes.yaw, "ref"));
    const rotors = {
      pitch: (at, radius, angle) =>
        at(1 + radius * 0.4 * Math.cos(angle), radius * 0.4 * Math.sin(angle), 0.09),
      yaw: (at, radius, angle) =>
        at(-1 + radius * 0.27 * Math.cos(angle), -0.07, radius * 0.27 * Math.sin(angle)),
    };
    const discs = (at) =>
      Object.values(rotors).map((rotor) => ring((angle) => rotor(at, 1, angle)));
    const blades = Object.entries(rotors).flatMap(([name, rotor]) => {
      const { u, output_limits } = axes[name];
      this.#blades[name] +=
        SPIN * clamp((2 * u) / Math.max(...(output_limits ?? [1]).map(Math.abs)), -1, 1);
      return span(3).map((offset) => {
        const at = (radius, lead) => rotor(beam, radius, this.#blades[name] + offset + lead);
        return `${line(at(0, 0), at(0.55, 0.24), at(0.86, 0.1), at(0.86, -0.06), at(0.5, -0.16))}Z`;
      });
    });
    const hubs = [
      line(beam(1, 0, -0.05), beam(1, 0, 0.09)),
      line(beam(-1, 0.04, 0), beam(-1, -0.07, 0)),
    ];
    const below = ([x, y]) => [x, y, FLOOR];
    const weight = beam(-0.24, 0, -0.42);
    const shapes = {
      shadow: line(below(beam(-1, 0, 0)), below(beam(1, 0, 0))),
      heading: line(onFloor(0, 0), onFloor(DIAL, yaw)),
      ghost: line(wanted(-1, 0, 0), wanted(1, 0, 0)) + discs(wanted).join(""),
      rod: line([0, 0, 0], weight),
      weight: line(weight, weight),
      beam: line(beam(-1, 0, 0), beam(1, 0, 0)),
      discs: discs(beam).join(""),
      blades: blades.join(""),
      hubs: hubs.join(""),
    };
    for (const [name, d] of Object.entries(shapes)) fill(this.#paths[name], { d });
    [pitch, yaw].forEach((angle, index) => {
      const name = TwinRotor.axes[index];
      const degrees = axes[name].measured === null ? NaN : (angle * 180) / Math.PI;
      setText(this.#labels[index], `${name} ${figure(degrees, 1)}°`);
    });
  }
}
