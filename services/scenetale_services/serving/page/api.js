async function ask(path, options) {
  for (;;) {
    const response = await fetch(path, options).catch(() => {
      throw new Error("The server did not answer.");
    });
    if (response.ok) return response;
    if (response.status !== 429) {
      const problem = await response.json().catch(() => ({}));
      throw new Error(problem.error ?? `The server answered ${response.status}.`);
    }
    const seconds = Number(response.headers.get("Retry-After")) + Math.random();
    await new Promise((resume) => setTimeout(resume, 1000 * seconds));
  }
}

export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const get = async (path, query) => (await ask(withQuery(path, query))).json();

export async function send(path, value, method = "POST") {
  const headers = { "Content-Type": "application/json" };
  return (await ask(path, { method, headers, body: JSON.stringify(value) })).json();
}

export function upload(path, file) {
  const body = new FormData();
  body.append("file", file);
  return ask(path, { method: "POST", body });
}

// Runs `work` at once or, if it is running, once more afterwards: a slider never builds a queue.
export function coalesced(work, onError) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      await work().catch(onError);
    }
    running = false;
  };
}
