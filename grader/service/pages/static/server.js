// All that an exercise's page asks of the server. Each call gives its answer, or throws a Failure.

const SAVE_SECONDS = 8;
const CHECK_SECONDS = 100;

export class Failure extends Error {
  constructor(message, { mayPass = true, needsSignIn = false } = {}) {
    super(message);
    Object.assign(this, { mayPass, needsSignIn });
  }
}

export function serverOf(form) {
  const address = form.getAttribute("action");
  const signedOut = () => new Failure("Your sign-in has ended.", { needsSignIn: true });

  async function ask(url, fields, seconds, keepalive = false) {
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), 1000 * seconds);
    const post = fields && { method: "POST", body: new URLSearchParams({ ...fields, csrf: form.elements.csrf.value }) };
    let response, text;
    try {
      response = await fetch(url, { ...post, keepalive, redirect: "manual", signal: patience.signal });
      text = await response.text();
    } catch {
      throw new Failure(patience.signal.aborted ? "The server does not answer." : "The server cannot be reached.");
    } finally {
      clearTimeout(timer);
    }
    if (response.ok) return text;
    if (response.type === "opaqueredirect" || response.status === 401) throw signedOut();
    if (response.status === 403 && (!fields || !(await hasSignedInAgain()))) throw signedOut();
    if (response.status === 403) return ask(url, fields, seconds);
    const isOurs = response.headers.get("Content-Type") === "application/json";
    const cause = isOurs ? JSON.parse(text).detail : `The server answered with error ${response.status}.`;
    throw new Failure(cause, { mayPass: ![413, 422].includes(response.status) });
  }

  // Somebody else may have signed in here since, and neither must get the other's text.
  async function load() {
    const state = JSON.parse(await ask(`${address}/draft`, null, SAVE_SECONDS));
    if (state.student !== form.dataset.student) throw signedOut();
    for (const field of document.getElementsByName("csrf")) field.value = state.csrf;
    return state;
  }

  async function hasSignedInAgain() {
    const before = form.elements.csrf.value;
    return (await load()).csrf !== before;
  }

  return {
    state: JSON.parse(form.dataset.state),
    place: `${form.dataset.student} ${form.action}`,
    load,
    save: async ({ fields, ...stamp }, keepalive) =>
      JSON.parse(await ask(`${address}/draft`, { ...fields, ...stamp }, SAVE_SECONDS, keepalive)),
    check: (fields) => ask(`${address}/check`, fields, CHECK_SECONDS),
    page: (url) => ask(url, null, CHECK_SECONDS),
  };
}
