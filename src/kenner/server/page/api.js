// Requests to the server. A failure becomes an Error whose message can be shown as it is.

export function search(values = {}) {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const keepToken = (token) => sessionStorage.setItem("kenner-token", token);

async function request(method, path, body) {
  const token = sessionStorage.getItem("kenner-token");
  const headers = token ? { authorization: `Bearer ${token.replace(/[^!-~]/g, "")}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["content-type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(`api/${path}`, { method, headers, body }).catch(() => {
    throw new Error("The server does not answer. Is `kenner serve` still running?");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(refusal.error), { status: response.status });
}

export const get = async (path, values) => (await request("GET", path + search(values))).json();
export const post = async (path, body) => (await request("POST", path, body)).json();
export const remove = async (path) => (await request("DELETE", path)).json();

export function upload(files, mostBytes) {
  if (files.reduce((sum, file) => sum + file.size, 0) > mostBytes) {
    throw new Error(
      `An upload may have ${mostBytes >> 20} MiB at most. Gzip it, or use \`kenner fit\`.`,
    );
  }
  const form = new FormData();
  for (const file of files) form.append("files", file);
  return post("uploads", form);
}

/** Through fetch, because a plain link cannot carry the token. Gives the reply's headers. */
export async function download(path, values, name) {
  const response = await request("GET", path + search(values));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return response.headers;
}
