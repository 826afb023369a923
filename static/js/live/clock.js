// The server's time and the simulated time, between frames.

let skew = null;

const localNow = () => Date.now() / 1000;

/** A frame can only arrive late, so the largest lead of the server's clock that was seen is nearest the truth. */
export function calibrate(frame) {
  skew = Math.max(skew ?? -Infinity, frame.time - localNow());
}

export const serverNow = () => localNow() + (skew ?? 0);

export function simulatedNow(state) {
  const factor = state.paused ? 0 : Number(state.speed) || 1;
  return state.clock + Math.max(serverNow() - state.time, 0) * factor;
}
