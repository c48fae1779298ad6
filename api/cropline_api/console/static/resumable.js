// Large files go up by tus: in parts, going on after a break, and after the page is opened again.

const TUS = { "Tus-Resumable": "1.0.0" };
const REQUEST_BYTES = 32 * 2 ** 20;
const PATIENCE_SECONDS = 300;

// Gives the status, which is 0 if nothing answered, and the reply. Unlike fetch, it shows progress.
export function send(method, url, { headers = {}, body, onProgress } = {}) {
  const request = new XMLHttpRequest();
  request.open(method, url);
  request.responseType = "json";
  for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
  if (onProgress) request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
  request.send(body);
  return new Promise((resolve) => {
    request.onloadend = () => resolve({ status: request.status, reply: request.response });
  });
}

function base64(text) {
  return btoa(String.fromCharCode(...new TextEncoder().encode(text)));
}

function mayPass({ status }) {
  return status === 0 || status === 408 || status === 429 || status >= 502;
}

// `notes` gathers the keys under which the browser remembers each upload, for `forget`.
export async function sendResumable(file, metadata, notes, onProgress) {
  const root = `${document.body.dataset.console}/uploads`;
  const header = Object.entries(metadata).map(([key, text]) => `${key} ${base64(text)}`).join(",");
  const note = `upload ${file.size} ${file.lastModified} ${header}`;
  notes.push(note);
  let id = localStorage.getItem(note);
  if (!id || (await send("GET", `${root}/${id}`)).status === 404) {
    const headers = { ...TUS, "Upload-Length": file.size, "Upload-Metadata": header };
    const begun = await send("POST", root, { headers });
    if (begun.status !== 201) return begun;
    localStorage.setItem(note, (id = begun.reply.id));
  }
  for (let failures = 0; ; ) {
    let last = await send("GET", `${root}/${id}`, { headers: { Prefer: "wait=30" } });
    const upload = last.status === 200 ? last.reply : {};
    if (upload.status === "done") return { status: 201, reply: upload };
    if (upload.status === "failed") {
      localStorage.removeItem(note);
      return { status: upload.problem.status, reply: upload.problem };
    }
    if (upload.status === "receiving") last = await append(`${root}/${id}`, file, upload.received, onProgress);
    // After a conflict or a refusal, the next look says how the upload stands.
    failures = last.status === 200 || last.status === 204 ? 0 : failures + 1;
    if (failures > (mayPass(last) ? PATIENCE_SECONDS : 2)) return last;
    if (mayPass(last)) await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

function append(url, file, offset, onProgress) {
  const body = file.slice(offset, offset + REQUEST_BYTES);
  return send("PATCH", url, {
    headers: { ...TUS, "Upload-Offset": offset, "Content-Type": "application/offset+octet-stream" },
    body,
    onProgress: (share) => onProgress((offset + share * body.size) / file.size),
  });
}

export function forget(notes) {
  for (const note of notes) localStorage.removeItem(note);
}
