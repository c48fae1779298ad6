// The files of a file input, which for a folder keep their paths.

const IMAGE = /\.(png|jpe?g|tiff?)$/i;
const HIDDEN = /(^|\/)(\.[^/]*|thumbs\.db|desktop\.ini|__MACOSX\/.*)$/i;
const NAMED = 12;

// Of a folder only the images are taken, as of a ZIP. `notice` names what was left out.
export function chosenFiles(input) {
  if (!input.webkitdirectory) return { files: [...input.files], notice: "" };
  const shown = [...input.files].filter((file) => !HIDDEN.test(file.webkitRelativePath));
  const files = shown
    .filter((file) => IMAGE.test(file.name))
    .map((file) => new File([file], file.webkitRelativePath, { lastModified: file.lastModified }));
  const others = shown.filter((file) => !IMAGE.test(file.name)).map((file) => `'${file.name}'`);
  const more = others.length > NAMED ? ` and ${others.length - NAMED} more` : "";
  const names = others.slice(0, NAMED).join(", ") + more;
  return { files, notice: names && `Left out, as they are not images: ${names}.` };
}
