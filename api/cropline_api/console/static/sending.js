// A form's files on their way to the service: small ones together, and each large one by tus.
import { forget, send, sendResumable } from "./resumable.js";

const RESUMABLE_BYTES = 100e6;
const FILES_PER_REQUEST = 200;

// Gives the status and the reply, which on success describes the upload.
export async function sendFiles(url, parts, onProgress) {
  const root = document.body.dataset.console;
  const files = parts.getAll("file");
  const notes = [];
  let sent;
  if (url.startsWith(`${root}/data/images`)) {
    const set = url.match(/\/images\/(\w+)\/files$/)?.[1];
    sent = await sendImages(root, set, files, notes, onProgress);
  } else if (files.length === 1 && files[0].size >= RESUMABLE_BYTES) {
    const metadata = { ...optionsIn(parts), filename: files[0].name, collection: "datasets" };
    sent = await sendResumable(files[0], metadata, notes, onProgress);
    if (sent.status === 201) sent = await described(`${root}/data/datasets/${sent.reply.upload}`);
  } else {
    sent = await send("POST", url, { body: parts, onProgress });
  }
  if (sent.status === 201 || sent.status === 404) forget(notes);
  return sent;
}

function optionsIn(parts) {
  const options = {};
  for (const name of parts.keys()) {
    const values = parts.getAll(name);
    if (name !== "file") options[name] = values.length > 1 ? JSON.stringify(values) : values[0];
  }
  return options;
}

async function described(url, more = {}) {
  const { status, reply } = await send("GET", url);
  return status === 200 ? { status: 201, reply: { ...reply, ...more } } : { status, reply };
}

// Large files go first, so that a second try finds the same set by the first of them.
function batchesOf(files) {
  const batches = files.filter((file) => file.size >= RESUMABLE_BYTES).map((file) => [file]);
  let batch, size;
  for (const file of files.filter((file) => file.size < RESUMABLE_BYTES)) {
    if (!batch || batch.length === FILES_PER_REQUEST || size + file.size > RESUMABLE_BYTES) {
      batches.push((batch = []));
      size = 0;
    }
    batch.push(file);
    size += file.size;
  }
  return batches;
}

function sizeOf(files) {
  return files.reduce((sum, file) => sum + file.size, 0);
}

async function sendImages(root, set, files, notes, onProgress) {
  const warnings = [];
  const total = sizeOf(files) || 1;
  let done = 0;
  for (const batch of batchesOf(files)) {
    const size = sizeOf(batch);
    const progress = (share) => onProgress((done + share * size) / total);
    let sent;
    if (batch[0].size >= RESUMABLE_BYTES) {
      const metadata = { filename: batch[0].name, collection: "images", image_set: set ?? "" };
      sent = await sendResumable(batch[0], metadata, notes, progress);
    } else {
      const body = new FormData();
      for (const file of batch) body.append("file", file);
      const url = set ? `${root}/data/images/${set}/files` : `${root}/data/images`;
      sent = await send("POST", url, { body, onProgress: progress });
    }
    if (sent.status !== 201) {
      if (done && sent.reply) sent.reply.detail += " The files before it are kept under Data.";
      return sent;
    }
    set = sent.reply.upload ?? sent.reply.id;
    warnings.push(...sent.reply.warnings);
    done += size;
  }
  return described(`${root}/data/images/${set}`, { warnings });
}
