// What every view shares: the server's status, and the address, which holds all that a link needs.

import { get, search } from "./api.js";

export const state = { status: null, events: new EventTarget() };
export const model = () => state.status?.model;
export const can = (verb) => Boolean(model()?.can.includes(verb));
export const announce = (name, detail) =>
  state.events.dispatchEvent(new CustomEvent(name, { detail }));

export async function refreshStatus() {
  state.status = await get("status");
  announce("status");
}

export function route() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { view, values: Object.fromEntries(new URLSearchParams(query)) };
}

/** The time that the date control shows, if the model is dated and it has been set. */
export const time = () => (model()?.time_kind ? route().values.time : undefined);
export const href = (view, values) => `#/${view}${search({ time: time(), ...values })}`;
export const redraw = () => announce("redraw");

export function go(view, values) {
  const target = href(view, values);
  if (location.hash === target) redraw();
  else location.hash = target;
}

/** Put a choice in the address without drawing the view again. */
export function remember(changes) {
  const { view, values } = route();
  history.replaceState(null, "", `#/${view}${search({ ...values, ...changes })}`);
}
