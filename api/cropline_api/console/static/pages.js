export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function localTimes(root) {
  for (const time of all("time", root)) time.textContent = moments.format(new Date(time.dateTime));
  for (const option of all("option[data-time]", root)) {
    option.textContent += ` · ${moments.format(option.dataset.time * 1000)}`;
  }
}

// A refusal is thrown with the service's own words, and with its question if it asks one.
export async function fetchJson(address, options) {
  const reply = await fetch(address, options);
  const answer = await reply.json();
  if (!reply.ok) throw Object.assign(new Error(answer.detail), { question: answer.question });
  return answer;
}

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export function describe(list, pairs) {
  const terms = pairs.map(([name, text]) => [
    element("dt", { textContent: name }),
    element("dd", { textContent: text }),
  ]);
  list.replaceChildren(...terms.flat());
}

export async function fetchPage(address, options) {
  const reply = await fetch(address, options);
  if (!reply.ok) throw new Error((await reply.json()).detail);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  localTimes(page);
  return page;
}
