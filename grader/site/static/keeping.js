// Has the browser keep the site, for visits without a network. It allows that only under https, or on this machine.

export const kept = navigator.serviceWorker?.register(new URL("../../offline.js", import.meta.url)).then(
  () => navigator.serviceWorker.ready,
  () => null,
);
