// Calls to the server. A refusal becomes an Error that carries the server's own sentence.

export const url = (path, query) => `/api/${path}${query ? `?${new URLSearchParams(query)}` : ""}`;

export async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The server does not answer, so nothing was changed. Start `bridgeseg review` again.");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.detail ?? `The server answered ${response.status}.`);
}

export const get = async (path, query) => (await request(url(path, query))).json();

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return (await request(url(path), { method: "POST", headers, body: JSON.stringify(body) })).json();
}
