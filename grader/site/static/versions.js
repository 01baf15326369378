// The list of an answer's earlier versions.

import { areSame, asText, currentOf, replace, versionsOf } from "./work.js";

const list = document.getElementById("versions");
const id = list.dataset.exercise;
const first = { fields: JSON.parse(list.dataset.first) };
const versions = await versionsOf(id);
const all = [...versions.toReversed(), first];
const distinct = all.filter((each) => each === first || (all.find((it) => areSame(it.fields, each.fields)) === each && !areSame(each.fields, first.fields)));

distinct.forEach(({ fields, time }, index) => {
  const item = document.querySelector("template").content.cloneNode(true);
  const [details, summary, text, remark, button] = item.querySelectorAll("details, summary, pre, p, button");
  summary.textContent = text.ariaLabel = time ? new Date(time).toLocaleString() : "As it was at the start";
  details.open = index < 2;
  text.textContent = asText(fields);
  (areSame(fields, (currentOf(versions) ?? first).fields) ? button : remark).remove();
  button.ariaLabel = `Go back to this: ${summary.textContent}`;
  button.onclick = () => replace(id, fields).then(() => location.assign(document.getElementById("back").href));
  list.append(item);
});
