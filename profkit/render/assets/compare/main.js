// The comparison page. A view with no data gets no tab.

import { startPage } from "../lib/shell.js";
import { functionsView, operatorsView } from "./causes.js";
import { comparison } from "./comparison.js";
import { flameView } from "./flame-view.js";
import { verdictView } from "./verdict-view.js";

startPage({
  title: comparison.title,
  subtitle: comparison.word,
  views: [verdictView, flameView, operatorsView, functionsView].filter((view) => view.available),
});
