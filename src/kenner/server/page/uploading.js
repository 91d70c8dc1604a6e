// Handing files or a folder to the server, by choosing or dropping them.

import { post, upload } from "./api.js";
import { fill, h } from "./dom.js";
import { button, fileButton, problem, spinner } from "./parts.js";
import { go, state } from "./state.js";

const isVisible = ({ name }) => !name.startsWith(".");

/** A folder's own files, without its subfolders, as the command line reads it. */
async function filesIn(folder) {
  const [reader, entries] = [folder.createReader(), []];
  const next = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch = await next(); batch.length; batch = await next()) entries.push(...batch);
  const file = (entry) => new Promise((resolve, reject) => entry.file(resolve, reject));
  return Promise.all(entries.filter((entry) => entry.isFile).map(file));
}

/** The items of a drop can be read only while its event lasts, so none is awaited before all are. */
async function dropped({ items }) {
  const found = [...items].map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : (item.getAsFile() ?? []);
  });
  return (await Promise.all(found)).flat();
}

export function sendFiles(files) {
  if (!files.some(isVisible)) {
    throw new Error("This folder has no files of its own. Choose the one that holds the tables.");
  }
  return upload(files.filter(isVisible), state.status.upload_bytes);
}

export function dropZone() {
  const progress = h("div");
  async function take(sending) {
    fill(progress, spinner("Uploading…"));
    try {
      go("data", { upload: (await sending()).id });
    } catch (error) {
      fill(progress, problem(error.message));
    }
  }
  const send = (files) => take(async () => sendFiles(await files));
  const isAtTop = ({ webkitRelativePath: path }) => path.split("/").length <= 2;
  const folder = fileButton("", "Choose a folder…", (files) => send(files.filter(isAtTop)));
  folder[1].webkitdirectory = true;
  const sample = button("", "Try a graph of countries", () => take(() => post("uploads/sample")));
  const zone = h(
    "div.drop",
    h("h2", "Drop your files or a folder here"),
    h("p", "A table of facts, a SQLite database, related tables, RDF, a graph export or a model."),
    h("p.muted", "Add a table with the columns id and label, and entities are shown by name."),
    h(
      "div.actions",
      fileButton(".primary", "Choose files…", send),
      folder,
      state.status.has_sample && sample,
    ),
    progress,
  );
  for (const name of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(name, () => zone.classList.toggle("over", name === "dragover"));
  }
  zone.addEventListener(
    "drop",
    ({ dataTransfer: data }) => data.files.length && send(dropped(data)),
  );
  return zone;
}
